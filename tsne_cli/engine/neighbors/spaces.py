"""Where the distances between rows come from: their coordinates, or a matrix of distances."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.distances import as_squared, summed_offsets
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import CellSearch, Search, exact_neighbors
from tsne_cli.engine.preprocess.centering import MEDIAN_ROWS
from tsne_cli.matrices import squared_lengths
from tsne_cli.settings import Metric

MOST_ROWS_WITHOUT_KERNELS = 1_000


class Space(ABC):
    """`unit` is the length, in the data's own terms, of a distance of 1 here."""

    def __init__(self, matrix: Matrix, unit: float, pool: Pool) -> None:
        self.matrix, self.unit, self.pool = matrix, unit, pool
        self.rows = len(matrix)

    @abstractmethod
    def squared_distances(self, rows: Indices | slice) -> Array:
        """From these rows to all, in float64."""

    @abstractmethod
    def among(self, rows: Indices) -> "Space":
        """The space of these rows alone."""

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
