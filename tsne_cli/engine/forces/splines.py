"""Between points and a grid, through cubic B-splines over the 4 × 4 nodes around each point.

A `frame` holds the grid's lowest x, its lowest y, and its nodes per unit. Rows run along x.
"""

from typing import Any

import numpy as np

from tsne_cli.arrays import Floats, Matrix
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import Lanes, load, store, total

# The four nodes' weights, as coefficients of 1, t, t² and t³.
CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], np.float32) / 6


@Kernel
def spread(points: Matrix, frame: Floats, charges: Matrix) -> None:
    """Add the points' unit charges to the grid."""
    width = charges.shape[1]
    for point in range(len(points)):
        top, down = _locate(points[point, 0], frame[0], frame[2])
        left, across = _locate(points[point, 1], frame[1], frame[2])
        row_weights, weights = _weights(down), _weights(across)
        for row in range(4):
            nodes = (top + row) * width + left
            store(charges, nodes, load(charges, nodes, 4) + row_weights[row] * weights)


@Kernel
def gather(points: Matrix, frame: Floats, field: Matrix, forces: Matrix) -> None:
    """Fill `forces` with −½∇φ."""
    width, scale = field.shape[1], np.float32(-0.5) * frame[2]
    for point in range(len(points)):
        top, down = _locate(points[point, 0], frame[0], frame[2])
        left, across = _locate(points[point, 1], frame[1], frame[2])
        row_weights, row_slopes, weights = _weights(down), _slopes(down), _weights(across)
        values = slopes = 0 * weights
        for row in range(4):
            nodes = load(field, (top + row) * width + left, 4)
            values, slopes = values + row_weights[row] * nodes, slopes + row_slopes[row] * nodes
        forces[point, 0] = scale * total(slopes * weights)
        forces[point, 1] = scale * total(values * _slopes(across))


@Kernel
def bound(points: Matrix, box: Matrix) -> None:
    """Fill `box` with the lowest x and y, then the highest."""
    low_x, low_y = high_x, high_y = points[0, 0], points[0, 1]
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        low_x, low_y, high_x, high_y = min(low_x, x), min(low_y, y), max(high_x, x), max(high_y, y)
    box[0, 0], box[0, 1], box[1, 0], box[1, 1] = low_x, low_y, high_x, high_y


@helper
def _locate(coordinate: Any, start: Any, nodes_per_unit: Any) -> tuple[Any, Any]:
    """The first of the four nodes around a coordinate, and how far past the second it lies."""
    position = (coordinate - start) * nodes_per_unit
    return np.int64(position), position - np.trunc(position)


@helper
def _weights(t: Any) -> Lanes:
    return load(CUBIC, 0, 4) + t * (
        load(CUBIC, 4, 4) + t * (load(CUBIC, 8, 4) + t * load(CUBIC, 12, 4))
    )


@helper
def _slopes(t: Any) -> Lanes:
    return load(CUBIC, 4, 4) + t * (2 * load(CUBIC, 8, 4) + t * (3 * load(CUBIC, 12, 4)))
