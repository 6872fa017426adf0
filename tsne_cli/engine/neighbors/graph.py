"""The k-nearest-neighbour graph, which can outlive a fit or serve many."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsne_cli.arrays import Indices, slices
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import EXACT_BLOCK_ROWS, Search
from tsne_cli.engine.plan import NEIGHBORS_HINT
from tsne_cli.memory import require_memory
from tsne_cli.threads import Pool


@dataclass
class NeighborGraph:
    """`found` holds each row's neighbours, nearest first, numbered by their place in `order`.

    It answers as a `Search` does, so it can stand in for one.
    """

    order: Indices
    found: Neighbors
    recall: float = 1.0

    @staticmethod
    def of(
        search: Search,
        k: int,
        pool: Pool,
        advance: Callable[[int], None] = lambda rows: None,
        tolerance: float = 0,
    ) -> NeighborGraph:
        each = RecordedSearch(search, k)
        pool.map(lambda block: advance(len(each.neighbors(block, tolerance).indices)), each.blocks)
        return each.graph

    @property
    def blocks(self) -> list[slice]:
        return slices(len(self.order), EXACT_BLOCK_ROWS)

    def nearest(self, k: int) -> NeighborGraph:
        return replace(self, found=self.found.at(np.s_[:, :k]))

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        own = self.found.at(block)
        return own.take(own.indices.argsort(axis=1))


class RecordedSearch:
    """Passes on what a search finds, and keeps each row's k nearest in `graph`."""

    def __init__(self, search: Search, k: int) -> None:
        purpose = f"Keeping {k:,} neighbours of each row"
        require_memory(16 * len(search.order) * k, purpose, NEIGHBORS_HINT)
        self.order, self.blocks, self.recall = search.order, search.blocks, search.recall
        self.graph = NeighborGraph(self.order, Neighbors.empty(len(self.order), k), self.recall)
        self._search, self._k = search, k

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        kept = (found := self._search.neighbors(block, tolerance)).narrowed(self._k)
        indices, distances = self.graph.found
        indices[block], distances[block] = kept.take(kept.distances.argsort(axis=1))
        return found
