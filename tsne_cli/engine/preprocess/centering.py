"""Bringing data of any offset and scale into float32 without losing its distances."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Floats, quantile, sample_rows, slices
from tsne_cli.engine.preprocess.narrow import NarrowRows
from tsne_cli.errors import TsneError
from tsne_cli.matrices import NARROW_TYPES, resident_bytes, squared_lengths
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option
from tsne_cli.threads import Pool

# In units of a typical row. Sums of squares of this still fit in float32.
FURTHEST = 1e14
PLAIN_UNIT = 2.0**60
BLOCK_VALUES = 2**17
# Enough for a median that only has to lie among the rows.
MEDIAN_ROWS, FEWEST_MEDIAN_ROWS, MEDIAN_VALUES = 255, 7, 2**23
# Winsorizing caps a row's length at this multiple of this quantile: only a true outlier meets that.
WINSOR_FACTOR, WINSOR_QUANTILE = 4, 0.9


class IdenticalRowsError(TsneError):
    """No two rows differ."""


class Centered(NamedTuple):
    matrix: Any
    unit: float
    origin: Array
    columns: Array | None = None
    """Those that were kept, if not all."""


def center_and_scale(
    data: Any, pool: Pool, centre: bool = True, may_overwrite: bool = False
) -> Centered:
    """Centre on the median and divide by a typical row's size, in float64, before the cast."""
    if not isinstance(data, np.ndarray):
        return _scale_sparse(data, pool)
    rows, width = data.shape
    in_place = may_overwrite and data.dtype == np.float32 and data.flags.carray
    stays_narrow = may_overwrite and centre and data.dtype in NARROW_TYPES
    copied = 0 if in_place or stays_narrow else 4 * data.size
    require_memory(resident_bytes(data) + copied, "This table")
    count = min(max(MEDIAN_VALUES // width, FEWEST_MEDIAN_ROWS), MEDIAN_ROWS)
    sample = data[sample_rows(rows, count)].astype(np.float64)
    origin = quantile(sample) if centre else np.zeros(width)
    sizes = abs(sample - origin).max(axis=1)
    if not sizes.any():
        sizes = np.maximum(data.max(axis=0) - origin, origin - data.min(axis=0))
    if not sizes.any():
        raise _all_identical()
    # A power of two, so that dividing by it is exact.
    unit = float(np.ldexp(0.5, np.frexp(quantile(sizes[sizes > 0]))[1]))
    if stays_narrow:
        return Centered(NarrowRows(data, origin.astype(np.float32), unit), unit, origin)
    matrix = data if in_place else np.empty(data.shape, np.float32)
    # Far from float32's limits, its own difference is float64's rounded, and takes half the time.
    is_plain = data.dtype == np.float32 and 1 / PLAIN_UNIT < unit < PLAIN_UNIT
    shift = origin.astype(np.float32 if is_plain else np.float64)

    def convert(block: slice) -> None:
        with np.errstate(over="ignore"):
            scaled = np.subtract(data[block], shift, out=matrix[block] if is_plain else None)
            scaled /= unit
        np.clip(scaled, -FURTHEST, FURTHEST, out=matrix[block])

    pool.map(convert, slices(rows, max(BLOCK_VALUES // width, 1)))
    return Centered(matrix, unit, origin)


def _scale_sparse(data: Any, pool: Pool) -> Centered:
    """Rescaled only, as centring would fill it, and without its empty columns."""
    from scipy.sparse import csr_array

    if (data[1:] != data[:-1]).nnz == 0:
        raise _all_identical()
    values, unit, *_ = center_and_scale(data.data[:, None], pool, centre=False)
    used = np.flatnonzero(np.bincount(data.indices))
    matrix = csr_array((values.ravel(), data.indices, data.indptr), data.shape)
    origin = np.zeros(data.shape[1])
    if len(used) == data.shape[1]:
        return Centered(matrix, unit, origin)
    return Centered(matrix[:, used], unit, origin, used)


def _all_identical() -> TsneError:
    return IdenticalRowsError(
        "All rows are identical, so there is nothing to map",
        f"Check which columns are features, with {option('dry_run')}.",
    )


def winsor_limit(lengths: Array) -> Any:
    positive = lengths[lengths > 0]
    return WINSOR_FACTOR * quantile(positive, WINSOR_QUANTILE) if len(positive) else 1


def shrink_factors(lengths: Array) -> Floats:
    """What to multiply rows of these lengths by, so that no outlier outweighs all the rest."""
    limit = winsor_limit(lengths)
    return np.asarray(limit / np.maximum(lengths, limit), np.float32)


def winsorized(matrix: Array) -> Array:
    """Centred rows, with the outliers pulled in."""
    return matrix * shrink_factors(np.sqrt(squared_lengths(matrix)))[:, None]
