"""A few float32 values that a kernel works on at once, for loops that LLVM vectorises badly.

Lanes add, subtract, multiply and divide with each other and with scalars. They can be indexed, and
`abs`, `min` and `max` work lane by lane. Lanes from an array of uint32 have no arithmetic.
These definitions say what each operation means; `lowering.py` makes vector instructions of them.
"""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, IndexMatrix, Indices, Matrix

Lanes = Any


def summed_lanes() -> int:
    """How many lanes four running sums can each have, and all stay in registers. A constant."""
    return 16


def load(array: Array, start: Any, count: int) -> Lanes:
    """`count` is a constant, and `start` counts along the flattened array."""
    return array.ravel()[start : start + count].copy()


def store(array: Array, start: Any, lanes: Lanes) -> None:
    array.ravel()[start : start + len(lanes)] = lanes


def fetch(
    points: Matrix, indices: Indices, start: Any, mask: Any, count: int, width: int
) -> tuple[Lanes, ...]:
    """Each column of the points that the masked bits of `count` indices name.

    `width` is a constant, 2 or 4.
    """
    return tuple(points[indices[start : start + count] & mask, :width].T)


def total(lanes: Lanes) -> Any:
    return lanes.sum()


def load_first(array: Array, start: Any, present: Any, count: int) -> Lanes:
    """As `load`, but only the first `present` values are read. The other lanes are 0."""
    return np.pad(load(array, start, max(min(present, count), 0)), (0, count))[:count]


def largest(lanes: Lanes) -> Any:
    return lanes.max()


def whole_to_float(lanes: Lanes) -> Lanes:
    return lanes.view(np.int32).astype(np.float32)


def high_bits(words: Lanes, shift: Any) -> Lanes:
    return words >> shift


def store_bytes(words: IndexMatrix, start: Any, lanes: Lanes) -> None:
    """The whole part of values from 0 to 255, four to a word."""
    store(words, start, lanes.astype(np.uint8).view(np.uint32))


def add_products(sums: Lanes, words: Lanes, word: Any) -> Lanes:
    """Add the product of each word's four signed bytes with four that are all under 128."""
    products = words.view(np.int8).reshape(-1, 4) @ np.array([word]).view(np.int8).astype(np.int32)
    return sums + products.view(np.uint32)


def count_below(lanes: Lanes, bound: Any) -> Any:
    return np.count_nonzero(lanes < bound)


def store_below(array: Array, start: Any, values: Lanes, lanes: Lanes, bound: Any) -> None:
    """Pack the values whose lanes are under the bound. What follows them may be overwritten."""
    store(array, start, values[lanes < bound])


def prefetch(array: Array, start: Any) -> None:
    """Have this place on its way from memory. It may lie outside the array."""
