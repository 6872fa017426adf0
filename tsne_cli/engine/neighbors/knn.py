"""The k nearest of some candidates to each of some rows: one matrix product, then a selection."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Floats, IndexMatrix, Indices, Matrix
from tsne_cli.engine.neighbors.distances import as_squared, squared_distances, summed_offsets
from tsne_cli.engine.neighbors.top_k import smallest
from tsne_cli.settings import Metric

# The product's rounding error is about 1e-7 of a row's squared distance from the origin.
ROUNDING_RANGE = 1e-4
# One or two such neighbours are copies of the row. More may hide the true order.
FEWEST_LOST = 3


class Neighbors(NamedTuple):
    """For each row its neighbours, and its squared distances to them."""

    indices: IndexMatrix
    distances: Matrix

    def take(self, places: Array) -> Neighbors:
        indices, distances = self
        return Neighbors(
            np.take_along_axis(indices, places, 1), np.take_along_axis(distances, places, 1)
        )

    def at(self, rows: Any) -> Neighbors:
        return Neighbors(self.indices[rows], self.distances[rows])

    def put(self, rows: Any, others: Neighbors) -> None:
        self.indices[rows], self.distances[rows] = others

    def nearest(self, k: int) -> Neighbors:
        return self.take(np.argpartition(self.distances, k - 1, axis=1)[:, :k])

    def narrowed(self, k: int) -> Neighbors:
        """To the k nearest, in the order that they have, and with ties drawn as in a search."""
        if k >= (width := self.indices.shape[1]):
            return self
        absent, places = np.full(len(self.indices), width), np.arange(width, dtype=np.uint32)
        return self.take(smallest(self.distances, absent, places, k)[0])

    def nearest_first(self, k: int) -> Neighbors:
        best = self.nearest(k)
        return best.take(best.distances.argsort(axis=1))

    @staticmethod
    def empty(rows: int, k: int) -> Neighbors:
        return Neighbors(np.empty((rows, k), np.uint32), np.empty((rows, k), np.float32))

    @staticmethod
    def side_by_side(parts: Iterable[Neighbors]) -> Neighbors:
        return Neighbors(*map(np.hstack, zip(*parts, strict=True)))

    @staticmethod
    def stack(blocks: Iterable[Neighbors]) -> Neighbors:
        return Neighbors(*map(np.vstack, zip(*blocks, strict=True)))


def nearest(
    matrix: Matrix, rows: Indices, candidates: Indices, k: int, origin: Floats, metric: Metric
) -> Neighbors:
    """Of more than k ascending `candidates`, in that order. No row is its own neighbour."""
    if metric == "manhattan":
        indices, sums = nearest_directly(matrix[rows], rows, matrix, candidates, k, metric)
    else:
        indices, sums = _nearest_by_product(matrix, rows, candidates, k, origin)
    return Neighbors(indices, as_squared(sums, metric))


def nearest_directly(
    rows: Matrix, numbers: Indices, matrix: Matrix, candidates: Indices, k: int, metric: Metric
) -> tuple[IndexMatrix, Matrix]:
    """The nearest candidates other than the rows' own `numbers`, and the sums of their offsets."""
    sums = summed_offsets(rows, matrix, candidates, squares=metric != "manhattan")
    return smallest(sums, numbers, candidates, k)


def _nearest_by_product(
    matrix: Matrix, rows: Indices, candidates: Indices, k: int, origin: Floats
) -> Neighbors:
    distances = squared_distances(matrix, rows, matrix, candidates, origin)
    found = Neighbors(*smallest(distances, rows, candidates, k))
    offsets = matrix[rows] - origin
    lost = found.distances < ROUNDING_RANGE * np.vecdot(offsets, offsets)[:, None]
    # Several neighbours are lost in rounding, as happens inside a tight group far from the origin.
    if lost.any() and len(doubtful := np.flatnonzero(lost.sum(axis=1) >= FEWEST_LOST)):
        rows = rows[doubtful]
        again = nearest_directly(matrix[rows], rows, matrix, candidates, k, "euclidean")
        found.put(doubtful, Neighbors(*again))
    return found
