"""Neighbours that are searched once and serve many maps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tsne_cli.engine.arrays import Indices, slices
from tsne_cli.engine.nearest import Neighbors
from tsne_cli.engine.neighbors import EXACT_BLOCK_ROWS
from tsne_cli.engine.spaces import Space
from tsne_cli.memory import require_memory


@dataclass
class RememberedSearch:
    """`found` holds each row's neighbours, nearest first, numbered by their place in `order`."""

    order: Indices
    found: Neighbors
    recall: float = 1.0

    def __post_init__(self) -> None:
        self.blocks = slices(len(self.order), EXACT_BLOCK_ROWS)

    @staticmethod
    def of(space: Space, k: int, advance: Callable[[int], None]) -> "RememberedSearch":
        purpose = f"Keeping {k:,} neighbours of each row"
        require_memory(16 * space.rows * k, purpose, "Use lower perplexities, or --sample.")
        search = space.search(k)
        found = Neighbors.empty(space.rows, k)

        def remember(block: slice) -> None:
            own = search.neighbors(block)
            found.indices[block], found.distances[block] = own.take(own.distances.argsort(axis=1))
            advance(block.stop - block.start)

        space.pool.map(remember, search.blocks)
        return RememberedSearch(search.order, found, search.recall)

    def nearest(self, k: int) -> "RememberedSearch":
        return replace(
            self, found=Neighbors(self.found.indices[:, :k], self.found.distances[:, :k])
        )

    def neighbors(self, block: slice) -> Neighbors:
        own = Neighbors(self.found.indices[block], self.found.distances[block])
        return own.take(own.indices.argsort(axis=1))
