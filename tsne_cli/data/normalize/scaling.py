"""Each column's centre and scale, measured so that a few outliers cannot set them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from tsne_cli.arrays import Array, slices
from tsne_cli.errors import SAMPLE_HINT
from tsne_cli.matrices import AnyMatrix, dense, with_values
from tsne_cli.threads import ONE_THREAD, Pool

# A column's usual range is its central 90%.
TAIL = 0.05
# A normal column's fences stand 18 standard deviations from its mean.
FENCE_SPANS = 5
# Fewer cells than this show their range poorly, so the fences move out.
ENOUGH_CELLS = 50
# An outlier is this many times as far out as the value before it. A heavy tail grows more gently.
LEAP = 3
# Gaps this many times all the others together part groups, not values on one scale.
WIDE_GAP = 50
MOST_GROUPS = 100
# float32 resolves a thousandth of a unit out to here.
FLOAT32_REACH = 1e4
FARTHEST = 1e15
CELLS_PER_BAND = 2**18
# On shorter columns, threads would only queue for the interpreter.
FEWEST_SHARED_ROWS = 20_000


@dataclass(frozen=True)
class Scaling:
    """(x - offset) / scale for each column."""

    offset: Array
    scale: Array
    largest: float
    """The largest magnitude that the fitted data takes after scaling."""

    def apply(self, matrix: AnyMatrix, pool: Pool) -> AnyMatrix:
        if not isinstance(matrix, np.ndarray) and not self.offset.any():
            return with_values(matrix, matrix.data / self.scale[matrix.indices])
        matrix = dense(matrix, "Shifting sparse columns", SAMPLE_HINT)
        scaled = np.empty(matrix.shape, np.float32 if self.largest < FLOAT32_REACH else np.float64)

        @np.errstate(over="ignore")
        def scale(band: slice) -> None:
            np.clip(
                (matrix[band] - self.offset) / self.scale, -FARTHEST, FARTHEST, out=scaled[band]
            )

        pool.map(scale, slices(len(matrix), max(1, CELLS_PER_BAND // matrix.shape[1])))
        return scaled


def fit_scaling(matrix: AnyMatrix, method: Literal["standard", "minmax"], pool: Pool) -> Scaling:
    if isinstance(matrix, np.ndarray):
        return _fit_dense(matrix, method, pool)
    columns = matrix.tocsc()
    step = max(1, 2**22 // matrix.shape[0])
    used = np.flatnonzero(np.diff(columns.indptr))
    scale = np.ones(matrix.shape[1])
    for start in range(0, used.size, step):
        band = used[start : start + step]
        scale[band] = _fit_dense(columns[:, band].toarray(), method, pool).scale
    # Shifting would fill in the zeros, and changes no distance.
    return Scaling(np.zeros_like(scale), scale, FARTHEST)


def _fit_dense(matrix: Array, method: Literal["standard", "minmax"], pool: Pool) -> Scaling:
    # A cell near the largest float may overflow a fence or a range, which then lies at infinity.
    @np.errstate(over="ignore")
    def fit_column(values: Array) -> tuple[float, float, float]:
        values.sort()
        bulk = without_outliers(values.astype(np.float64))
        closed = without_wide_gaps(bulk)
        offset = float(bulk[0] + (bulk - bulk[0]).mean() * (method == "standard"))
        scale = float(deviation(closed) if method == "standard" else np.ptp(closed)) or 1
        return offset, scale, max(abs(float(end) - offset) for end in values[[0, -1]]) / scale

    pool, fitted = pool if len(matrix) >= FEWEST_SHARED_ROWS else ONE_THREAD, []
    for band in slices(matrix.shape[1], 16):
        columns = np.empty((band.stop - band.start, len(matrix)), matrix.dtype)
        pool.map(partial(_transpose, matrix[:, band], columns), slices(len(matrix), 2**14))
        fitted += pool.map(fit_column, columns)
    offsets, scales, reaches = np.array(fitted, np.float64).T.copy()
    return Scaling(offsets, scales, float(reaches.max()))


def _transpose(matrix: Array, columns: Array, rows: slice) -> None:
    columns[:, rows] = matrix[rows].T


def without_outliers(ordered: Array) -> Array:
    """A sorted column less the cells that lie far beyond the range of the rest."""
    # In a rare flag or a dark pixel, the few other values say how far is far.
    middle = ordered[len(ordered) // 2]
    others = ordered[ordered != middle]
    if len(others) < 3:
        return ordered
    skipped = max(1, int(TAIL * len(others)))
    low, high = min(others[skipped], middle), max(others[-1 - skipped], middle)
    reach = FENCE_SPANS * (high - low) * max(1, ENOUGH_CELLS / len(others)) ** 2
    below = _inlier_count(middle - ordered[ordered < middle][::-1], middle - low + reach)
    above = _inlier_count(ordered[ordered > middle] - middle, high - middle + reach)
    first, last = np.searchsorted(ordered, middle), np.searchsorted(ordered, middle, "right")
    return ordered[first - below : last + above]


def _inlier_count(distances: Array, fence: float) -> int:
    """How many rising distances come before a leap past the fence. A heavy tail makes no leap."""
    leaps = (distances > fence) & (distances > LEAP * np.concatenate([[0], distances[:-1]]))
    return int(leaps.argmax()) if leaps.any() else len(distances)


def without_wide_gaps(ordered: Array) -> Array:
    """A sorted column with its far-apart groups laid over each other, so they set its scale."""
    gaps = np.diff(ordered)
    span = ordered[-1] - ordered[0]
    if not span or gaps.max() < span / MOST_GROUPS * 0.9:
        return ordered
    ascending = np.sort(gaps[gaps > 0])
    smaller = np.cumsum(ascending)[:-1]
    # Wide gaps are the few that each dwarf all the ordinary ones put together.
    is_cut = ascending[1:] > WIDE_GAP * smaller
    is_cut[: max(len(ascending) // 2, len(ascending) - MOST_GROUPS, 4)] = False
    if not is_cut.any():
        return ordered
    groups = np.split(ordered, np.flatnonzero(gaps >= ascending[1:][is_cut][0]) + 1)
    return np.concatenate([group - group.mean() for group in groups])


def deviation(values: Array) -> float:
    """The standard deviation, without squaring anything huge or tiny."""
    span = float(np.ptp(values))
    return span * float(((values - values[0]) / span).std()) if span else 0
