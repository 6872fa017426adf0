"""The pull of each row's neighbours: Σⱼ p(ij) (yᵢ−yⱼ) / (1+‖yᵢ−yⱼ‖²)."""

from typing import Any

import numpy as np

from tsne_cli.engine.arrays import Floats, Indices, Matrix, Offsets, PackedPoints
from tsne_cli.engine.native import Kernel, helper


@Kernel
def attract(
    first_row: int,
    offsets: Offsets,
    columns: Indices,
    weights: Floats,
    points: PackedPoints,
    forces: Matrix,
    stiffness: Floats,
) -> None:
    for row in range(len(offsets) - 1):
        x, y = _unpack(points[first_row + row])
        force_x = force_y = total_pull = np.float32(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            other_x, other_y = _unpack(points[columns[entry]])
            dx, dy = x - other_x, y - other_y
            pull = weights[entry] / (np.float32(1) + dx * dx + dy * dy)
            total_pull += pull
            force_x += pull * dx
            force_y += pull * dy
        forces[first_row + row, 0], forces[first_row + row, 1] = force_x, force_y
        stiffness[first_row + row] = total_pull


@helper
def _unpack(point: Any) -> tuple[Any, Any]:
    return np.uint32(point).view(np.float32), np.uint32(point >> np.uint64(32)).view(np.float32)
