"""The neighbour graph of a fit, for the rows as the user knows them."""

from functools import cached_property

import numpy as np

from tsne_cli.arrays import Array, IndexMatrix, places_in, slices
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.preprocess.repeats import StandIns
from tsne_cli.threads import Pool

# Twice the ten that a score needs, since estimated distances swap a few.
KEPT_NEIGHBORS = 20
# As in scanpy. In a small table, that many would reach across any group.
USUAL_NEIGHBORS, ROWS_PER_NEIGHBOR = 15, 5


class RowGraph:
    """A repeated row that the fit left out has the neighbours of its first copy."""

    def __init__(self, graph: NeighborGraph, stand_ins: StandIns | None) -> None:
        rows = len(graph.order)
        self.graph = graph.nearest(min(USUAL_NEIGHBORS, max(rows // ROWS_PER_NEIGHBOR, 2)))
        self._stand_ins = stand_ins
        self._rows = stand_ins.rows[graph.order] if stand_ins else graph.order

    @cached_property
    def _places(self) -> Array:
        """Each row's place in the graph."""
        places = places_in(self.graph.order)
        if self._stand_ins:
            places = places[self._stand_ins.places]
            places[self._rows] = np.arange(len(self._rows), dtype=np.uint32)
        return places

    def by_row(self, values: Array) -> Array:
        """From a value for each place in the graph."""
        return values.take(self._places, axis=0)

    def neighbors(self, pool: Pool) -> IndexMatrix:
        """Nearest first."""
        indices, blocks = self.graph.found.indices, slices(len(self._places), 2**14)
        return np.vstack(pool.map(lambda block: self._rows[indices[self._places[block]]], blocks))
