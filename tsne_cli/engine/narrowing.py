"""PCA before t-SNE: as few columns as keep each row's neighbours."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.conditioning import squared_lengths
from tsne_cli.engine.pca import Components, fit_components
from tsne_cli.engine.pool import Pool
from tsne_cli.engine.quality import NEIGHBORS
from tsne_cli.engine.spaces import Coordinates
from tsne_cli.matrices import dense
from tsne_cli.sampling import sample_rows

FITTED_ROWS = 16_384
WIDTHS = (50, 64, 96, 128, 160, 192, 256)
WORTHWHILE_SHARE = 0.6
# A map loses up to an eighth of what PCA loses. A large one keeps fewer neighbours to begin with,
# and hardly any of those that PCA loses first.
WANTED_OVERLAP, WANTED_WHEN_LARGE, LARGE_CELLS = 0.93, 0.8, 3e7
TESTED_ROWS, CANDIDATES = 200, 60


class Narrowed(NamedTuple):
    matrix: Matrix
    components: Components | None = None


def narrow(matrix: Any, components: int | None, pool: Pool) -> Narrowed:
    """Project on so many components: 0 for no PCA, None for the fewest that do no harm."""
    widths = [width for width in WIDTHS if width <= WORTHWHILE_SHARE * matrix.shape[1]]
    most = max(widths, default=0) if components is None else components
    if not 0 < most < matrix.shape[1]:
        return Narrowed(dense(matrix))
    fitted = fit_components(matrix, most, FITTED_ROWS, pool)
    scores = fitted.project(matrix, pool)
    if components is None:
        components = _harmless_width(matrix, scores, widths, pool)
    # Sparse rows are too wide to use as they are, so they keep the most components.
    if components is None and isinstance(matrix, np.ndarray):
        return Narrowed(matrix)
    return Narrowed(np.ascontiguousarray(scores[:, :components]), fitted.leading(components))


def _harmless_width(matrix: Any, scores: Matrix, widths: list[int], pool: Pool) -> int | None:
    """The first width at which some rows keep enough of their ten nearest neighbours.

    They are sought among all rows: the denser the data, the more the small components decide.
    """
    tested = sample_rows(len(scores), TESTED_ROWS)
    near = Coordinates(scores, 1, pool).neighbors(tested, min(CANDIDATES, len(scores) - 1)).indices
    k = min(NEIGHBORS, near.shape[1])

    def overlaps(place: int) -> Array:
        row, others = tested[place], near[place]
        original = squared_lengths(matrix[others] - matrix[[row] * len(others)])
        narrowed = np.square(scores[others] - scores[row]).cumsum(axis=1)
        narrowed = narrowed[:, np.minimum(widths, scores.shape[1]) - 1]
        nearest = narrowed.argsort(axis=0)[:k]
        return np.asarray((original[nearest] <= np.sort(original)[k - 1]).mean(axis=0))

    kept = np.mean(pool.map(overlaps, range(len(tested))), axis=0)
    wanted = WANTED_WHEN_LARGE if np.prod(matrix.shape) >= LARGE_CELLS else WANTED_OVERLAP
    return next((w for w, share in zip(widths, kept, strict=True) if share >= wanted), None)
