"""The sparse P, laid out so that attraction can work on 16 rows at a time."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Indices, Offsets, aligned_zeros, offsets_of
from tsne_cli.engine.native.kernel import Kernel

# A vector of float32 on the widest processors.
TILE = 16
# Rows are sorted by length within this many, which keeps both padding and cache misses low.
SORTED_ROWS = 256


class CsrBlock(NamedTuple):
    """Consecutive rows of a sparse matrix in CSR form, each with its columns ascending."""

    first_row: int
    offsets: Offsets
    entries: Indices

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.offsets) - 1)


class Tiles(NamedTuple):
    """Rows of P in tiles. A tile holds the first entry of each of its rows, then the second, ...

    Its shorter rows are padded with zero weights, and the last tile with repeats of its last row.
    """

    rows: Indices
    offsets: Offsets
    entries: Indices


def tile(block: CsrBlock) -> Tiles:
    lengths = np.diff(block.offsets)
    ranked = np.argsort(np.arange(len(lengths)) // SORTED_ROWS << 32 | lengths, kind="stable")
    order = np.append(ranked, ranked[-1].repeat(-len(ranked) % TILE)).astype(np.uint32)
    starts = offsets_of(TILE * lengths[order].reshape(-1, TILE).max(axis=1))
    entries = aligned_zeros((starts[-1],), np.uint32)
    interleave(order, block.offsets, block.entries, starts, entries)
    return Tiles(order + np.uint32(block.first_row), starts, entries)


@Kernel
def interleave(
    order: Indices, offsets: Offsets, entries: Indices, tile_offsets: Offsets, tiled: Indices
) -> None:
    for position in range(len(order)):
        place, row = np.uint64(tile_offsets[position // TILE] + position % TILE), order[position]
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            tiled[place] = entries[entry]
            place += np.uint64(TILE)
