"""Distances between rows, by a matrix product or by subtracting coordinates.

The product is faster. Subtracting suits the Manhattan metric, loses nothing far from the origin,
and gives a pair of rows the same bits whatever other rows are measured with it.
"""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Floats, Indices, Matrix, slices
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import Lanes, load, store
from tsne_cli.engine.preprocess.narrow import for_kernel
from tsne_cli.settings import Metric

PANEL = 64
# Candidates are multiplied this many numbers at a time, so that they stay in cache.
PANEL_VALUES = 2**18
# Its square still fits in float32.
LARGEST_ROOT = 1e18


def summed_offsets(rows: Matrix, matrix: Matrix, candidates: Indices, squares: bool) -> Matrix:
    """From each row to each candidate, the sum of the offsets' squares, or else of their sizes."""
    sums = np.empty((len(rows), len(candidates)), np.float32)
    panel = np.zeros((matrix.shape[1], PANEL), np.float32)
    add_up_offsets(
        np.ascontiguousarray(rows), *for_kernel(matrix, candidates), squares, panel, sums
    )
    return sums


@Kernel.on_demand
def add_up_offsets(
    rows: Matrix, matrix: Matrix, candidates: Indices, squares: int, panel: Matrix, sums: Matrix
) -> None:
    for first in range(0, len(candidates), PANEL):
        count = min(PANEL, len(candidates) - first)
        fill_panel(matrix, candidates, first, count, panel)
        for row in range(len(rows)):
            totals = offsets_to_panel(rows, row, panel, squares)
            if count == PANEL:
                store(sums, row * len(candidates) + first, totals)
            else:
                for lane in range(count):
                    sums[row, first + lane] = totals[lane]


@helper
def fill_panel(matrix: Matrix, candidates: Indices, first: Any, count: Any, panel: Matrix) -> None:
    """A column for each of some candidates."""
    for lane in range(count):
        for column in range(len(panel)):
            panel[column, lane] = matrix[candidates[first + lane], column]


@helper
def offsets_to_panel(rows: Matrix, row: Any, panel: Matrix, squares: Any) -> Lanes:
    totals = 0 * load(panel, 0, PANEL)
    for column in range(len(panel)):
        offsets = load(panel, column * PANEL, PANEL) - rows[row, column]
        totals = totals + (offsets * offsets if squares else abs(offsets))
    return totals


def as_squared(sums: Array, metric: Metric) -> Array:
    """A metric's squared distances, from the sums over the offsets between its coordinates."""
    return sums if metric == "euclidean" else np.square(np.minimum(sums, LARGEST_ROOT))


def squared_distances(
    matrix: Matrix, rows: Indices, others: Matrix, other_rows: Indices, origin: Floats
) -> Matrix:
    """‖a‖² − 2a·b + ‖b‖² as one product. An origin near the rows keeps float32 precise enough."""
    width = matrix.shape[1] + 2
    left = np.empty((len(rows), width), np.float32)
    extend_rows(*for_kernel(matrix, rows), origin, left)
    left[:, :-2] *= -2
    left[:, -2:] = left[:, :-3:-1]
    distances = np.empty((len(rows), len(other_rows)), np.float32)
    panels = slices(len(other_rows), max(PANEL_VALUES // width, 256))
    right = np.empty((panels[0].stop, width), np.float32)
    for panel in panels:
        extend_rows(*for_kernel(others, other_rows[panel]), origin, right)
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


def squared_offsets(offsets: Array, metric: Metric) -> Array:
    """A metric's squared distances, from the offsets along the last axis."""
    sums = np.abs(offsets).sum(axis=-1) if metric == "manhattan" else np.vecdot(offsets, offsets)
    return as_squared(sums, metric)
