"""Each column's centre and scale, measured so that a few outliers cannot set them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.errors import SAMPLE_HINT
from tsne_cli.matrices import AnyMatrix, dense, with_values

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


@dataclass(frozen=True)
class Scaling:
    """(x - offset) / scale for each column."""

    offset: Array
    scale: Array
    largest: float
    """The largest magnitude that the fitted data takes after scaling."""

    def apply(self, matrix: AnyMatrix) -> AnyMatrix:
        if not isinstance(matrix, np.ndarray) and not self.offset.any():
            return with_values(matrix, matrix.data / self.scale[matrix.indices])
        matrix = dense(matrix, "Shifting sparse columns", SAMPLE_HINT)
        scaled = np.empty(matrix.shape, np.float32 if self.largest < FLOAT32_REACH else np.float64)
        step = max(1, CELLS_PER_BAND // matrix.shape[1])
        with np.errstate(over="ignore"):
            for start in range(0, len(matrix), step):
                band = (matrix[start : start + step] - self.offset) / self.scale
                scaled[start : start + step] = np.clip(band, -FARTHEST, FARTHEST, out=band)
        return scaled


def fit_scaling(matrix: AnyMatrix, method: Literal["standard", "minmax"]) -> Scaling:
    if isinstance(matrix, np.ndarray):
        return _fit_dense(matrix, method)
    columns = matrix.tocsc()
    step = max(1, 2**22 // matrix.shape[0])
    used = np.flatnonzero(np.diff(columns.indptr))
    scale = np.ones(matrix.shape[1])
    for start in range(0, used.size, step):
        band = used[start : start + step]
        scale[band] = _fit_dense(columns[:, band].toarray(), method).scale
    # Shifting would fill in the zeros, and changes no distance.
    return Scaling(np.zeros_like(scale), scale, FARTHEST)


def _fit_dense(matrix: Array, method: Literal["standard", "minmax"]) -> Scaling:
    offset, scale, reach = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]), 0.0
    for start in range(0, matrix.shape[1], 16):
        columns = np.array(matrix[:, start : start + 16].T, order="C")
        columns.sort(axis=1)
        for index, values in enumerate(columns, start):
            bulk = without_outliers(values.astype(np.float64))
            closed = without_wide_gaps(bulk)
            offset[index] = bulk[0] + (bulk - bulk[0]).mean() * (method == "standard")
            scale[index] = (deviation(closed) if method == "standard" else np.ptp(closed)) or 1
            ends = (abs(float(end) - float(offset[index])) for end in values[[0, -1]])
            reach = max(reach, max(ends) / float(scale[index]))
    return Scaling(offset, scale, reach)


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
