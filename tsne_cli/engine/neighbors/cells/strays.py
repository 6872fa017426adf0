"""Rows that lie far from the rest of their cell, as the members of a rare group do.

Such a group is too small to get a cell of its own, so its members are scattered over cells that
are far apart. They find each other because all of them are strays.
"""

import math

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile
from tsne_cli.engine.neighbors.cells.index import CellIndex
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.matrices import squared_lengths

# A cell this small may be one piece of a rare group.
SMALL_CELL = 25
# The strays are compared with each other, which may add this share to the search's pairs.
PAIRS_SHARE = 0.01


class Strays:
    """`places` are those of the oddest rows in the index, ascending."""

    def __init__(self, index: CellIndex, pairs: int) -> None:
        self._centres, sizes, reach = index.codes.centres, np.diff(index.edges), index.reaches
        usual = np.add.reduceat(reach, index.edges[:-1]) / sizes.astype(np.float32)
        small = np.flatnonzero(sizes < SMALL_CELL)
        # Such a cell's rows are as far out as the cell is from the next.
        pair = self._centres[index.cells_near(self._centres[small], 2)]
        self._apart = np.zeros_like(usual)
        self._apart[small] = squared_lengths(pair[:, 0] - pair[:, -1])
        usual[small] = quantile(usual)
        self._usual = np.maximum(usual, np.float32(1e-8 * reach.mean() + 1e-30))
        oddness = (reach + self._apart.repeat(sizes)) / self._usual.repeat(sizes)
        count = min(math.isqrt(int(PAIRS_SHARE * pairs)), len(reach) - 1)
        self.places: Indices = np.sort(np.argpartition(-oddness, count)[:count]).astype(np.uint32)
        self._least = oddness[self.places].min()

    def are_as_odd(self, rows: Matrix, homes: Indices) -> Array:
        """Of rows from outside, with the cells that are nearest to them."""
        reach = squared_lengths(rows - self._centres[homes]) + self._apart[homes]
        return np.asarray(reach >= self._least * self._usual[homes])


def best_of(found: Neighbors, more: Neighbors) -> Neighbors:
    """As many as were found, the nearest of both, ascending."""
    both = Neighbors.side_by_side([found, more])
    both = both.take(both.indices.argsort(axis=1, kind="stable"))
    both.distances[:, 1:][both.indices[:, 1:] == both.indices[:, :-1]] = np.inf
    nearest = both.distances.argsort(axis=1, kind="stable")[:, : found.indices.shape[1]]
    return both.take(np.sort(nearest, axis=1))
