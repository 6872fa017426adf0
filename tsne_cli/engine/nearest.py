"""The k nearest of some candidates to each of some rows: one matrix product, then a selection."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Array, Floats, IndexMatrix, Indices, Matrix, slices
from tsne_cli.engine.direct import summed_offsets
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.selection import smallest
from tsne_cli.settings import Metric

# Candidates are multiplied this many numbers at a time, so that they stay in cache.
PANEL_CELLS = 2**18
# The product's rounding error is about 1e-7 of a row's squared distance from the origin.
ROUNDING_RANGE = 1e-4
LARGEST_ROOT = 1e18


class Neighbors(NamedTuple):
    """For each row its neighbours, and its squared distances to them."""

    indices: IndexMatrix
    distances: Matrix

    def take(self, places: Array) -> "Neighbors":
        indices, distances = self
        return Neighbors(
            np.take_along_axis(indices, places, 1), np.take_along_axis(distances, places, 1)
        )

    def nearest(self, k: int) -> "Neighbors":
        return self.take(np.argpartition(self.distances, k - 1, axis=1)[:, :k])

    def nearest_first(self, k: int) -> "Neighbors":
        best = self.nearest(k)
        return best.take(best.distances.argsort(axis=1))

    @staticmethod
    def empty(rows: int, k: int) -> "Neighbors":
        return Neighbors(np.empty((rows, k), np.uint32), np.empty((rows, k), np.float32))

    @staticmethod
    def stack(blocks: Iterable["Neighbors"]) -> "Neighbors":
        return Neighbors(*map(np.vstack, zip(*blocks, strict=True)))


def as_squared(sums: Array, metric: Metric) -> Array:
    """A metric's squared distances, from the sums over the offsets between its coordinates."""
    return sums if metric == "euclidean" else np.square(np.minimum(sums, LARGEST_ROOT))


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
    # Several neighbours are lost in rounding, as happens inside a far island.
    if lost.any() and len(doubtful := np.flatnonzero(lost.sum(axis=1) >= 3)):
        rows = rows[doubtful]
        again = nearest_directly(matrix[rows], rows, matrix, candidates, k, "euclidean")
        found.indices[doubtful], found.distances[doubtful] = again
    return found


def squared_distances(
    matrix: Matrix, rows: Indices, others: Matrix, other_rows: Indices, origin: Floats
) -> Matrix:
    """‖a‖² − 2a·b + ‖b‖² as one product. An origin near the rows keeps float32 precise enough."""
    width = matrix.shape[1] + 2
    left = np.empty((len(rows), width), np.float32)
    extend_rows(matrix, rows, origin, left)
    left[:, :-2] *= -2
    left[:, -2:] = left[:, :-3:-1]
    distances = np.empty((len(rows), len(other_rows)), np.float32)
    panels = slices(len(other_rows), max(PANEL_CELLS // width, 256))
    right = np.empty((panels[0].stop, width), np.float32)
    for panel in panels:
        extend_rows(others, other_rows[panel], origin, right)
        np.matmul(left, right[: panel.stop - panel.start].T, out=distances[:, panel])
    return distances


@Kernel
def extend_rows(matrix: Matrix, rows: Indices, origin: Floats, extended: Matrix) -> None:
    """Each row less the origin, followed by its squared length and a 1."""
    width = len(origin)
    for place in range(len(rows)):
        row = rows[place]
        squared_length = np.float32(0)
        for column in range(width):
            offset = matrix[row, column] - origin[column]
            extended[place, column] = offset
            squared_length += offset * offset
        extended[place, width] = squared_length
        extended[place, width + 1] = 1
