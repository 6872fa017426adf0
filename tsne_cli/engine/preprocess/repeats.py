"""Identical rows. A few of each stand in for the rest, and all end on one point.

Among more copies than it has neighbours, a row sees nothing else. Which copies it picks is chance,
and t-SNE would draw that chance as clusters, rings and threads.
"""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Indices, slices, turns_within
from tsne_cli.engine.preprocess.centering import BLOCK_VALUES
from tsne_cli.threads import Pool

# Enough to give a repeated row some weight, and few enough to leave it other neighbours.
MOST_COPIES = 10
PROBED_COLUMNS = 16


def first_copies(matrix: Any, pool: Pool) -> Array | None:
    """For each row the first that has the same values. None if all rows differ."""
    if isinstance(matrix, np.ndarray) and matrix.shape[1] > PROBED_COLUMNS:
        # Measurements differ in any few columns, which saves reading the rest.
        middle = (matrix.shape[1] - PROBED_COLUMNS) // 2
        if not len(_repeated(_hashes(matrix[:, middle : middle + PROBED_COLUMNS], pool))):
            return None
    if not len(repeated := _repeated(hashes := _hashes(matrix, pool))):
        return None

    def are_repeated(block: slice) -> Array:
        return np.asarray(repeated[repeated[:-1].searchsorted(hashes[block])] == hashes[block])

    rows = np.flatnonzero(np.hstack(pool.map(are_repeated, slices(len(hashes), BLOCK_VALUES))))
    _, firsts, groups = np.unique(hashes[rows], return_index=True, return_inverse=True)
    copies = np.arange(len(hashes), dtype=np.uint32)
    copies[rows] = rows[firsts[groups]]
    return copies


def _repeated(hashes: Array) -> Array:
    """Ascending."""
    ordered = np.sort(hashes)
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


def _hashes(matrix: Any, pool: Pool) -> Array:
    """64 bits for each row of float32."""
    factors = (
        np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) * 2 + 1
    )

    def bits(values: Array) -> Array:
        """Round numbers differ in their high bits alone, so those are folded down. -0 becomes 0."""
        whole = (values + np.float32(0)).view(np.uint32)
        return np.asarray(whole ^ whole >> 16, np.uint64)

    if not isinstance(matrix, np.ndarray):
        sums = np.cumsum(np.append(np.uint64(0), bits(matrix.data) * factors[matrix.indices]))
        return np.asarray(np.diff(sums[matrix.indptr]))
    blocks = slices(len(matrix), max(BLOCK_VALUES // matrix.shape[1], 1))
    return np.hstack(pool.map(lambda block: bits(matrix[block]) @ factors, blocks))


class StandIns(NamedTuple):
    rows: Indices
    """The rows to embed."""
    places: Array
    """For every row, the place among those of its first copy."""

    @staticmethod
    def of(copies: Array, fewest_rows: int) -> StandIns:
        """More copies stay if too few rows would be left."""
        turns = turns_within(copies)
        needed = np.partition(turns, fewest_rows - 1)[fewest_rows - 1]
        rows = np.flatnonzero(turns <= max(MOST_COPIES - 1, needed)).astype(np.uint32)
        return StandIns(rows, np.searchsorted(rows, copies))
