"""The pull of each row's neighbours: Σⱼ p(ij) (yᵢ−yⱼ) / (1+‖yᵢ−yⱼ‖²/α), for 16 rows at a time."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Floats, Indices, Matrix, Offsets
from tsne_cli.engine.affinities.entries import weight_of
from tsne_cli.engine.affinities.tiles import TILE
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import fetch, high_bits, load, prefetch, whole_to_float

# The processor itself fetches ahead only within a page, which is this many entries.
AHEAD = 1024
FLAT = np.zeros(TILE, np.float32)


@Kernel
def attract(
    rows: Indices,
    offsets: Offsets,
    entries: Indices,
    bits: int,
    points: Matrix,
    dof: float,
    forces: Matrix,
    stiffness: Floats,
) -> None:
    """Points in a plane have two columns. Points in space have four, and the last is unused."""
    tiles = rows, offsets, entries, bits
    # Compiled once for each, so that a plane does not pay for the third axis.
    if points.shape[1] > 2:
        _attract(tiles, points, True, dof, forces, stiffness)
    else:
        _attract(tiles, points, False, dof, forces, stiffness)


@helper
def _attract(
    tiles: Any, points: Matrix, in_space: Any, dof: Any, forces: Matrix, stiffness: Floats
) -> None:
    rows, offsets, entries, bits = tiles
    softness, mask = np.float32(1) / dof, (1 << bits) - 1
    unit = weight_of(1 << bits, bits) / np.float32(2 * len(points))
    for number in range(len(offsets) - 1):
        x, y, z = _coordinates(points, in_space, rows, TILE * number, 2**32 - 1)
        force_x = force_y = force_z = total_pull = 0 * x
        for entry in range(offsets[number], offsets[number + 1], TILE):
            prefetch(entries, entry + AHEAD)
            other_x, other_y, other_z = _coordinates(points, in_space, entries, entry, mask)
            dx, dy, dz = x - other_x, y - other_y, z - other_z
            root = whole_to_float(high_bits(load(entries, entry, TILE), bits))
            pull = root * root / (1 + softness * (dx * dx + dy * dy + dz * dz))
            force_x, force_y, force_z = (
                force_x + pull * dx,
                force_y + pull * dy,
                force_z + pull * dz,
            )
            total_pull = total_pull + pull
        force_x, force_y, force_z = unit * force_x, unit * force_y, unit * force_z
        total_pull = unit * total_pull
        for lane in range(TILE):
            row = rows[TILE * number + lane]
            forces[row, 0], forces[row, 1] = force_x[lane], force_y[lane]
            if in_space:
                forces[row, 2] = force_z[lane]
            stiffness[row] = total_pull[lane]


@helper
def _coordinates(points: Matrix, in_space: Any, indices: Indices, start: Any, mask: Any) -> Any:
    if in_space:
        x, y, z, _ = fetch(points, indices, start, mask, TILE, 4)
        return x, y, z
    x, y = fetch(points, indices, start, mask, TILE, 2)
    return x, y, load(FLAT, 0, TILE)
