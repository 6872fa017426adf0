"""Neighbour search that measures its own recall, and looks as widely as the data needs."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from tsne_cli.engine.arrays import Array, Indices, Matrix, sample_rows, slices
from tsne_cli.engine.cells import split_into_cells
from tsne_cli.engine.conditioning import middle
from tsne_cli.engine.nearest import Neighbors, nearest, squared_distances
from tsne_cli.engine.pool import Pool

WANTED_RECALL = 0.99
PROBED_ROWS = 200
# The few links between clusters weigh little in the recall, yet they place the clusters.
FEWEST_CANDIDATES = 4_500
MOST_CANDIDATES = 50_000
# Comparing all rows runs at a better pace, so it wins once the budget passes this share of them.
LARGEST_SHARE = 0.6
BLOCK_DISTANCES = 2**21


class Search(Protocol):
    """Finds neighbours block by block. Rows are numbered by their place in `order`."""

    order: Indices
    blocks: list[slice]
    recall: float

    def neighbors(self, block: slice) -> Neighbors: ...


def exact_neighbors(matrix: Matrix, rows: Indices, k: int, pool: Pool) -> Neighbors:
    """The true k nearest of some rows, nearest first: the best of the best of each stretch."""
    everything = np.arange(len(matrix), dtype=np.uint32)
    stretches = np.array_split(everything, max(len(matrix) // max(8192, 4 * k), 1))
    origin = np.zeros(matrix.shape[1], np.float32)

    def search(block: slice) -> Neighbors:
        parts = pool.map(lambda part: nearest(matrix, rows[block], part, k, origin), stretches)
        return Neighbors(*map(np.hstack, zip(*parts, strict=True))).nearest_first(k)

    return Neighbors.stack(pool.map(search, slices(len(rows), 100)))


class CellSearch:
    """Compares each cell's rows with those of the cells around it, up to a budget of candidates."""

    def __init__(self, matrix: Matrix, k: int, pool: Pool) -> None:
        self.order, self._edges = split_into_cells(matrix, pool)
        self.blocks = [slice(*edge) for edge in pairwise(self._edges.tolist())]
        self._matrix, self._k = matrix.take(self.order, axis=0), k
        self._sizes = np.diff(self._edges)
        self._rows = np.arange(len(matrix), dtype=np.uint32)
        self._centres = np.array([self._matrix[cell].mean(axis=0) for cell in self.blocks])
        self._fewest = max(FEWEST_CANDIDATES, 8 * k)
        self._budget, self.recall = len(matrix), 1.0
        if self._fewest < LARGEST_SHARE * len(matrix):
            self._fit_budget(pool)
        if self._budget == len(matrix):
            self.blocks = slices(len(matrix), min(max(BLOCK_DISTANCES // len(matrix), 256), 512))

    def neighbors(self, block: slice) -> Neighbors:
        if self._budget == len(self._rows):
            candidates, origin = self._rows, middle(self._matrix[block][::8])
        else:
            cell = int(np.searchsorted(self._edges, block.start))
            candidates, origin = self._candidates(cell), self._centres[cell]
        return nearest(self._matrix, self._rows[block], candidates, self._k, origin)

    def _fit_budget(self, pool: Pool) -> None:
        """Search exactly for a few rows, and see what budget would have found their neighbours."""
        rows = len(self._rows)
        probed = sample_rows(rows, PROBED_ROWS)
        # The nearest third hold nearly all of a row's affinity.
        found = exact_neighbors(self._matrix, probed, max(self._k // 3, 10), pool)
        cell_of = np.repeat(np.arange(len(self._sizes)), self._sizes)

        def budgets_needed(probe: int) -> Array:
            ranking = self._rank_cells(cell_of[probed[probe]])
            ahead = np.empty_like(self._sizes)
            ahead[ranking] = np.cumsum(self._sizes[ranking]) - self._sizes[ranking]
            return np.asarray(ahead[cell_of[found.indices[probe]]] + 1)

        needed = np.concatenate(pool.map(budgets_needed, range(len(probed))))
        budget = max(min(int(middle(needed, WANTED_RECALL)), MOST_CANDIDATES), self._fewest)
        if budget < LARGEST_SHARE * rows:
            self._budget, self.recall = budget, float(np.mean(needed <= budget))

    def _candidates(self, cell: int) -> Indices:
        ranking = self._rank_cells(cell)
        enough = np.searchsorted(np.cumsum(self._sizes[ranking]), self._budget) + 1
        cells = np.sort(ranking[:enough])
        sizes = self._sizes[cells]
        shifts = np.repeat((self._edges[cells + 1] - np.cumsum(sizes)).astype(np.uint32), sizes)
        return np.asarray(shifts + self._rows[: len(shifts)])

    def _rank_cells(self, cell: int) -> Array:
        """All cells, from the likeliest to hold neighbours of this one's rows to the least."""
        centre, cells = self._centres[cell], self._rows[: len(self._centres)]
        apart = squared_distances(
            self._centres, cells[cell : cell + 1], self._centres, cells, centre
        )
        apart[0, cell] = -np.inf
        ranking = np.argsort(apart[0]).astype(np.uint32)
        near, rows = ranking[: min(max(len(ranking) // 8, 128), 400)], self._rows[self.blocks[cell]]
        distances = squared_distances(self._centres, near, self._matrix, rows, centre)
        np.maximum(distances, 1e-30, out=distances)
        # Each row votes for the centres that are about as near to it as its nearest.
        closeness = np.square(np.square(distances.min(axis=0) / distances))
        votes = np.vecdot(closeness, closeness)
        votes[0] = np.inf
        near[:] = near[np.argsort(-votes)]
        return ranking
