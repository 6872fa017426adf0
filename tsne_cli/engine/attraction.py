"""The pull of each row's neighbours: Σⱼ p(ij) (yᵢ−yⱼ) / (1+‖yᵢ−yⱼ‖²/α), for 16 rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.engine.arrays import Floats, Indices, Matrix, Offsets, offsets_of
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import fetch, load

TILE = 16
# Rows are sorted by length within this many, which keeps both padding and cache misses low.
SORTED_ROWS = 256
FLAT = np.zeros(TILE, np.float32)


class Tiles(NamedTuple):
    """Rows of P in tiles. A tile holds the first entry of each of its rows, then the second, ...

    Its shorter rows are padded with zero weights, and the last tile with repeats of its last row.
    """

    rows: Indices
    offsets: Offsets
    columns: Indices
    weights: Floats


def tile(first_row: int, offsets: Offsets, columns: Indices, weights: Floats) -> Tiles:
    """From rows in CSR form."""
    lengths = np.diff(offsets)
    order = np.lexsort((lengths, np.arange(len(lengths)) // SORTED_ROWS)).astype(np.uint32)
    order = np.append(order, order[-1].repeat(-len(order) % TILE))
    starts = offsets_of(TILE * lengths[order].reshape(-1, TILE).max(axis=1))
    size = starts[-1]
    tiles = Tiles(order + first_row, starts, np.zeros(size, np.uint32), np.zeros(size, np.float32))
    interleave(order, offsets, columns, weights, *tiles[1:])
    return tiles


@Kernel
def interleave(
    order: Indices,
    offsets: Offsets,
    columns: Indices,
    weights: Floats,
    tile_offsets: Offsets,
    tile_columns: Indices,
    tile_weights: Floats,
) -> None:
    for position in range(len(order)):
        place = tile_offsets[position // TILE] + position % TILE
        for entry in range(offsets[order[position]], offsets[order[position] + 1]):
            tile_columns[place], tile_weights[place] = columns[entry], weights[entry]
            place += TILE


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
