"""Names for arrays, and ways to take some of their rows.

A kernel's signature is read from the element type and the rank in these names.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ArrayType(NamedTuple):
    dtype: str
    rank: int


CACHE_LINE = 64
GOLDEN_RATIO = (5**0.5 - 1) / 2

Array = NDArray[Any]

Floats = Annotated[NDArray[np.float32], ArrayType("float32", 1)]
Doubles = Annotated[NDArray[np.float64], ArrayType("float64", 1)]
Matrix = Annotated[NDArray[np.float32], ArrayType("float32", 2)]
DoubleMatrix = Annotated[NDArray[np.float64], ArrayType("float64", 2)]
HalfBits = Annotated[NDArray[np.uint16], ArrayType("uint16", 1)]
Indices = Annotated[NDArray[np.uint32], ArrayType("uint32", 1)]
IndexMatrix = Annotated[NDArray[np.uint32], ArrayType("uint32", 2)]
Offsets = Annotated[NDArray[np.int64], ArrayType("int64", 1)]


def slices(length: int, size: int) -> list[slice]:
    """`range(length)` in consecutive pieces of `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def offsets_of(lengths: Array | list[int]) -> Offsets:
    """Where pieces of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def sample_rows(rows: int, most: int) -> NDArray[np.uint32]:
    """Up to `most` row numbers, ascending. The same on every run, and even over `rows`."""
    if rows <= most:
        return np.arange(rows, dtype=np.uint32)
    # One from each stretch, at an offset that never repeats, so no period in the data is matched.
    edges = np.arange(most + 1) * rows // most
    offsets = np.arange(most) * GOLDEN_RATIO % 1
    return np.asarray(edges[:-1] + offsets * np.diff(edges), np.uint32)


def quantile(values: Array, share: float = 0.5) -> Array:
    """The median along the first axis, or another quantile, as one of the values themselves."""
    rank = int(share * (len(values) - 1))
    return np.asarray(np.partition(values, rank, axis=0)[rank])


def factorize(labels: Array) -> tuple[list[Any], Array]:
    """The distinct labels in the order that they appear, and each row's place among them."""
    cells = labels.tolist()
    places = {name: place for place, name in enumerate(dict.fromkeys(cells))}
    code = np.min_scalar_type(len(places))
    return list(places), np.fromiter(map(places.__getitem__, cells), code, len(cells))


def rows_by_code(codes: Array, count: int = 0) -> list[NDArray[np.intp]]:
    """The rows that have code 0, those that have 1, and so on, for at least `count` codes."""
    ends = np.bincount(codes, minlength=count).cumsum()
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def classes_of(labels: Array) -> dict[str, NDArray[np.intp]]:
    """The rows of each distinct label."""
    names, codes = factorize(labels)
    return dict(zip(names, rows_by_code(codes), strict=False))


def places_in(order: Indices) -> Indices:
    """Where each row stands in `order`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order), dtype=np.uint32)
    return places


def standardized(sample: Array) -> Array:
    """Columns of mean 0 and deviation 1. A constant one becomes 0, as does a missing value."""
    known = np.isfinite(sample)
    values = np.where(known, sample, 0).astype(np.float64)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)  # Or the squares could overflow.
    values = (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    spreads = values.std(axis=0)
    return np.asarray(values / np.where(spreads > 1e-15, spreads, np.inf))


def turns_within(groups: Array) -> Array:
    """For each row, how many earlier ones are in its group."""
    order, turns = np.argsort(groups, kind="stable"), np.empty(len(groups), np.intp)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Starting on a cache line. NumPy's do not, and then every wide load takes two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return np.asarray(raw[-raw.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape))
