"""PCA before t-SNE: as few columns as keep each row's neighbours."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.conditioning import dense, squared_lengths
from tsne_cli.engine.pca import Components, fit_components
from tsne_cli.engine.pool import Pool
from tsne_cli.sampling import sample_rows

FITTED_ROWS = 16_384
WIDTHS = (50, 64, 96, 128, 192, 256)
WORTHWHILE_SHARE = 0.6
# A map keeps a third to a half of the neighbours, and hardly any of those that PCA loses first.
WANTED_OVERLAP = 0.84
TESTED_ROWS, SEARCHED_ROWS = 300, 3000


class Narrowed(NamedTuple):
    matrix: Matrix
    components: int = 0
    variance_kept: float | None = None


def narrow(matrix: Any, components: int | None, pool: Pool) -> Narrowed:
    """Project on so many components: 0 for no PCA, None for the fewest that do no harm."""
    width = matrix.shape[1]
    widths = [w for w in WIDTHS if w <= WORTHWHILE_SHARE * width]
    if components is None and widths:
        fitted = fit_components(matrix, widths[-1], FITTED_ROWS, pool)
        # Sparse rows are too wide to use as they are, so they get the most components.
        otherwise = 0 if isinstance(matrix, np.ndarray) else widths[-1]
        components = _harmless_width(matrix, fitted, widths, pool) or otherwise
    elif components and components < width:
        fitted = fit_components(matrix, components, FITTED_ROWS, pool)
    else:
        components = 0
    if not components:
        return Narrowed(dense(matrix))
    kept = fitted.first(components)
    share = min(float(kept.variance_shares.sum()), 1.0)
    return Narrowed(kept.project(matrix, pool), kept.axes.shape[1], share)


def _harmless_width(matrix: Any, fitted: Components, widths: list[int], pool: Pool) -> int | None:
    """The first width at which a sample of rows keeps enough of its ten nearest neighbours."""
    sample = matrix[sample_rows(matrix.shape[0], SEARCHED_ROWS)]
    scores = fitted.project(sample, pool)
    tested = sample_rows(len(scores), TESTED_ROWS)
    k = min(10, len(scores) - 1)

    def distances(view: Any) -> Array:
        view = view.astype(np.float64)
        found: Array = squared_lengths(view) - 2 * dense(view[tested] @ view.T)
        found[np.arange(len(tested)), tested] = np.inf
        return found

    original = distances(sample)
    radius = np.partition(original, k - 1, axis=1)[:, k - 1 : k]
    for width in widths:
        nearest = np.argpartition(distances(scores[:, :width]), k - 1, axis=1)[:, :k]
        if np.mean(np.take_along_axis(original, nearest, 1) <= radius) >= WANTED_OVERLAP:
            return width
    return None
