"""From normalised rows to the space that `fit` takes: the metric, centring, and PCA if it helps."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.listed import ListedNeighbors
from tsne_cli.engine.neighbors.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.engine.neighbors.sparse_rows import space_of
from tsne_cli.engine.preprocess.centering import center_and_scale
from tsne_cli.engine.preprocess.metrics import SPARSE_HINT, as_metric_sees
from tsne_cli.engine.preprocess.pca import Components, fit_components
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.engine.preprocess.repeats import first_copies
from tsne_cli.errors import UsageError
from tsne_cli.matrices import AnyMatrix, dense, squared_lengths, values_of
from tsne_cli.mentions import option
from tsne_cli.settings import ANGULAR_METRICS, Metric

# The leading components hardly change with more rows than this.
FITTED_ROWS = 16_384
# From the field's usual 50 up, in steps of about a third.
WIDTHS = (50, 64, 96, 128, 160, 192, 256)
# PCA that keeps more of the columns than this saves the search less time than it takes.
WORTHWHILE_SHARE = 0.6
# A map loses up to an eighth of what PCA loses. A large one keeps fewer neighbours to begin with,
# and hardly any of those that PCA loses first.
WANTED_OVERLAP, WANTED_WHEN_LARGE, LARGE_VALUES = 0.93, 0.8, 3e7
# 2,000 neighbours give the overlap to about 0.01. They are sought among each row's candidates.
TESTED_ROWS, COMPARED_NEIGHBORS, CANDIDATES = 200, 10, 60
# Among this many rows, a group is a few that share half of a residual that is far above the usual.
WORST_ROWS, SMALLEST_GROUP, SHARED_RESIDUAL, ODD_RESIDUAL = 300, 5, 0.5, 3
# Sparse rows that are this full or narrow are searched faster as dense ones.
DENSE_SHARE, DENSE_COLUMNS = 0.1, 200
WITHOUT_PCA = {"precomputed": "a distance matrix", "manhattan": "Manhattan distances"}


def check_pca(metric: Metric | None, components: int | None) -> None:
    if components and metric in WITHOUT_PCA:
        raise UsageError(
            f"{option('pca')} cannot reduce {WITHOUT_PCA[metric]} and keep the meaning",
            f"Drop it, or use {option('metric', 'euclidean')}.",
        )


def prepare_space(
    rows: AnyMatrix,
    metric: Metric,
    components: int | None,
    pool: Pool,
    keep_unreduced: bool = False,
) -> tuple[Space, Projection]:
    """`components` is 0 for no PCA, and None for the fewest that do no harm."""
    check_pca(metric, components)
    is_distances = metric == "precomputed"
    if is_distances and not isinstance(rows, np.ndarray):
        graph = ListedNeighbors(rows, pool)
        return graph, Projection(metric, np.zeros(0), graph.unit)
    matrix, unit, centre, columns = center_and_scale(
        as_metric_sees(rows, metric, pool), pool, centre=not is_distances
    )
    projection, copies = Projection(metric, centre, unit, columns), first_copies(matrix, pool)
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
        space.unreduced = space_of(matrix, length, pool, metric) if keep_unreduced else None
    else:
        is_full = values_of(matrix).size > DENSE_SHARE * np.prod(matrix.shape)
        is_narrow = matrix.shape[1] <= DENSE_COLUMNS
        space = space_of(dense(matrix) if is_full or is_narrow else matrix, length, pool, metric)
    space.copies = copies
    return space, projection


def _reduce(matrix: Any, components: int | None, pool: Pool) -> tuple[Matrix, Components] | None:
    widths = [width for width in WIDTHS if width <= WORTHWHILE_SHARE * matrix.shape[1]]
    most = max(widths, default=0) if components is None else components
    if not 0 < most < matrix.shape[1]:
        return None
    fitted = fit_components(matrix, most, FITTED_ROWS, pool)
    scores = fitted.project(matrix, pool)
    if components is None:
        if not (components := _harmless_width(matrix, scores, widths, pool)):
            return None
        if _hides_a_group(matrix, scores[:, :components], fitted.mean, pool):
            return None
    return np.ascontiguousarray(scores[:, :components]), fitted.leading(components)


def _hides_a_group(matrix: Any, scores: Matrix, mean: Array, pool: Pool) -> bool:
    """Whether the rows that PCA describes worst have in common what it leaves out of them.

    A group of a dozen rows is too small to earn a component, or to be among the tested rows.
    """

    def left_out(block: slice) -> Array:
        rows = matrix[block]
        return np.asarray(
            squared_lengths(rows) - 2 * (rows @ mean) - squared_lengths(scores[block])
        )

    residuals = np.hstack(pool.map(left_out, slices(len(scores), 1024))) + mean @ mean
    worst = np.argsort(-residuals)[: min(WORST_ROWS, len(scores) // 10)].astype(np.uint32)
    if len(worst) <= SMALLEST_GROUP:
        return False
    original, reduced = (
        space_of(each[worst], 1, pool).squared_distances(slice(None)) for each in (matrix, scores)
    )
    # Twice the product of two rows' residuals, against the sum of their squares.
    both = residuals[worst, None] + residuals[worst]
    are_kin = (both - (original - reduced) > SHARED_RESIDUAL * both) & (original > 0)
    stands_out = residuals[worst] > ODD_RESIDUAL * max(
        np.median(residuals), 1e-4 * squared_lengths(scores[worst]).mean()
    )
    return bool(((are_kin.sum(axis=1) >= SMALLEST_GROUP - 1) & stands_out).any())


def _harmless_width(matrix: Any, scores: Matrix, widths: list[int], pool: Pool) -> int | None:
    """The first width at which some rows keep enough of their ten nearest neighbours.

    They are sought among all rows: the denser the data, the more the small components decide.
    """
    tested = sample_rows(len(scores), TESTED_ROWS)
    near = Coordinates(scores, 1, pool).neighbors(tested, min(CANDIDATES, len(scores) - 1)).indices
    k = min(COMPARED_NEIGHBORS, near.shape[1])

    def overlaps(place: int) -> Array:
        row, others = tested[place], near[place]
        original = squared_lengths(matrix[others] - matrix[[row] * len(others)])
        reduced = np.square(scores[others] - scores[row]).cumsum(axis=1)
        reduced = reduced[:, np.minimum(widths, scores.shape[1]) - 1]
        nearest = reduced.argsort(axis=0)[:k]
        return np.asarray((original[nearest] <= np.sort(original)[k - 1]).mean(axis=0))

    kept = np.mean(pool.map(overlaps, range(len(tested))), axis=0)
    wanted = WANTED_WHEN_LARGE if np.prod(matrix.shape) >= LARGE_VALUES else WANTED_OVERLAP
    return next((w for w, share in zip(widths, kept, strict=True) if share >= wanted), None)
