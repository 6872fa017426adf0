"""Rows as one byte for each column, which a processor multiplies four times as fast as float32.

A row's code is its offset from its cell's centre, so a code is as fine as its cell is small. With
u and r the offsets of a query and a row, their squared distance is ‖u‖² + ‖r‖² − 2u·r.
"""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import (
    Floats,
    IndexMatrix,
    Indices,
    Matrix,
    Offsets,
    aligned_zeros,
    offsets_of,
    slices,
)
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import largest, load, load_first, store, store_bytes, total
from tsne_cli.engine.neighbors.cells.kmeans import Cells
from tsne_cli.engine.neighbors.top_k import FAR
from tsne_cli.engine.preprocess.narrow import for_kernel
from tsne_cli.threads import Pool

# A vector of float32 on the widest processors. The rows of a tile fill two.
LANES, TILE = 16, 32
# A row's bytes run from −127 to 127. A query's run from 1 to 127, and 64 stands for 0.
ROW_LEVELS, QUERY_LEVELS = 127, 63
# Squared lengths count for this much, which takes the rounding error off each estimate. So rounding
# may bring a wrong row in, which its true distance then shows, but seldom keeps a right one out.
SHORTENED = np.float32(0.99)
# So a near row's estimate errs by up to this share of its squared distance from its cell's centre.
ERROR_PER_REACH = np.float32(0.03)
# A tile's lines in `terms`.
SQUARED_LENGTH, SCALE, EXCESS = range(3)
ENCODED_CELLS = 64


class Codes(NamedTuple):
    """Cell c fills the tiles from `first_tiles[c]` on. A word holds four columns of one row."""

    centres: Matrix
    first_tiles: Offsets
    words: IndexMatrix
    """For each tile, the first word of each of its rows, then the second, ..."""
    terms: Matrix
    """For each tile, what turns its rows' products into distances."""


def encode(matrix: Matrix, cells: Cells, pool: Pool) -> Codes:
    first_tiles, width = offsets_of(-(-np.diff(cells.edges) // TILE)), matrix.shape[1]
    codes = Codes(
        np.zeros((len(first_tiles) - 1, width), np.float32),
        first_tiles,
        aligned_zeros((first_tiles[-1], TILE * -(-width // 4)), np.uint32),
        aligned_zeros((first_tiles[-1], 3 * TILE), np.float32),
    )

    def of_some(some: slice) -> None:
        edges = cells.edges[some.start : some.stop + 1]
        rows = *for_kernel(matrix, cells.order[edges[0] : edges[-1]]), edges - edges[0]
        own = codes._replace(centres=codes.centres[some], first_tiles=first_tiles[some.start :])
        encode_cells.bind(*rows, *own)(*scratch_for(matrix, 1))

    pool.map(of_some, slices(len(codes.centres), ENCODED_CELLS))
    return codes


def scratch_for(matrix: Matrix, rows: int) -> tuple[Floats, IndexMatrix]:
    """Room for `quantize` to work in, and for the codes of this many rows."""
    width = LANES * (matrix.shape[1] // LANES + 1)
    return aligned_zeros((width,), np.float32), aligned_zeros((rows, width // 4), np.uint32)


@Kernel.for_cells
def encode_cells(
    matrix: Matrix,
    order: Indices,
    edges: Offsets,
    centres: Matrix,
    first_tiles: Offsets,
    words: IndexMatrix,
    terms: Matrix,
    offsets: Floats,
    code: IndexMatrix,
) -> None:
    for cell in range(len(centres)):
        size = edges[cell + 1] - edges[cell]
        for place in range(edges[cell], edges[cell + 1]):
            row = order[place]
            for column in range(matrix.shape[1]):
                centres[cell, column] += matrix[row, column] * (np.float32(1) / np.float32(size))
        for slot in range(TILE * (first_tiles[cell + 1] - first_tiles[cell])):
            tile, lane = np.uint64(first_tiles[cell] + slot // TILE), slot % TILE
            terms[tile, TILE * SQUARED_LENGTH + lane] = FAR
            if slot < size:
                row = order[edges[cell] + slot]
                length, scale = quantize(matrix, row, centres, cell, ROW_LEVELS, offsets, code, 0)
                excess = 0
                for word in range(words.shape[1] // TILE):
                    four = code[0, word]
                    words[tile, TILE * word + lane] = four ^ 0x80808080
                    pairs = (four & 0xFF00FF) + (four >> 8 & 0xFF00FF)
                    excess += (pairs & 0xFFFF) + (pairs >> 16) - 4 * (ROW_LEVELS + 1)
                terms[tile, TILE * SQUARED_LENGTH + lane] = length
                terms[tile, TILE * SCALE + lane] = 2 * scale
                terms[tile, TILE * EXCESS + lane] = (QUERY_LEVELS + 1) * excess


@helper
def quantize(
    matrix: Matrix,
    row: Any,
    centres: Matrix,
    cell: Any,
    levels: Any,
    offsets: Floats,
    codes: IndexMatrix,
    line: Any,
) -> tuple[Any, Any]:
    """Write a row's offset from a centre, as bytes in which `levels` + 1 stands for 0.

    Returns its squared length, shortened, and the size of one level.
    """
    width = matrix.shape[1]
    whole = width // LANES * LANES
    last = last_offsets(matrix, row, centres, cell)
    squares, sizes = last * last, abs(last)
    store(offsets, whole, last)
    for column in range(0, whole, LANES):
        some = load(matrix, row * width + column, LANES) - load(
            centres, cell * width + column, LANES
        )
        squares, sizes = squares + some * some, max(sizes, abs(some))
        store(offsets, column, some)
    scale = max(largest(sizes), np.float32(1e-30)) / np.float32(levels)
    for column in range(0, width, LANES):
        shifted = load(offsets, column, LANES) * (np.float32(1) / scale) + (levels + 1.5)
        store_bytes(codes, line * codes.shape[1] + column // 4, shifted)
    return SHORTENED * total(squares), scale


@helper
def last_offsets(matrix: Matrix, row: Any, others: Matrix, other: Any) -> Any:
    """Between two rows, in the columns past the last whole vector."""
    width = matrix.shape[1]
    rest = width % LANES
    one = load_first(matrix, (row + 1) * width - rest, rest, LANES)
    return one - load_first(others, (other + 1) * width - rest, rest, LANES)
