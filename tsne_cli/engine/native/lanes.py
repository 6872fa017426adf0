"""A few float32 values that a kernel works on at once, for loops that LLVM vectorises badly.

Lanes add, subtract, multiply and divide with each other and with scalars. They can be indexed, and
`abs`, `min` and `max` work lane by lane.
These definitions say what each operation means; `lowering.py` makes vector instructions of them.
"""

from typing import Any

from tsne_cli.arrays import Array, Indices, Matrix

Lanes = Any


def load(array: Array, start: Any, count: int) -> Lanes:
    """`count` is a constant, and `start` counts along the flattened array."""
    return array.ravel()[start : start + count].copy()


def store(array: Array, start: Any, lanes: Lanes) -> None:
    array.ravel()[start : start + len(lanes)] = lanes


def fetch(
    points: Matrix, indices: Indices, start: Any, count: int, width: int
) -> tuple[Lanes, ...]:
    """Each column of the points that `count` indices name. `width` is a constant, 2 or 4."""
    return tuple(points[indices[start : start + count], :width].T)


def total(lanes: Lanes) -> Any:
    return lanes.sum()
