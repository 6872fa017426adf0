"""A space that is known only by each row's nearest."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices, turns_within
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.threads import Pool

# A path to one takes a search of the whole graph, so there are fewer than in a full matrix.
GRAPH_PIVOTS = 30
# A row that is not listed lies this many times as far as the farthest that is.
FAR = 2.0


class ListedNeighbors(Space):
    """A sparse matrix of the distances to each row's nearest. All other rows are just far away."""

    def __init__(self, graph: Any, pool: Pool) -> None:
        k, entries = usual_degree(graph), graph.tocoo()
        others = entries.row != entries.col
        owners, columns, distances = entries.row[others], entries.col[others], entries.data[others]
        order = np.lexsort((distances, owners))
        places = turns_within(owners[order])
        kept, places = order[places < k], places[places < k]
        unit = float(distances.mean()) or 1
        self._far = FAR * float(distances.max()) / unit
        # A row that lists fewer keeps itself in the spare places.
        super().__init__(np.full((graph.shape[0], k), self._far, np.float32), unit, pool)
        self.most_neighbors = k
        self.indices = np.repeat(np.arange(self.rows, dtype=np.uint32)[:, None], k, axis=1)
        self.matrix[owners[kept], places] = np.abs(distances[kept]) / unit
        self.indices[owners[kept], places] = columns[kept]

    def squared_distances(self, rows: Indices | slice) -> Array:
        own = np.arange(self.rows)[rows]
        distances = np.full((len(own), self.rows), self._far)
        np.put_along_axis(distances, self.indices[own], self.matrix[own], 1)
        distances[np.arange(len(own)), own] = 0
        return np.asarray(np.square(distances))

    def to_pivots(self) -> Matrix:
        """Along the graph's edges. Parts that no edge joins lie further apart than any that do."""
        from scipy.sparse import csgraph, csr_array

        starts = np.arange(self.rows + 1) * self.matrix.shape[1]
        edges = self.matrix.ravel(), self.indices.ravel().astype(np.int32), starts.astype(np.int32)
        graph = csr_array(edges, shape=(self.rows, self.rows))
        paths = csgraph.dijkstra(
            graph, directed=False, indices=sample_rows(self.rows, GRAPH_PIVOTS)
        ).T
        return np.asarray(np.minimum(paths, 1.5 * paths[np.isfinite(paths)].max()), np.float32)

    def between(self, rows: Indices, others: Array) -> Array:
        is_listed = others[:, :, None] == self.indices[rows, None]
        return np.asarray(np.where(is_listed, self.matrix[rows, None], self._far).min(axis=2) ** 2)

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        return self.chosen(rows, k).nearest_first(k)

    def blocks_of(self, count: int) -> list[slice]:
        return slices(count, 128)

    def chosen(self, rows: Indices, k: int) -> Neighbors:
        if k > self.most_neighbors:
            return super().chosen(rows, k)
        found = Neighbors(self.indices[rows, :k], np.square(self.matrix[rows, :k]))
        if (short := np.flatnonzero(found.indices[:, -1] == rows)).size:
            found.indices[short], found.distances[short] = super().chosen(rows[short], k)
        return found.take(found.indices.argsort(axis=1))


def usual_degree(graph: Any) -> int:
    """How many other rows nine in ten rows of a sparse matrix list."""
    entries = graph.tocoo()
    counts = np.bincount(entries.row[entries.row != entries.col], minlength=graph.shape[0])
    return max(int(quantile(counts, 0.1)), 1)
