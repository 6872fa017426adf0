"""Looking at a few rows in place of all."""

import numpy as np
from numpy.typing import NDArray

GOLDEN_RATIO = (5**0.5 - 1) / 2


def sample_rows(rows: int, most: int) -> NDArray[np.uint32]:
    """Up to `most` row numbers, ascending. The same on every run, and even over `rows`."""
    if rows <= most:
        return np.arange(rows, dtype=np.uint32)
    # One from each stretch, at an offset that never repeats, so no period in the data is matched.
    edges = np.arange(most + 1) * rows // most
    offsets = np.arange(most) * GOLDEN_RATIO % 1
    return np.asarray(edges[:-1] + offsets * np.diff(edges), np.uint32)
