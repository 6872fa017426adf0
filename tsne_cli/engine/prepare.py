"""From normalised rows to the space that `fit` takes: the metric, centring, and PCA if it helps."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tsne_cli.arrays import Array, Matrix
from tsne_cli.engine.native.first_run import compile_kernels
from tsne_cli.engine.neighbors.harmless_pca import harmless_width, worthwhile_widths
from tsne_cli.engine.neighbors.listed import ListedNeighbors
from tsne_cli.engine.neighbors.search import MOST_EXACT_ROWS
from tsne_cli.engine.neighbors.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.engine.neighbors.sparse_rows import space_of
from tsne_cli.engine.preprocess.batches import fit_correction
from tsne_cli.engine.preprocess.centering import center_and_scale
from tsne_cli.engine.preprocess.metrics import SPARSE_HINT, as_metric_sees
from tsne_cli.engine.preprocess.narrow import NarrowRows
from tsne_cli.engine.preprocess.pca import Components, fit_components
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.engine.preprocess.repeats import first_copies
from tsne_cli.errors import UsageError
from tsne_cli.matrices import AnyMatrix, dense, excerpt_of, is_sparse, values_of
from tsne_cli.mentions import option
from tsne_cli.progress import Progress
from tsne_cli.settings import ANGULAR_METRICS, Metric
from tsne_cli.threads import Pool

# The leading components hardly change with more rows than this.
FITTED_ROWS = 16_384
# Sparse rows that are this full or narrow are searched faster as dense ones.
DENSE_SHARE, DENSE_COLUMNS = 0.1, 200
# The search in cells takes this many columns in less time than it takes to test and apply PCA.
CHEAP_COLUMNS = 1024
WITHOUT_PCA = {"precomputed": "a distance matrix", "manhattan": "Manhattan distances"}


Judged = Literal["never", "before PCA", "after PCA"]
"""What a map will be scored against."""


def check_pca(metric: Metric | None, components: int | None) -> None:
    if components and metric in WITHOUT_PCA:
        raise UsageError(
            f"{option('pca')} cannot reduce {WITHOUT_PCA[metric]} and keep the meaning",
            f"Drop it, or use {option('metric', 'euclidean')}.",
        )


def compile_for(rows: int, pool: Pool, progress: Progress) -> None:
    """The kernels that a search among so many rows needs, and those of the steps."""
    compile_kernels(pool.threads, progress, rows > MOST_EXACT_ROWS)


def prepare_space(
    rows: AnyMatrix,
    metric: Metric,
    components: int | None,
    pool: Pool,
    judged: Judged = "never",
    may_overwrite: bool = False,
) -> tuple[Space, Projection]:
    """`components` is 0 for no PCA, and None for the fewest that do no harm."""
    check_pca(metric, components)
    is_distances = metric == "precomputed"
    if is_distances and not isinstance(rows, np.ndarray):
        graph = ListedNeighbors(rows, pool)
        return graph, Projection(metric, np.zeros(0), graph.unit)
    seen = as_metric_sees(rows, metric, pool)
    matrix, unit, centre, columns = center_and_scale(
        seen, pool, not is_distances, may_overwrite or seen is not rows
    )
    del seen
    projection, copies = (
        Projection(metric, centre, unit, columns),
        first_copies(matrix.stored if isinstance(matrix, NarrowRows) else matrix, pool),
    )
    length = unit**2 / 2 if metric in ANGULAR_METRICS else unit
    if metric == "manhattan":
        matrix = dense(matrix, "Manhattan distance on sparse rows", SPARSE_HINT)
    space: Space
    if is_distances:
        space = DistanceMatrix(matrix, unit, pool)
    elif reduced := _reduce(matrix, 0 if metric in WITHOUT_PCA else components, pool):
        scores, pca = reduced
        centre[slice(None) if columns is None else columns] += unit * pca.mean.astype(np.float64)
        share = min(float(pca.variance_shares.sum()), 1.0)
        projection = Projection(metric, centre, unit, columns, pca.axes, share)
        space = Coordinates(scores, length, pool, metric)
        if judged != "never":
            space.excerpt = excerpt_of(matrix)
        if judged == "before PCA" and scores.shape[1] < len(scores):
            space.unreduced = space_of(matrix, length, pool, metric)
    else:
        is_full = values_of(matrix).size > DENSE_SHARE * np.prod(matrix.shape)
        if is_sparse(matrix) and (is_full or matrix.shape[1] <= DENSE_COLUMNS):
            matrix = dense(matrix)
        space = space_of(matrix, length, pool, metric)
    space.copies = copies
    return space, projection


def integrated(space: Space, projection: Projection, batches: Array) -> tuple[Space, Projection]:
    """Without the differences between batches. The space must be of coordinates, and is used up."""
    correction = fit_correction(space.matrix, batches, space.pool)
    correction.apply(space.matrix, batches, space.pool)
    corrected = Coordinates(space.matrix, space.unit, space.pool, space.metric)
    if space.copies is not None:  # Those in other batches differ now.
        pairs = space.copies.astype(np.int64) * len(correction.offsets) + batches
        _, firsts, groups = np.unique(pairs, return_index=True, return_inverse=True)
        corrected.copies = firsts[groups].astype(np.uint32) if len(firsts) < space.rows else None
    return corrected, replace(projection, correction=correction)


def _reduce(matrix: Any, components: int | None, pool: Pool) -> tuple[Matrix, Components] | None:
    rows, width = matrix.shape
    if (
        components is None
        and not is_sparse(matrix)
        and rows > MOST_EXACT_ROWS
        and width <= CHEAP_COLUMNS
    ):
        return None
    most = max(worthwhile_widths(width), default=0) if components is None else components
    if not 0 < most < width:
        return None
    fitted = fit_components(matrix, most, FITTED_ROWS, pool)
    scores = fitted.project(matrix.__getitem__, rows, pool)
    if components is None and len(scores) <= most:  # So few rows span no more than this.
        components = len(scores)
    if not (components := components or harmless_width(matrix, scores, fitted.mean, pool)):
        return None
    return np.ascontiguousarray(scores[:, :components]), fitted.leading(components)
