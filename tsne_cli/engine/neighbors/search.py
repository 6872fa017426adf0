"""Neighbour search that measures its own recall, and looks as widely as the data needs."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, offsets_of, quantile, sample_rows, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.distances import as_squared, squared_distances
from tsne_cli.engine.neighbors.kmeans import split_into_cells
from tsne_cli.engine.neighbors.knn import Neighbors, nearest, nearest_directly
from tsne_cli.engine.neighbors.strays import find_strays
from tsne_cli.matrices import squared_lengths
from tsne_cli.settings import Metric

# The last of the recall doubles the search for little gain, so it is bought only while cheap.
WANTED_RECALL, ENOUGH_RECALL, CHEAP_PAIRS = 0.99, 0.96, 10**9
# Their 6,000 neighbours give the recall to a fraction of a percent.
PROBED_ROWS = 200
# The few links between clusters weigh little in the recall, yet they place the clusters.
FEWEST_CANDIDATES, CANDIDATES_PER_NEIGHBOR = 4_000, 8
# Past this the search would be nearly quadratic. That many cells hold a little more than that.
MOST_CANDIDATES, NEARBY_CELLS = 50_000, 600
# Voting costs a product, so only the nearest eighth of all cells is ranked by it, within these.
FEWEST_VOTED, MOST_VOTED = 128, 300
# Comparing all rows runs at a better pace, so it wins once the budget passes this share of them.
LARGEST_SHARE = 0.6
EXACT_BLOCK_ROWS = 256
# A larger group than this fills a cell of its own.
LINKS = 40
# A new row is a stray at this many times the usual squared distance from its cell's centre.
STRAY_RATIO = 2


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


class CellSearch:
    """Compares each cell's rows with those of the cells around it, up to a budget of candidates."""

    def __init__(self, matrix: Matrix, k: int, pool: Pool, metric: Metric = "euclidean") -> None:
        self.order, self._edges = split_into_cells(matrix, pool)
        self.blocks = [slice(*edge) for edge in pairwise(self._edges.tolist())]
        self._k, self._metric, self._sizes = k, metric, np.diff(self._edges)
        self._rows = np.arange(len(matrix), dtype=np.uint32)
        self._matrix = np.empty_like(matrix)
        pool.map(
            lambda b: np.copyto(self._matrix[b], matrix[self.order[b]]), slices(len(matrix), 4096)
        )
        self._budget, self.recall = len(matrix), 1.0
        self._links: dict[int, Indices] = {}
        fewest = max(FEWEST_CANDIDATES, CANDIDATES_PER_NEIGHBOR * k)
        if fewest < LARGEST_SHARE * len(matrix):
            self._find_nearby_cells(pool)
            self._fit_budget(fewest, pool)
        if self._budget == len(matrix):
            self.blocks = slices(len(matrix), EXACT_BLOCK_ROWS)
            return
        pairs = self._budget * len(matrix)
        self._strays = find_strays(
            self._matrix, self._edges, self._centres, self._to_next, pairs, pool
        )
        self._link_strays(pool)

    def neighbors(self, block: slice) -> Neighbors:
        if self._budget == len(self._rows):
            candidates, origin = self._rows, quantile(self._matrix[block][::8])
        else:
            cell = int(np.searchsorted(self._edges, block.start))
            candidates, origin = self._candidates(cell, self._links.get(cell)), self._centres[cell]
        return nearest(self._matrix, self._rows[block], candidates, self._k, origin, self._metric)

    def neighbors_of_new(self, rows: Matrix, pool: Pool, with_strays: bool) -> Neighbors:
        """For rows from outside, each on its own: numbered as in the data, and nearest first."""
        found = Neighbors.empty(len(rows), self._k)

        def among(matrix: Matrix, candidates: Indices, some: Array, k: int) -> tuple[Array, Array]:
            outside = np.full(len(some), len(self._rows), np.uint32)
            return nearest_directly(rows[some], outside, matrix, candidates, k, self._metric)

        def search(candidates: Indices, members: Array) -> None:
            for block in slices(len(members), EXACT_BLOCK_ROWS):
                some = members[block]
                indices, sums = among(self._matrix, candidates, some, self._k)
                found.indices[some] = self.order[indices]
                found.distances[some] = as_squared(sums, self._metric)

        blocks = [np.arange(b.start, b.stop) for b in slices(len(rows), EXACT_BLOCK_ROWS)]
        if self._budget == len(self._rows):
            pool.map(lambda block: search(self._rows, block), blocks)
        else:
            cells = self._rows[: len(self._centres)]
            nearest_cells = pool.map(lambda b: among(self._centres, cells, b, 1)[0][:, 0], blocks)
            homes = np.hstack(nearest_cells)
            usual = self._strays.usual[homes]
            are_far = squared_lengths(rows - self._centres[homes]) > STRAY_RATIO * usual
            groups = 2 * homes + (are_far & with_strays)
            members = np.split(np.argsort(groups), np.bincount(groups).cumsum())

            def search_group(group: int) -> None:
                more = self._strays.rows if group % 2 else None
                search(self._candidates(group // 2, more), members[group])

            pool.map(search_group, np.unique(groups).tolist())
        return found.take(found.distances.argsort(axis=1, kind="stable"))

    def _find_nearby_cells(self, pool: Pool) -> None:
        """For each cell, itself and then the cells whose centres are nearest."""
        sums = np.add.reduceat(self._matrix, self._edges[:-1])
        self._centres = (sums / self._sizes[:, None]).astype(np.float32)
        cells = self._rows[: len(self._centres)]
        count = min(max(NEARBY_CELLS, self._k), len(cells) - 1)
        nearby = exact_neighbors(self._centres, cells, count, pool)
        self._nearby = np.column_stack([cells, nearby.indices])
        self._to_next = nearby.distances[:, 0].copy()

    def _link_strays(self, pool: Pool) -> None:
        """A cell's candidates gain the strays that are nearer to its own than its centre is."""
        rows, reach, _ = self._strays
        among = np.arange(len(rows), dtype=np.uint32)
        found = exact_neighbors(self._matrix[rows], among, min(LINKS, len(rows) - 1), pool)
        owners, places = np.nonzero(found.distances < reach[:, None])
        cells = np.searchsorted(self._edges, rows[owners], "right") - 1
        linked, firsts = np.unique(cells, return_index=True)
        links = np.split(rows[found.indices[owners, places]], firsts[1:])
        self._links = dict(zip(linked.tolist(), links, strict=False))

    def _fit_budget(self, fewest: int, pool: Pool) -> None:
        """Search exactly for a few rows, and see what budget would have found their neighbours."""
        rows = len(self._rows)
        probed = sample_rows(rows, PROBED_ROWS)
        # The nearest third hold nearly all of a row's affinity.
        found = exact_neighbors(self._matrix, probed, max(self._k // 3, 10), pool, self._metric)
        cell_of = np.repeat(np.arange(len(self._sizes)), self._sizes)

        def budgets_needed(probe: int) -> Array:
            ranking = self._rank_cells(cell_of[probed[probe]])
            ahead = np.full_like(self._sizes, rows)
            ahead[ranking] = offsets_of(self._sizes[ranking])[:-1]
            return np.asarray(ahead[cell_of[found.indices[probe]]] + 1)

        needed = np.concatenate([budgets_needed(probe) for probe in range(len(probed))])
        enough, wanted = (
            int(quantile(needed, recall)) for recall in (ENOUGH_RECALL, WANTED_RECALL)
        )
        budget = max(enough, min(wanted, CHEAP_PAIRS // rows))
        budget = max(min(budget, MOST_CANDIDATES), fewest)
        if budget < LARGEST_SHARE * rows:
            self._budget, self.recall = budget, float(np.mean(needed <= budget))

    def _candidates(self, cell: int, more: Indices | None = None) -> Indices:
        ranking = self._rank_cells(cell)
        enough = np.searchsorted(np.cumsum(self._sizes[ranking]), self._budget) + 1
        cells = np.sort(ranking[:enough])
        sizes = self._sizes[cells]
        shifts = np.repeat((self._edges[cells + 1] - np.cumsum(sizes)).astype(np.uint32), sizes)
        candidates: Indices = shifts + self._rows[: len(shifts)]
        if more is not None and len(
            more := more[candidates[np.searchsorted(candidates[:-1], more)] != more]
        ):
            return np.sort(np.append(candidates, np.fromiter(set(more.tolist()), more.dtype)))
        return candidates

    def _rank_cells(self, cell: int) -> Array:
        """The nearby cells, from the likeliest to hold neighbours of this one's rows on."""
        ranking: Array = self._nearby[cell].copy()
        near = ranking[: min(max(len(self._nearby) // 8, FEWEST_VOTED), MOST_VOTED)]
        rows = self._rows[self.blocks[cell]]
        distances = squared_distances(self._centres, near, self._matrix, rows, self._centres[cell])
        np.maximum(distances, 1e-30, out=distances)
        # Each row votes for the centres that are about as near to it as its nearest.
        closeness = np.square(np.square(distances.min(axis=0) / distances))
        votes = np.vecdot(closeness, closeness)
        votes[0] = np.inf
        near[:] = near[np.argsort(-votes)]
        return ranking
