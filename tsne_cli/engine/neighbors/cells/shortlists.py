"""Each query's nearest so far. Whatever is under its bound is added, and a full list is trimmed."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Floats, IndexMatrix, Indices, Matrix, Offsets
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import count_below, largest, load, store, store_below, total
from tsne_cli.engine.neighbors.cells.codes import ERROR_PER_REACH, LANES, TILE, last_offsets
from tsne_cli.engine.neighbors.cells.kmeans import LARGEST_CELL
from tsne_cli.engine.neighbors.top_k import FAR

# A list is full at twice the length that it is trimmed to, and this many more.
SPARE = 64
NOTHING = np.full(LANES, FAR)


class Shortlists(NamedTuple):
    """A line for each query, in the order that its candidates came."""

    estimates: Matrix
    places: IndexMatrix
    counts: Offsets
    bounds: Floats

    @staticmethod
    def empty(queries: int, k: int) -> Shortlists:
        shape = queries, 2 * (k + 1) + SPARE + LARGEST_CELL + TILE
        lines = np.empty(shape, np.float32), np.empty(shape, np.uint32)
        return Shortlists(*lines, np.zeros(queries, np.int64), np.full(queries, FAR / 2))


@helper
def make_room(lists: Any, query: Any) -> None:
    """For a whole cell. One more than k stay, as one may be the query itself."""
    full = lists[0].shape[1] - LARGEST_CELL - TILE
    if lists[2][query] > full:
        wanted = (full - SPARE) // 2
        _trim(lists, query, wanted, (wanted + SPARE) // 8)


@helper
def offer(lists: Any, end: Any, bound: Any, estimates: Any, places: Any) -> Any:
    """Add those under the bound at a list's end, counted along all lists. Returns the new end."""
    store_below(lists[0], end, estimates, estimates, bound)
    store_below(lists[1], end, places, estimates, bound)
    return end + count_below(estimates, bound)


@helper
def _trim(lists: Any, query: Any, k: Any, slack: Any) -> None:
    """Keep from k to k + slack, by bisecting on the bound. Of a tie, the first are kept."""
    estimates, places, counts, bounds = lists
    start = query * estimates.shape[1]
    stop = start + counts[query]
    store(estimates, stop, load(NOTHING, 0, LANES))
    lowest = 0 - load(estimates, start, LANES)
    for at in range(start, stop, LANES):
        lowest = max(lowest, 0 - load(estimates, at, LANES))
    # The bits of a positive float order as it does, and halving those is quick at any scale.
    low = np.int64(np.float32(abs(largest(lowest))).view(np.int32))
    high, under_low, count = np.int64(np.float32(bounds[query]).view(np.int32)), 0, counts[query]
    while count > k + slack and high - low > 1:
        halfway, under = (low + high) // 2, 0
        for at in range(start, stop, LANES):
            under += count_below(load(estimates, at, LANES), np.int32(halfway).view(np.float32))
        low, under_low = (halfway, under) if under < k else (low, under_low)
        high, count = (high, count) if under < k else (halfway, under)
    if count > k + slack:
        tie, spare = np.int32(low).view(np.float32), k - under_low
        for slot in range(counts[query]):
            if estimates[query, slot] == tie:
                estimates[query, slot], spare = (tie if spare > 0 else FAR), spare - 1
    end, bounds[query] = start, np.int32(high).view(np.float32)
    bound = bounds[query]
    for at in range(start, stop, LANES):
        end = offer(lists, end, bound, load(estimates, at, LANES), load(places, at, LANES))
    counts[query] = end - start


@Kernel.for_cells
def choose(
    estimates: Matrix,
    places: IndexMatrix,
    counts: Offsets,
    bounds: Floats,
    own_places: Indices,
    chosen: IndexMatrix,
) -> None:
    """Leave the k nearest on each list, and copy them out. No query chooses itself."""
    lists, k = (estimates, places, counts, bounds), chosen.shape[1]
    for query in range(len(chosen)):
        if counts[query] > k:
            own = own_places[query]
            for slot in range(counts[query]):
                is_own = places[query, slot] == own
                estimates[query, slot] = FAR if is_own else estimates[query, slot]
            _trim(lists, query, k, 0)
        else:
            counts[query] = 0
        for slot in range(k):
            chosen[query, slot] = places[query, slot] if counts[query] else 0


@Kernel.for_cells
def measure(
    queries: Matrix,
    matrix: Matrix,
    order: Indices,
    reaches: Floats,
    chosen: IndexMatrix,
    estimates: Matrix,
    squares: int,
    tolerance: float,
    sums: Matrix,
    errors: Floats,
) -> None:
    """Take the true sum wherever an estimate could be off by `tolerance` of the query's largest.

    Its error is that of the worst of those, as a share of the largest sum.
    """
    for query in range(len(chosen)):
        largest_sum, worst = np.float32(1e-24), np.float32(0)
        for slot in range(chosen.shape[1]):
            sums[query, slot] = estimates[query, slot]
            largest_sum = max(largest_sum, estimates[query, slot])
        safe = safe_reach(tolerance, largest_sum)
        for slot in range(chosen.shape[1]):
            place = chosen[query, slot]
            if reaches[place] >= safe:
                sums[query, slot] = true = _sum(
                    queries, query, matrix, np.int64(order[place]), squares
                )
                worst, largest_sum = (
                    max(worst, abs(true - estimates[query, slot])),
                    max(largest_sum, true),
                )
        errors[query] = worst / largest_sum


@helper
def safe_reach(tolerance: Any, largest_sum: Any) -> Any:
    """The estimate for a row that is nearer than this to its cell's centre is good enough."""
    return tolerance * largest_sum / ERROR_PER_REACH


@helper
def _sum(queries: Matrix, query: Any, matrix: Matrix, row: Any, squares: Any) -> Any:
    width, some = matrix.shape[1], last_offsets(queries, query, matrix, row)
    totals = some * some if squares else abs(some)
    for column in range(0, width - LANES + 1, LANES):
        some = load(queries, query * width + column, LANES) - load(
            matrix, row * width + column, LANES
        )
        totals = totals + (some * some if squares else abs(some))
    return total(totals)
