"""The sparse P, laid out so that attraction can work on 16 rows at a time."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Floats, Indices, Offsets, offsets_of
from tsne_cli.engine.native.kernel import Kernel

# A vector of float32 on the widest processors.
TILE = 16
# Rows are sorted by length within this many, which keeps both padding and cache misses low.
SORTED_ROWS = 256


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
