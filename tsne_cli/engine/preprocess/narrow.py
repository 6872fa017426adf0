"""Rows that stay in their file as float16 or as bytes, and are widened a few at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Floats, HalfBits, Indices, Matrix
from tsne_cli.engine.native import Kernel


@dataclass(frozen=True, eq=False)
class NarrowRows:
    """Stands in for the float32 matrix (stored − origin) / unit, and gives the same bits."""

    stored: Array
    origin: Floats
    unit: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def size(self) -> int:
        return self.stored.size

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, rows: Array | slice) -> Matrix:
        stored = self.stored[rows]
        if stored.dtype == np.float16:
            values = np.empty(stored.shape, np.float32)
            widen_halves(stored.ravel().view(np.uint16), values.ravel())
        else:
            values = stored.astype(np.float32)
        values -= self.origin
        values *= 1 / self.unit
        return values

    def take(self, rows: Array, axis: int) -> Matrix:
        return self[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


def for_kernel(matrix: Matrix | NarrowRows, rows: Indices) -> tuple[Matrix, Indices]:
    """A float32 matrix that has these rows, and their numbers in it."""
    if isinstance(matrix, NarrowRows):
        return matrix[rows], np.arange(len(rows), dtype=np.uint32)
    return matrix, rows


@Kernel.on_demand
def widen_halves(halves: HalfBits, values: Floats) -> None:
    """Of finite float16. NumPy takes ten times as long."""
    for place in range(len(halves)):
        half = np.int32(halves[place])
        moved = np.int32((half & 0x7FFF) << 13 | (half & 0x8000) << 16)
        values[place] = moved.view(np.float32) * np.float32(2.0**112)
