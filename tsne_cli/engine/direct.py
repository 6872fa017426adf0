"""Distances by subtracting coordinates: slower than a matrix product, but free of its faults.

They suit the Manhattan metric, lose nothing far from the origin, and give a pair of rows the same
bits whatever other rows are measured with it.
"""

import numpy as np

from tsne_cli.engine.arrays import Indices, Matrix
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.native.lanes import load, store

PANEL = 64


def summed_offsets(rows: Matrix, matrix: Matrix, candidates: Indices, squares: bool) -> Matrix:
    """From each row to each candidate, the sum of the offsets' squares, or else of their sizes."""
    sums = np.empty((len(rows), len(candidates)), np.float32)
    panel = np.zeros((matrix.shape[1], PANEL), np.float32)
    add_up_offsets(np.ascontiguousarray(rows), matrix, candidates, squares, panel, sums)
    return sums


@Kernel.on_demand
def add_up_offsets(
    rows: Matrix, matrix: Matrix, candidates: Indices, squares: int, panel: Matrix, sums: Matrix
) -> None:
    for first in range(0, len(candidates), PANEL):
        count = min(PANEL, len(candidates) - first)
        for lane in range(count):
            for column in range(len(panel)):
                panel[column, lane] = matrix[candidates[first + lane], column]
        for row in range(len(rows)):
            totals = 0 * load(panel, 0, PANEL)
            for column in range(len(panel)):
                offsets = load(panel, column * PANEL, PANEL) - rows[row, column]
                totals = totals + (offsets * offsets if squares else abs(offsets))
            if count == PANEL:
                store(sums, row * len(candidates) + first, totals)
            else:
                for lane in range(count):
                    sums[row, first + lane] = totals[lane]
