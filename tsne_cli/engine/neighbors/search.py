"""Neighbour search that measures its own recall, and looks as widely as the data needs."""

from typing import Protocol

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices
from tsne_cli.engine.neighbors.cells.index import OUTSIDE, CellIndex, batch_rows
from tsne_cli.engine.neighbors.cells.kmeans import CELL_ROWS, split_into_cells
from tsne_cli.engine.neighbors.cells.strays import Strays, best_of
from tsne_cli.engine.neighbors.distances import as_squared
from tsne_cli.engine.neighbors.knn import Neighbors, nearest, nearest_directly
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool

# A probe costs what this many more columns would, besides the columns themselves.
PROBE_COLUMNS = 60
# Each step up in recall about doubles the search. So the later ones are taken only as far as
# probes × columns are affordable: the second for each row, and the third for all rows together.
RECALLS, AFFORDABLE_PER_ROW, AFFORDABLE_IN_ALL = (0.93, 0.96, 0.995), 8_000, 5 * 10**8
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
# A larger group than this fills a cell of its own.
LINKS = 40


class Search(Protocol):
    """Finds neighbours block by block. Rows are numbered by their place in `order`."""

    order: Indices
    recall: float

    @property
    def blocks(self) -> list[slice]: ...

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        """Ascending by number. Distances may be off by about this share of a row's furthest."""


def exact_neighbors(
    matrix: Matrix,
    rows: Indices,
    k: int,
    pool: Pool,
    metric: Metric = "euclidean",
    among: Indices | None = None,
) -> Neighbors:
    """The true k nearest of some rows, nearest first: the best of the best of each stretch."""
    among = np.arange(len(matrix), dtype=np.uint32) if among is None else among
    stretches = np.array_split(among, max(len(among) // max(8192, 4 * k), 1))
    origin = np.zeros(matrix.shape[1], np.float32)

    def search(block: slice) -> Neighbors:
        parts = pool.map(lambda s: nearest(matrix, rows[block], s, k, origin, metric), stretches)
        return Neighbors.side_by_side(parts).nearest_first(k)

    return Neighbors.stack(pool.map(search, slices(len(rows), 100)))


def search_rows(
    matrix: Matrix, k: int, pool: Pool, metric: Metric = "euclidean", taken: Indices | None = None
) -> ExactSearch | CellSearch:
    """`taken` leaves out the other rows, and numbers these from 0."""
    if len(matrix if taken is None else taken) > max(MOST_EXACT_ROWS, EXACT_ROWS_PER_NEIGHBOR * k):
        return CellSearch(matrix, k, pool, metric, taken)
    return ExactSearch(matrix if taken is None else matrix[taken], k, pool, metric)


class ExactSearch:
    """Compares all rows. Those of a block lie together, which keeps their products precise."""

    recall = 1.0

    def __init__(self, matrix: Matrix, k: int, pool: Pool, metric: Metric) -> None:
        self.order = split_into_cells(matrix, pool).order
        self.blocks = slices(len(matrix), EXACT_BLOCK_ROWS)
        self._matrix, self._k, self._metric = matrix[self.order], k, metric
        self._rows = np.arange(len(matrix), dtype=np.uint32)

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        origin = quantile(self._matrix[block][::8])
        return nearest(self._matrix, self._rows[block], self._rows, self._k, origin, self._metric)

    def neighbors_of_new(self, rows: Matrix, pool: Pool) -> Neighbors:
        blocks = [rows[block] for block in slices(len(rows), EXACT_BLOCK_ROWS)]
        return Neighbors.stack(
            pool.map(lambda b: _nearest_to_new(b, self._matrix, self._k, self._metric), blocks)
        )


class CellSearch:
    """Probes as many cells as a few rows, searched exactly, show that the data needs."""

    def __init__(
        self, matrix: Matrix, k: int, pool: Pool, metric: Metric, taken: Indices | None
    ) -> None:
        self._width, self._k, self._metric = matrix.shape[1], k, metric
        self._index = CellIndex(matrix, split_into_cells(matrix, pool, taken), pool, metric)
        rows = len(self._index.order)
        tested = sample_rows(rows, TESTED_ROWS)
        tested = tested if taken is None else taken[tested]
        # The nearest third hold nearly all of a row's affinity.
        true = exact_neighbors(matrix, tested, max(k // 3, 30), pool, metric, taken).indices
        needed = self._index.probes_needed(matrix[tested], true, pool)
        if self._probes_for(needed) >= REGROUPED_FROM:
            self._index = self._index.regrouped(pool)
            needed = self._index.probes_needed(matrix[tested], true, pool)
        self._probes, self.order = self._probes_for(needed), self._index.order
        if taken is not None:
            numbers = np.empty(len(matrix), np.uint32)
            numbers[taken] = np.arange(rows, dtype=np.uint32)
            self.order = numbers[self.order]
        self.recall = float(np.mean(needed <= self._probes))
        # A small input is still cut finely enough for every thread.
        self.blocks = slices(rows, min(batch_rows(k, self._probes), rows // 32))
        self._strays = Strays(self._index, rows * self._probes * CELL_ROWS)
        self._stray_rows = self._index.rows_at(self._strays.places)
        among = np.arange(len(self._stray_rows), dtype=np.uint32)
        self._links = exact_neighbors(
            self._stray_rows, among, min(LINKS, len(among) - 1), pool, metric
        )

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        places = np.arange(block.start, block.stop, dtype=np.uint32)
        found = self._nearest(self._index.rows_at(block), places, tolerance)
        first, last = self._strays.places.searchsorted(places[[0, -1]] + np.arange(2))
        strays = self._strays.places[first:last] - block.start
        return self._linked(found, strays, self._links.at(slice(first, last)))

    def neighbors_of_new(self, rows: Matrix, pool: Pool) -> Neighbors:
        blocks = slices(len(rows), batch_rows(self._k, self._probes))
        homes = np.hstack(pool.map(lambda block: self._index.homes(rows[block]), blocks))
        found, by_cell = Neighbors.empty(len(rows), self._k), np.argsort(homes)

        def search(some: Array) -> None:
            own = self._nearest(rows[some], np.full(len(some), OUTSIDE), 0)
            strays = np.flatnonzero(self._strays.are_as_odd(rows[some], homes[some]))
            links = _nearest_to_new(
                rows[some[strays]], self._stray_rows, self._links.indices.shape[1], self._metric
            )
            found.put(some, self._linked(own, strays, links))

        pool.map(search, [by_cell[block] for block in blocks])
        return found

    def _nearest(self, queries: Matrix, places: Indices, tolerance: float) -> Neighbors:
        """Estimates swap the last few with the next, so true distances choose among a few more."""
        listed = self._k if tolerance else self._k + self._k // 8 + 2
        found = self._index.nearest(queries, places, listed, self._probes, tolerance)
        return found.narrowed(self._k)

    def _linked(self, found: Neighbors, strays: Array, links: Neighbors) -> Neighbors:
        """With those of the strays' nearest strays that are nearer than what the cells gave."""
        are_nearer = links.distances.min(axis=1) < found.distances[strays].max(axis=1)
        if len(strays := strays[are_nearer]):
            links = Neighbors(self._strays.places[links.indices], links.distances).at(are_nearer)
            found.put(strays, best_of(found.at(strays), links))
        return found

    def _probes_for(self, needed: Array) -> int:
        rows, columns = len(self._index.order), self._width + PROBE_COLUMNS
        limits = MOST_PROBES, AFFORDABLE_PER_ROW // columns, AFFORDABLE_IN_ALL // (rows * columns)
        steps = (
            min(int(quantile(needed, r)), most) for r, most in zip(RECALLS, limits, strict=True)
        )
        fewest = max(FEWEST_PROBES, CANDIDATES_PER_NEIGHBOR * self._k // CELL_ROWS)
        return max(min(max(steps), MOST_PROBES), fewest)


def _nearest_to_new(rows: Matrix, matrix: Matrix, k: int, metric: Metric) -> Neighbors:
    """By subtracting, so that no row's result depends on the others."""
    everything = np.arange(len(matrix), dtype=np.uint32)
    outside = np.full(len(rows), len(matrix), np.uint32)
    indices, sums = nearest_directly(rows, outside, matrix, everything, k, metric)
    return Neighbors(indices, as_squared(sums, metric))
