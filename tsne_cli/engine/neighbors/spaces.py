"""Where the distances between rows come from: their coordinates, or a matrix of distances."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices
from tsne_cli.engine.neighbors.distances import as_squared, squared_offsets, summed_offsets
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import Search, exact_neighbors, search_rows
from tsne_cli.engine.neighbors.top_k import smallest
from tsne_cli.engine.preprocess.centering import MEDIAN_ROWS
from tsne_cli.matrices import squared_lengths, values_of
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool

MOST_ROWS_WITHOUT_KERNELS = 1_000
# Two or three components are plain to see from this many rows.
PIVOTS = 200
BLOCK_PAIRS = 2**22


class Space(ABC):
    """`unit` is the length, in the data's own terms, of a distance of 1 here."""

    metric: Metric = "precomputed"
    copies: Array | None = None
    """For each row the first that is identical to it, if any rows are repeated."""
    unreduced: Space | None = None
    """The same rows before PCA, if scores are to judge a map by those."""
    excerpt: Array | None = None
    """Some of them, as `excerpt_of` gives, if there was PCA and there will be scores."""

    def __init__(self, matrix: Any, unit: float, pool: Pool) -> None:
        self.matrix, self.unit, self.pool = matrix, unit, pool
        self.rows: int = matrix.shape[0]
        self.most_neighbors = self.rows - 1

    @abstractmethod
    def squared_distances(self, rows: Indices | slice) -> Array:
        """From these rows to all."""

    @abstractmethod
    def between(self, rows: Indices, others: Array) -> Array:
        """The squared distances from each of these rows to its own line of others."""

    def rows_at(self, rows: Indices | slice) -> Any:
        return self.matrix[rows]

    def among(self, rows: Indices) -> Space | None:
        """The space of these rows alone, if the distances between any two are known."""
        return None

    def to_pivots(self) -> Matrix:
        """The distances from every row to a few."""
        return np.asarray(self.matrix[:, sample_rows(self.rows, PIVOTS)])

    def on(self, pool: Pool) -> Space:
        """The same space, for other threads."""
        space = copy(self)
        space.pool, space.unreduced = pool, self.unreduced and self.unreduced.on(pool)
        return space

    def search(self, k: int) -> Search:
        return FullSearch(self, k)

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        """The true k nearest of these rows, nearest first."""

        def of_block(block: slice) -> Neighbors:
            if self.rows > MOST_ROWS_WITHOUT_KERNELS:
                return self.chosen(rows[block], k).nearest_first(k)
            distances = self.squared_distances(rows[block])
            distances[np.arange(len(distances)), rows[block]] = np.inf
            everything = np.broadcast_to(np.arange(self.rows, dtype=np.uint32), distances.shape)
            return Neighbors(everything, distances.astype(np.float32)).nearest_first(k)

        return Neighbors.stack(self.pool.map(of_block, self.blocks_of(len(rows))))

    def chosen(self, rows: Indices, k: int) -> Neighbors:
        """The same, in the order of their numbers."""
        distances = self.squared_distances(rows).astype(np.float32, copy=False)
        return Neighbors(*smallest(distances, rows, np.arange(self.rows, dtype=np.uint32), k))

    def nearest_of(self, rows: Indices, others: Array, k: int) -> Neighbors:
        """For each of these rows, the k truly nearest in its own line of others."""
        return Neighbors(others, self.between(rows, others)).nearest_first(k)

    def blocks_between(self, count: int) -> list[slice]:
        """As many rows as `between` should take at once."""
        return slices(count, max(2**14 // (values_of(self.matrix).size // self.rows + 1), 1))

    def blocks_of(self, count: int) -> list[slice]:
        return slices(count, min(max(BLOCK_PAIRS // self.rows, 8), 128))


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

    def between(self, rows: Indices, others: Array) -> Array:
        return squared_offsets(self.matrix[others] - self.matrix[rows, None], self.metric)

    @cached_property
    def _precise(self) -> tuple[Array, Array]:
        precise = np.array(self.matrix, np.float64)
        precise -= quantile(precise[sample_rows(self.rows, MEDIAN_ROWS)])
        return precise, squared_lengths(precise)

    def among(self, rows: Indices) -> Space:
        return SomeCoordinates(self, rows)

    def search(self, k: int) -> Search:
        return search_rows(self.matrix, k, self.pool, self.metric)

    def neighbors(self, rows: Indices, k: int) -> Neighbors:
        if self.rows <= MOST_ROWS_WITHOUT_KERNELS:
            return super().neighbors(rows, k)
        return exact_neighbors(self.matrix, rows, k, self.pool, self.metric)


class SomeCoordinates(Coordinates):
    """Some rows of another space. A fit reads them there, which spares it a copy of nearly all."""

    def __init__(self, whole: Coordinates, taken: Indices) -> None:
        self._whole, self._taken = whole.matrix, taken
        self.unit, self.pool, self.metric = whole.unit, whole.pool, whole.metric
        self.rows, self.most_neighbors = len(taken), len(taken) - 1

    @cached_property
    def matrix(self) -> Matrix:
        return self.rows_at(slice(None))

    def rows_at(self, rows: Indices | slice) -> Matrix:
        return np.asarray(self._whole[self._taken[rows]])

    def search(self, k: int) -> Search:
        return search_rows(self._whole, k, self.pool, self.metric, self._taken)


class DistanceMatrix(Space):
    def squared_distances(self, rows: Indices | slice) -> Array:
        return np.asarray(np.square(self.matrix[rows], dtype=np.float64))

    def among(self, rows: Indices) -> Space:
        return DistanceMatrix(self.matrix[np.ix_(rows, rows)], self.unit, self.pool)

    def between(self, rows: Indices, others: Array) -> Array:
        return np.asarray(np.square(self.matrix[rows[:, None], others]))


class FullSearch:
    """Looks at every distance."""

    recall = 1.0

    def __init__(self, space: Space, k: int) -> None:
        self._space, self._k = space, k
        self.order = np.arange(space.rows, dtype=np.uint32)
        self.blocks = space.blocks_of(space.rows)

    def neighbors(self, block: slice, tolerance: float = 0) -> Neighbors:
        return self._space.chosen(self.order[block], self._k)
