"""An entry of the sparse P in one word: its weight in the high bits, and its column in the low.

Attraction waits on memory, and P is most of a run's memory, so half the bytes pay twice. The column
takes as many bits as the rows need. The rest count the weight's square root, which is finer where
weights are small: a light one is within 0.3% at a million rows, and within 10% at 30 million.
"""

from typing import Any

import numpy as np

from tsne_cli.engine.native import helper

# A word of all ones would be just over 2, the most that p(j|i) + p(i|j) can be.
ROOT_UNIT = np.float32(1.5 / 2**32)


def column_bits(rows: int) -> int:
    """At least 9, so that a weight's bits fit in a float32's."""
    return max((rows - 1).bit_length(), 9)


@helper
def pack(column: Any, weight: Any, bits: Any) -> Any:
    level = np.sqrt(np.float32(weight)) * (np.float32(1) / (ROOT_UNIT * np.float32(1 << bits)))
    return np.uint32(np.int32(level + np.float32(0.5)) << bits | column)


@helper
def column_of(entry: Any, bits: Any) -> Any:
    return np.uint32(entry & np.uint32((1 << bits) - 1))


@helper
def weight_of(entry: Any, bits: Any) -> Any:
    root = np.float32(np.int32(entry >> bits)) * (ROOT_UNIT * np.float32(1 << bits))
    return root * root
