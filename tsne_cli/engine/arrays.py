"""Names for the engine's arrays. A kernel's signature is read from the element type and rank."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    dtype: str
    rank: int


Array = NDArray[Any]

Floats = Annotated[NDArray[np.float32], Layout("float32", 1)]
Matrix = Annotated[NDArray[np.float32], Layout("float32", 2)]
Indices = Annotated[NDArray[np.uint32], Layout("uint32", 1)]
IndexMatrix = Annotated[NDArray[np.uint32], Layout("uint32", 2)]
Offsets = Annotated[NDArray[np.int64], Layout("int64", 1)]


def slices(length: int, size: int) -> list[slice]:
    """`range(length)` in consecutive pieces of `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def offsets_of(lengths: Array | list[int]) -> Offsets:
    """Where pieces of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
