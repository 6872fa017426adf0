"""The k nearest of some candidates to each of some rows: one matrix product, then a selection."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Array, Floats, IndexMatrix, Indices, Matrix, slices
from tsne_cli.engine.native import Kernel, helper

FEWEST_LANES = 512
# Candidates are multiplied this many numbers at a time, so that they stay in cache.
PANEL_CELLS = 2**18
# The product's rounding error is about 1e-7 of a row's squared distance from the origin.
ROUNDING_RANGE = 1e-4
FAR = np.float32(3e38)


class Neighbors(NamedTuple):
    """For each row its neighbours, and its squared distances to them."""

    indices: IndexMatrix
    distances: Matrix

    def take(self, places: Array) -> "Neighbors":
        indices, distances = self
        return Neighbors(
            np.take_along_axis(indices, places, 1), np.take_along_axis(distances, places, 1)
        )

    def nearest_first(self, k: int) -> "Neighbors":
        best = self.take(np.argpartition(self.distances, k - 1, axis=1)[:, :k])
        return best.take(best.distances.argsort(axis=1))

    @staticmethod
    def stack(blocks: Iterable["Neighbors"]) -> "Neighbors":
        return Neighbors(*map(np.vstack, zip(*blocks, strict=True)))


def nearest(
    matrix: Matrix, rows: Indices, candidates: Indices, k: int, origin: Floats
) -> Neighbors:
    """Of more than k ascending `candidates`, in that order. No row is its own neighbour."""
    distances = squared_distances(matrix, rows, matrix, candidates, origin)
    found = Neighbors(np.empty((len(rows), k), np.uint32), np.empty((len(rows), k), np.float32))
    lanes = np.empty(min(max(FEWEST_LANES, 4 * k), len(candidates)), np.uint32)
    scratch = np.empty((3, len(candidates)), np.uint32)
    own_places = np.searchsorted(candidates, rows).astype(np.uint32)
    select_nearest(matrix, origin, rows, candidates, own_places, distances, *found, lanes, scratch)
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


@Kernel
def select_nearest(
    matrix: Matrix,
    origin: Floats,
    rows: Indices,
    candidates: Indices,
    own_places: Indices,
    all_distances: Matrix,
    indices: IndexMatrix,
    nearest_distances: Matrix,
    lanes: Indices,
    scratch: IndexMatrix,
) -> None:
    k = indices.shape[1]
    for i in range(len(rows)):
        row, distances, own = rows[i], all_distances[i], own_places[i]
        doubtful_below = ROUNDING_RANGE * _squared_distance(matrix[row], origin)
        for attempt in range(2):
            # By index: among repeated rows, a row's nearest is not always itself.
            if own < len(candidates) and candidates[own] == row:
                distances[own] = FAR
            chosen = _smallest(distances, k, lanes, scratch)
            doubtful = 0
            for slot in range(k):
                distance = max(distances[chosen[slot]], np.float32(0))
                indices[i, slot] = candidates[chosen[slot]]
                nearest_distances[i, slot] = distance
                doubtful += distance < doubtful_below
            if doubtful < 3 or attempt:
                break
            # Several neighbours are lost in rounding, as inside a far island: subtract directly.
            for place in range(len(candidates)):
                distances[place] = _squared_distance(matrix[row], matrix[candidates[place]])


@helper
def _squared_distance(a: Floats, b: Floats) -> Any:
    total = np.float32(0)
    for column in range(len(a)):
        total += (a[column] - b[column]) * (a[column] - b[column])
    return total


@helper
def _smallest(values: Floats, k: int, lanes: Indices, scratch: IndexMatrix) -> Any:
    """The places of the k smallest values, ascending.

    The values are dealt into lanes. The k-th smallest of the lanes' minima bounds the answer
    closely, so only about k lanes are read a second time.
    """
    live_lanes, places, keys = scratch[0], scratch[1], scratch[2]
    for lane in range(len(lanes)):
        lanes[lane] = _key(FAR)
    rounds = -(-len(values) // len(lanes))
    for deal in range(rounds):
        dealt = values[deal * len(lanes) :]
        for lane in range(min(len(lanes), len(dealt))):
            lanes[lane] = min(lanes[lane], _key(dealt[lane]))

    bound = _threshold(lanes, k, k // 8)
    live = found = kept = np.uint64(0)
    for lane in range(len(lanes)):
        live_lanes[live] = lane
        live += np.uint64(lanes[lane] <= bound)
    for deal in range(rounds):
        for slot in range(live):
            place = np.uint64(deal * len(lanes)) + live_lanes[slot]
            if place >= len(values):
                break
            key = _key(values[place])
            places[found], keys[found] = place, key
            found += np.uint64(key <= bound)

    bound = _threshold(keys[:found], k, 0)
    ties_wanted = k - _count_below(keys[:found], bound)
    for slot in range(found):
        places[kept] = places[slot]
        tie = (keys[slot] == bound) & (ties_wanted > 0)
        ties_wanted -= tie
        kept += np.uint64((keys[slot] < bound) | tie)
    return places


@helper
def _key(distance: Any) -> Any:
    """The bits of a float, which order as it does. Rounding's small negatives count as zero."""
    return np.uint32(max(np.float32(distance).view(np.int32), np.int32(0)))


@helper
def _threshold(keys: Indices, k: int, slack: int) -> Any:
    """A bound with k to k + slack keys at or under it, but for ties. Counting vectorises."""
    low, high = keys[0], keys[0]
    for place in range(len(keys)):
        low, high = min(low, keys[place]), max(high, keys[place])
    while low < high:
        halfway = np.uint32((low + high) // 2)
        count = _count_below(keys, np.uint32(halfway + 1))
        if k <= count <= k + slack:
            return halfway
        if count < k:
            low = np.uint32(halfway + 1)
        else:
            high = halfway
    return high


@helper
def _count_below(keys: Indices, bound: Any) -> Any:
    count = np.int32(0)
    for place in range(len(keys)):
        count = np.int32(count + np.int32(keys[place] < bound))
    return count
