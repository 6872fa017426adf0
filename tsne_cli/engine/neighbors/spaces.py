"""Where the distances between rows come from: their coordinates, or a matrix of distances."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, offsets_of, quantile, sample_rows, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.distances import as_squared, summed_offsets
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import CellSearch, Search, exact_neighbors
from tsne_cli.engine.preprocess.centering import MEDIAN_ROWS
from tsne_cli.matrices import squared_lengths
from tsne_cli.settings import Metric

MOST_ROWS_WITHOUT_KERNELS = 1_000
# A row that is not listed lies this many times as far as the farthest that is.
FAR = 2.0
# Two or three components are plain to see from this many rows. A path to one takes longer.
PIVOTS, GRAPH_PIVOTS = 200, 30


class Space(ABC):
    """`unit` is the length, in the data's own terms, of a distance of 1 here."""

    def __init__(self, matrix: Matrix, unit: float, pool: Pool) -> None:
        self.matrix, self.unit, self.pool = matrix, unit, pool
        self.rows = len(matrix)

    @abstractmethod
    def squared_distances(self, rows: Indices | slice) -> Array:
        """From these rows to all, in float64."""

    def among(self, rows: Indices) -> "Space | None":
        """The space of these rows alone, if the distances between any two are known."""
        return None

    def to_pivots(self) -> Matrix:
        """The distances from every row to a few."""
        return self.matrix[:, sample_rows(self.rows, PIVOTS)]

    def on(self, pool: Pool) -> "Space":
        """The same space, for other threads."""
        space = copy(self)
        space.pool = pool
        return space

    def search(self, k: int) -> Search:
        return FullSearch(self, k)

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        """The true k nearest of these rows, nearest first."""

        def of_block(block: slice) -> Neighbors:
            distances = self.squared_distances(rows[block])
            distances[np.arange(len(distances)), rows[block]] = np.inf
            everything = np.broadcast_to(np.arange(self.rows, dtype=np.uint32), distances.shape)
            return Neighbors(everything, distances.astype(np.float32)).nearest_first(k)

        return Neighbors.stack(self.pool.map(of_block, slices(len(rows), 128)))


class Coordinates(Space):
    """For cosine and correlation, the coordinates are those of `preprocess/metrics.py`."""

    def __init__(
        self, matrix: Matrix, unit: float, pool: Pool, metric: Metric = "euclidean"
    ) -> None:
        super().__init__(matrix, unit, pool)
        self.metric = metric

    def squared_distances(self, rows: Indices | slice) -> Array:
        if self.metric == "manhattan":
            everything = np.arange(self.rows, dtype=np.uint32)
            sums = summed_offsets(self.matrix[rows], self.matrix, everything, squares=False)
            return as_squared(sums.astype(np.float64), self.metric)
        precise, lengths = self._precise
        sums = -2 * precise[rows] @ precise.T
        sums += lengths[rows, None]
        sums += lengths
        return as_squared(np.maximum(sums, 0, out=sums), self.metric)

    @cached_property
    def _precise(self) -> tuple[Array, Array]:
        precise = self.matrix.astype(np.float64)
        precise -= quantile(precise[sample_rows(self.rows, MEDIAN_ROWS)])
        return precise, squared_lengths(precise)

    def among(self, rows: Indices) -> Space:
        return Coordinates(self.matrix[rows], self.unit, self.pool, self.metric)

    def search(self, k: int) -> Search:
        return CellSearch(self.matrix, k, self.pool, self.metric)

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        if self.rows <= MOST_ROWS_WITHOUT_KERNELS:
            return super().neighbors(rows, k)
        return exact_neighbors(self.matrix, rows, k, self.pool, self.metric)


class DistanceMatrix(Space):
    def squared_distances(self, rows: Indices | slice) -> Array:
        return np.square(self.matrix[rows], dtype=np.float64)

    def among(self, rows: Indices) -> Space:
        return DistanceMatrix(self.matrix[np.ix_(rows, rows)], self.unit, self.pool)


class ListedNeighbors(Space):
    """A sparse matrix of the distances to each row's nearest. All other rows are just far away."""

    def __init__(self, graph: Any, pool: Pool) -> None:
        k, entries = usual_degree(graph), graph.tocoo()
        others = entries.row != entries.col
        owners, columns, distances = entries.row[others], entries.col[others], entries.data[others]
        order = np.lexsort((distances, owners))
        places = np.arange(len(order)) - offsets_of(np.bincount(owners))[owners[order]]
        kept, places = order[places < k], places[places < k]
        unit = float(distances.mean()) or 1
        self._far = FAR * float(distances.max()) / unit
        # A row that lists fewer keeps itself in the spare places.
        super().__init__(np.full((graph.shape[0], k), self._far, np.float32), unit, pool)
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

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        if k > self.matrix.shape[1]:
            return super().neighbors(rows, k)
        found = Neighbors(self.indices[rows, :k], np.square(self.matrix[rows, :k]))
        if (short := np.flatnonzero(found.indices[:, -1] == rows)).size:
            found.indices[short], found.distances[short] = super().neighbors(rows[short], k)
        return found


def usual_degree(graph: Any) -> int:
    """How many other rows nine in ten rows of a sparse matrix list."""
    entries = graph.tocoo()
    counts = np.bincount(entries.row[entries.row != entries.col], minlength=graph.shape[0])
    return max(int(quantile(counts, 0.1)), 1)


class FullSearch:
    """Looks at every distance."""

    recall = 1.0

    def __init__(self, space: Space, k: int) -> None:
        self._space, self._k = space, k
        self.order = np.arange(space.rows, dtype=np.uint32)
        self.blocks = slices(space.rows, 128)

    def neighbors(self, block: slice) -> Neighbors:
        found = self._space.neighbors(self.order[block], self._k)
        return found.take(found.indices.argsort(axis=1))
