"""The pull of each row's neighbours: Σⱼ p(ij) (yᵢ−yⱼ) / (1+‖yᵢ−yⱼ‖²/α), for 16 rows at a time."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Floats, Indices, Matrix, Offsets
from tsne_cli.engine.affinities.tiles import TILE
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import fetch, load

FLAT = np.zeros(TILE, np.float32)


@Kernel
def attract(
    rows: Indices,
    offsets: Offsets,
    columns: Indices,
    weights: Floats,
    points: Matrix,
    dof: float,
    forces: Matrix,
    stiffness: Floats,
) -> None:
    """Points in a plane have two columns. Points in space have four, and the last is unused."""
    softness = np.float32(1) / dof
    for number in range(len(offsets) - 1):
        x, y, z = _coordinates(points, rows, TILE * number)
        force_x = force_y = force_z = total_pull = 0 * x
        for entry in range(offsets[number], offsets[number + 1], TILE):
            other_x, other_y, other_z = _coordinates(points, columns, entry)
            dx, dy, dz = x - other_x, y - other_y, z - other_z
            pull = load(weights, entry, TILE) / (1 + softness * (dx * dx + dy * dy + dz * dz))
            force_x, force_y, force_z = (
                force_x + pull * dx,
                force_y + pull * dy,
                force_z + pull * dz,
            )
            total_pull = total_pull + pull
        for lane in range(TILE):
            row = rows[TILE * number + lane]
            forces[row, 0], forces[row, 1] = force_x[lane], force_y[lane]
            if points.shape[1] > 2:
                forces[row, 2] = force_z[lane]
            stiffness[row] = total_pull[lane]


@helper
def _coordinates(points: Matrix, indices: Indices, start: Any) -> Any:
    if points.shape[1] > 2:
        x, y, z, _ = fetch(points, indices, start, TILE, 4)
        return x, y, z
    x, y = fetch(points, indices, start, TILE, 2)
    return x, y, load(FLAT, 0, TILE)
