"""Neighbour search that measures its own recall, and looks as widely as the data needs."""

from typing import Protocol

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.cells.index import OUTSIDE, CellIndex, batch_rows
from tsne_cli.engine.neighbors.cells.kmeans import CELL_ROWS, split_into_cells
from tsne_cli.engine.neighbors.distances import as_squared
from tsne_cli.engine.neighbors.knn import Neighbors, nearest, nearest_directly
from tsne_cli.settings import Metric

# A probe costs what this many more columns would, besides the columns themselves.
PROBE_COLUMNS = 60
# Each step up in recall about doubles the search. So the later ones are taken only as far as
# probes × columns are affordable: the second for each row, and the third for all rows together.
RECALLS, AFFORDABLE_PER_ROW, AFFORDABLE_IN_ALL = (0.93, 0.96, 0.99), 8_000, 5 * 10**8
# Their 6,000 neighbours give the recall to within a percent.
TESTED_ROWS = 200
# The few links between clusters weigh little in the recall, yet they place the clusters.
FEWEST_PROBES, CANDIDATES_PER_NEIGHBOR = 16, 8
# Rows with no structure would need nearly all cells, and the search would be quadratic.
MOST_PROBES = 500
# Regrouping costs about 15 probes, and saves a quarter of them.
REGROUPED_FROM = 80
# Up to here, or this many times the neighbours, comparing all rows takes no longer.
MOST_EXACT_ROWS, EXACT_ROWS_PER_NEIGHBOR = 6_000, 12
EXACT_BLOCK_ROWS = 256


class Search(Protocol):
    """Finds neighbours block by block. Rows are numbered by their place in `order`."""

    order: Indices
    recall: float

    @property
    def blocks(self) -> list[slice]: ...

    def neighbors(self, block: slice) -> Neighbors: ...


def exact_neighbors(
    matrix: Matrix, rows: Indices, k: int, pool: Pool, metric: Metric = "euclidean"
) -> Neighbors:
    """The true k nearest of some rows, nearest first: the best of the best of each stretch."""
    everything = np.arange(len(matrix), dtype=np.uint32)
    stretches = np.array_split(everything, max(len(matrix) // max(8192, 4 * k), 1))
    origin = np.zeros(matrix.shape[1], np.float32)

    def search(block: slice) -> Neighbors:
        parts = pool.map(lambda s: nearest(matrix, rows[block], s, k, origin, metric), stretches)
        return Neighbors(*map(np.hstack, zip(*parts, strict=True))).nearest_first(k)

    return Neighbors.stack(pool.map(search, slices(len(rows), 100)))


def search_rows(
    matrix: Matrix, k: int, pool: Pool, metric: Metric = "euclidean"
) -> "ExactSearch | CellSearch":
    is_small = len(matrix) <= max(MOST_EXACT_ROWS, EXACT_ROWS_PER_NEIGHBOR * k)
    return (ExactSearch if is_small else CellSearch)(matrix, k, pool, metric)


class ExactSearch:
    """Compares all rows. Those of a block lie together, which keeps their products precise."""

    recall = 1.0

    def __init__(self, matrix: Matrix, k: int, pool: Pool, metric: Metric) -> None:
        self.order = split_into_cells(matrix, pool).order
        self.blocks = slices(len(matrix), EXACT_BLOCK_ROWS)
        self._matrix, self._k, self._metric = matrix[self.order], k, metric
        self._rows = np.arange(len(matrix), dtype=np.uint32)

    def neighbors(self, block: slice) -> Neighbors:
        origin = quantile(self._matrix[block][::8])
        return nearest(self._matrix, self._rows[block], self._rows, self._k, origin, self._metric)

    def neighbors_of_new(self, rows: Matrix, pool: Pool) -> Neighbors:
        def search(block: slice) -> Neighbors:
            outside = np.full(block.stop - block.start, len(self._rows), np.uint32)
            indices, sums = nearest_directly(
                rows[block], outside, self._matrix, self._rows, self._k, self._metric
            )
            return Neighbors(indices, as_squared(sums, self._metric))

        return Neighbors.stack(pool.map(search, slices(len(rows), EXACT_BLOCK_ROWS)))


class CellSearch:
    """Probes as many cells as a few rows, searched exactly, show that the data needs."""

    def __init__(self, matrix: Matrix, k: int, pool: Pool, metric: Metric) -> None:
        self._matrix, self._k, self._index = matrix, k, CellIndex(matrix, pool, metric)
        tested = sample_rows(len(matrix), TESTED_ROWS)
        # The nearest third hold nearly all of a row's affinity.
        true = exact_neighbors(matrix, tested, max(k // 3, 10), pool, metric).indices
        needed = self._index.probes_needed(matrix[tested], true, pool)
        if self._probes_for(needed) >= REGROUPED_FROM:
            self._index = self._index.regrouped(pool)
            needed = self._index.probes_needed(matrix[tested], true, pool)
        self._probes, self.order = self._probes_for(needed), self._index.order
        self.recall = float(np.mean(needed <= self._probes))
        # A small input is still cut finely enough for every thread.
        self.blocks = slices(len(matrix), min(batch_rows(k, self._probes), len(matrix) // 32))

    def neighbors(self, block: slice) -> Neighbors:
        places = np.arange(block.start, block.stop, dtype=np.uint32)
        return self._index.nearest(self._matrix[self.order[block]], places, self._k, self._probes)

    def neighbors_of_new(self, rows: Matrix, pool: Pool) -> Neighbors:
        blocks = slices(len(rows), batch_rows(self._k, self._probes))
        by_cell = np.argsort(np.hstack(pool.map(lambda b: self._index.homes(rows[b]), blocks)))
        found = Neighbors.empty(len(rows), self._k)

        def search(some: Array) -> None:
            outside = np.full(len(some), OUTSIDE)
            found.put(some, self._index.nearest(rows[some], outside, self._k, self._probes, 0))

        pool.map(search, [by_cell[block] for block in blocks])
        return found

    def _probes_for(self, needed: Array) -> int:
        rows, columns = len(self._matrix), self._matrix.shape[1] + PROBE_COLUMNS
        limits = MOST_PROBES, AFFORDABLE_PER_ROW // columns, AFFORDABLE_IN_ALL // (rows * columns)
        steps = (
            min(int(quantile(needed, r)), most) for r, most in zip(RECALLS, limits, strict=True)
        )
        return max(
            min(max(steps), MOST_PROBES),
            FEWEST_PROBES,
            CANDIDATES_PER_NEIGHBOR * self._k // CELL_ROWS,
        )
