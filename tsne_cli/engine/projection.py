"""From normalised rows to the space that t-SNE sees, in a way that later rows can follow."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsne_cli.engine.angles import as_metric_sees
from tsne_cli.engine.arrays import Array, Matrix, slices
from tsne_cli.engine.conditioning import BLOCK_CELLS, FURTHEST, condition, squared_lengths
from tsne_cli.engine.narrowing import narrow
from tsne_cli.engine.pool import Pool
from tsne_cli.engine.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.errors import UsageError
from tsne_cli.matrices import AnyMatrix, dense
from tsne_cli.settings import ANGULAR_METRICS, Metric

WITHOUT_PCA = {"precomputed": "a distance matrix", "manhattan": "Manhattan distances"}


class Projected(NamedTuple):
    matrix: Matrix
    residuals: Array
    """The squared length of what the axes leave out of each row."""


@dataclass(frozen=True)
class Projection:
    """(row − centre) / unit, of the `columns` in use, times the `axes` if there are any."""

    metric: Metric
    centre: Array
    unit: float
    columns: Array | None = None
    axes: Array | None = None

    def apply(self, rows: AnyMatrix, pool: Pool) -> Projected:
        """In float64, so that a product's rounding, which varies with the batch, is rounded off."""
        seen = as_metric_sees(rows, self.metric, pool)
        axes = None if self.axes is None else self.axes.astype(np.float64)

        def project(block: slice) -> tuple[Matrix, Array]:
            with np.errstate(over="ignore"):
                whole = np.clip((dense(seen[block]) - self.centre) / self.unit, -FURTHEST, FURTHEST)
            kept = whole if self.columns is None else whole[:, self.columns]
            kept = kept if axes is None else kept @ axes
            left_out = np.maximum(squared_lengths(whole) - squared_lengths(kept), 0)
            return kept.astype(np.float32, order="C"), left_out.astype(np.float32)

        blocks = slices(seen.shape[0], max(BLOCK_CELLS // len(self.centre), 8))
        return Projected(*map(np.concatenate, zip(*pool.map(project, blocks), strict=True)))


class Prepared(NamedTuple):
    space: Space
    projection: Projection
    components: int
    variance_kept: float | None


def check_pca(metric: Metric | None, components: int | None) -> None:
    if components and metric in WITHOUT_PCA:
        raise UsageError(
            f"--pca cannot narrow {WITHOUT_PCA[metric]} and keep the meaning",
            "Drop it, or use --metric euclidean.",
        )


def prepare(rows: AnyMatrix, metric: Metric, components: int | None, pool: Pool) -> Prepared:
    """`components` is 0 for no PCA, and None for the fewest that do no harm."""
    seen = as_metric_sees(rows, metric, pool)
    matrix, unit, centre, columns = condition(seen, pool, centre=metric != "precomputed")
    del seen
    if metric == "manhattan":
        matrix = dense(matrix, "Manhattan distance on sparse rows", "Use --metric cosine.")
    matrix, fitted = narrow(matrix, 0 if metric in WITHOUT_PCA else components, pool)
    space: Space
    if metric == "precomputed":
        space = DistanceMatrix(matrix, unit, pool)
    else:
        space = Coordinates(
            matrix, unit**2 / 2 if metric in ANGULAR_METRICS else unit, pool, metric
        )
    if fitted is None:
        return Prepared(space, Projection(metric, centre, unit, columns), 0, None)
    centre[slice(None) if columns is None else columns] += unit * fitted.mean.astype(np.float64)
    share = min(float(fitted.variance_shares.sum()), 1.0)
    projection = Projection(metric, centre, unit, columns, fitted.axes)
    return Prepared(space, projection, matrix.shape[1], share)
