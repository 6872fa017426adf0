"""Each row's k smallest distances, by bisecting on a bound: counting vectorises, unlike a heap."""

from typing import Any

import numpy as np

from tsne_cli.arrays import IndexMatrix, Indices, Matrix
from tsne_cli.engine.native import Kernel, helper

FEWEST_PILES = 512
FAR = np.float32(3e38)


def smallest(
    distances: Matrix, rows: Indices, candidates: Indices, k: int
) -> tuple[IndexMatrix, Matrix]:
    """The chosen candidates, still ascending, and their distances. No row chooses itself."""
    chosen, values = np.empty((len(rows), k), np.uint32), np.empty((len(rows), k), np.float32)
    piles = np.empty(min(max(FEWEST_PILES, 4 * k), len(candidates)), np.uint32)
    scratch = np.empty((3, len(candidates)), np.uint32)
    # By index: among repeated rows, a row's nearest is not always itself.
    places = np.searchsorted(candidates[:-1], rows)
    present = np.flatnonzero(candidates[places] == rows)
    distances[present, places[present]] = FAR
    select(
        distances,
        rows.astype(np.uint32, copy=False),
        candidates,
        chosen,
        values.view(np.uint32),
        piles,
        scratch,
    )
    return chosen, values


@Kernel
def select(
    distances: Matrix,
    rows: Indices,
    candidates: Indices,
    chosen: IndexMatrix,
    chosen_keys: IndexMatrix,
    piles: Indices,
    scratch: IndexMatrix,
) -> None:
    """A row's values are dealt into piles. The k-th smallest of the piles' minima bounds the
    answer closely, so only about k piles are read a second time."""
    k, width = chosen.shape[1], distances.shape[1]
    deals = -(-width // len(piles))
    live_piles, places, keys = scratch[0], scratch[1], scratch[2]
    for row in range(len(chosen)):
        for pile in range(len(piles)):
            piles[pile] = _key(FAR)
        for deal in range(deals):
            dealt = distances[row, deal * len(piles) :]
            for pile in range(min(len(piles), len(dealt))):
                piles[pile] = min(piles[pile], _key(dealt[pile]))

        bound = _bound(piles, k, k // 8)
        live = found = kept = np.uint64(0)
        for pile in range(len(piles)):
            live_piles[live] = pile
            live += np.uint64(piles[pile] <= bound)
        for deal in range(deals):
            for slot in range(live):
                place = np.uint64(deal * len(piles)) + live_piles[slot]
                if place >= np.uint64(width):
                    break
                key = _key(distances[row, place])
                places[found], keys[found] = place, key
                found += np.uint64(key <= bound)

        bound = _bound(keys[:found], k, 0)
        below = _count_below(keys[:found], bound)
        ties_wanted = np.int64(k - below)
        ties_left = np.int64(_count_below(keys[:found], np.uint32(bound + 1)) - below)
        for slot in range(found):
            chosen[row, kept], chosen_keys[row, kept] = candidates[places[slot]], keys[slot]
            tie = False
            if keys[slot] == bound:
                # A fair draw, or all rows would take the first ties and make hubs of them.
                tie = draw(rows[row], candidates[places[slot]], ties_left) < ties_wanted
                ties_left, ties_wanted = ties_left - 1, ties_wanted - tie
            kept += np.uint64((keys[slot] < bound) | tie)
            if kept == np.uint64(k):
                break


@helper
def _key(distance: Any) -> Any:
    """The bits of a float, which order as it does. Rounding's small negatives count as zero."""
    return np.uint32(max(np.float32(distance).view(np.int32), np.int32(0)))


@helper
def draw(row: Any, other: Any, count: Any) -> Any:
    """A number below `count` that depends on the two rows alone, by splitmix64's mixing."""
    bits = (np.uint64(row) << np.uint64(32) | np.uint64(other)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))


@helper
def _bound(keys: Indices, k: int, slack: int) -> Any:
    """A bound with k to k + slack keys at or under it, but for ties."""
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
