"""Principal components of dense or sparse rows, fitted so that no outlier takes one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows, slices
from tsne_cli.engine.preprocess.centering import shrink_factors
from tsne_cli.matrices import dense, squared_lengths
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option
from tsne_cli.threads import Pool

# Each step shrinks the error by the ratio of the last searched variance to the last wanted one.
POWER_STEPS = 5
# Half as many axes again are searched as are wanted, and at least this many more.
SPARE_AXES = 10
# Up to this many columns for each searched axis, the whole covariance costs less than iterating.
DIRECT_COLUMNS_PER_AXIS = 8
# The same for rows, of which there are then fewer than columns.
DIRECT_ROWS_PER_AXIS = 8
BLOCK_ROWS, BAND_VALUES = 2048, 2**19


class Components(NamedTuple):
    mean: Array
    axes: Matrix
    variance_shares: Array

    def leading(self, count: int | None) -> Components:
        return Components(self.mean, self.axes[:, :count], self.variance_shares[:count])

    def project(self, rows_at: Callable[[slice], Any], rows: int, pool: Pool) -> Matrix:
        scores = np.empty((rows, self.axes.shape[1]), np.float32)
        offset = self.mean @ self.axes

        def project_block(block: slice) -> None:
            np.subtract(rows_at(block) @ self.axes, offset, out=scores[block])

        pool.map(project_block, slices(len(scores), BLOCK_ROWS))
        return scores


def fit_components(matrix: Any, count: int, most_rows: int, pool: Pool) -> Components:
    """The leading `count` components of a sample of the rows, or as many as it has."""
    sample = matrix[sample_rows(matrix.shape[0], most_rows)]
    factors = shrink_factors(np.sqrt(squared_lengths(sample)))
    if isinstance(sample, np.ndarray):
        sample *= factors[:, None]
    else:
        sample.data *= factors.repeat(np.diff(sample.indptr))
    rows, width = sample.shape
    mean = np.asarray(sample.mean(axis=0, dtype=np.float64), np.float32)
    blocks = [sample[block] for block in slices(rows, BLOCK_ROWS)]
    count = min(count, rows, width)
    searched = min(count + max(count // 2, SPARE_AXES), rows, width)
    is_short = rows <= DIRECT_ROWS_PER_AXIS * searched
    needed = 4 * width * searched * (2 if is_short else len(blocks) + 8)
    require_memory(
        needed, f"PCA of {width:,} columns", f"Ask for fewer components, with {option('pca')}."
    )

    if width <= min(DIRECT_COLUMNS_PER_AXIS * searched, 2 * rows):
        covariance = sum(pool.map(_gram, blocks)) / rows
        variances, axes = np.linalg.eigh(covariance - np.outer(mean, mean))
    elif is_short:
        variances, axes = _from_row_products(sample, mean, count, pool)
    else:
        # Subspace iteration. The mean comes off each product, so sparse rows stay sparse.
        def covariance_times(basis: Array) -> Array:
            products = pool.map(lambda block: block.T @ (block @ basis), blocks)
            return np.asarray(sum(products) / rows - np.outer(mean, mean @ basis))

        image = np.random.default_rng(0).standard_normal((width, searched), np.float32)
        for _ in range(POWER_STEPS):
            basis = np.linalg.qr(image).Q
            image = covariance_times(basis)
        variances, rotation = np.linalg.eigh(basis.T @ image)
        axes = basis @ rotation

    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    axes = axes * np.where(axes.max(axis=0) >= -axes.min(axis=0), 1, -1).astype(axes.dtype)
    total = squared_lengths(sample).mean(dtype=np.float64) - mean @ mean
    return Components(mean, axes, np.maximum(variances, 0) / max(total, 1e-30))


def _from_row_products(sample: Any, mean: Array, count: int, pool: Pool) -> tuple[Array, Array]:
    """The last `count` variances and axes, ascending, from the products between the rows."""
    rows, width = sample.shape
    sample = sample if isinstance(sample, np.ndarray) else sample.tocsc()
    bands = slices(width, max(BAND_VALUES // rows, 1))

    def centred(band: slice) -> Array:
        return np.asarray(dense(sample[:, band]) - mean[band].astype(np.float64))

    products = np.zeros((rows, rows))
    for some in slices(len(bands), 16):  # A few at a time, as each product takes memory.
        products += sum(pool.map(lambda band: _gram(centred(band).T), bands[some]))
    squares, mixtures = (each[..., -count:] for each in np.linalg.eigh(products))
    # A direction with no variance gets an axis of zeros.
    weights = mixtures / np.sqrt(np.where(squares > 1e-13 * squares[-1], squares, np.inf))
    axes = np.empty((width, count), np.float32)
    pool.map(lambda band: np.copyto(axes[band], centred(band).T @ weights), bands)
    return squares / rows, axes


def _gram(block: Any) -> Array:
    rows = dense(block)
    return np.asarray(rows.T @ rows)
