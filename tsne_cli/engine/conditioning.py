"""Bringing data of any offset and scale into float32 without losing its distances."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Array, Floats, slices
from tsne_cli.engine.pool import Pool
from tsne_cli.errors import TsneError
from tsne_cli.memory import require_memory
from tsne_cli.sampling import sample_rows

# In units of a typical row. Sums of squares of this still fit in float32.
FURTHEST = 1e14
BLOCK_CELLS = 2**17


class Conditioned(NamedTuple):
    matrix: Any
    unit: float
    origin: Array
    columns: Array | None = None
    """Those that were kept, if not all."""


def condition(data: Any, pool: Pool, centre: bool = True) -> Conditioned:
    """Centre on the median and divide by a typical row's reach, in float64, then narrow."""
    if not isinstance(data, np.ndarray):
        return _condition_sparse(data, pool)
    rows, width = data.shape
    require_memory(data.nbytes + 4 * data.size, "This table", "Use fewer rows, with --sample.")
    sample = data[sample_rows(rows, 255)].astype(np.float64)
    origin = middle(sample) if centre else np.zeros(width)
    reaches = abs(sample - origin).max(axis=1)
    if not reaches.any():
        reaches = np.maximum(data.max(axis=0) - origin, origin - data.min(axis=0))
    if not reaches.any():
        raise _all_identical()
    # A power of two, so that dividing by it is exact.
    unit = float(np.ldexp(0.5, np.frexp(middle(reaches[reaches > 0]))[1]))
    matrix = np.empty(data.shape, np.float32)

    def convert(block: slice) -> None:
        with np.errstate(over="ignore"):
            scaled = data[block] - origin
            scaled /= unit
        np.clip(scaled, -FURTHEST, FURTHEST, out=matrix[block])

    pool.map(convert, slices(rows, max(BLOCK_CELLS // width, 1)))
    return Conditioned(matrix, unit, origin)


def _condition_sparse(data: Any, pool: Pool) -> Conditioned:
    """Rescaled only, as centring would fill it, and without its empty columns."""
    from scipy.sparse import csr_array

    if (data[1:] != data[:-1]).nnz == 0:
        raise _all_identical()
    values, unit, *_ = condition(data.data[:, None], pool, centre=False)
    used = np.flatnonzero(np.bincount(data.indices))
    matrix = csr_array((values.ravel(), data.indices, data.indptr), data.shape)
    origin = np.zeros(data.shape[1])
    if len(used) == data.shape[1]:
        return Conditioned(matrix, unit, origin)
    return Conditioned(matrix[:, used], unit, origin, used)


def _all_identical() -> TsneError:
    return TsneError(
        "All rows are identical, so there is nothing to map",
        "Check which columns are features, with --dry-run.",
    )


def middle(values: Array, share: float = 0.5) -> Array:
    """The median along the first axis, or another quantile, as one of the values themselves."""
    rank = int(share * (len(values) - 1))
    return np.asarray(np.partition(values, rank, axis=0)[rank])


def shrink_factors(lengths: Array) -> Floats:
    """What to multiply rows of these lengths by, so that no wild one outweighs all the rest."""
    positive = lengths[lengths > 0]
    limit = 4 * middle(positive, 0.9) if len(positive) else 1
    return np.asarray(limit / np.maximum(lengths, limit), np.float32)


def tamed(matrix: Array) -> Array:
    """Centred rows, with the wild ones pulled in."""
    return matrix * shrink_factors(np.sqrt(squared_lengths(matrix)))[:, None]


def squared_lengths(matrix: Any) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.asarray(np.vecdot(matrix, matrix))
    return np.asarray(matrix.power(2).sum(axis=1))
