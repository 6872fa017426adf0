"""Rows that lie far from the rest of their cell, as the members of a rare group do.

Such a group is too small to get a cell of its own, so its members are scattered over cells that
are far apart. They find each other because all of them are strays.
"""

import math
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, Offsets, quantile, slices
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.preprocess.centering import BLOCK_VALUES
from tsne_cli.matrices import squared_lengths

# A cell this small may be one piece of a rare group.
SMALL_CELL = 25
# The strays are compared with each other, which may add this share to the search.
PAIRS_SHARE = 0.02


class Strays(NamedTuple):
    rows: Indices
    """Ascending."""
    reach: Array
    """The squared distance from each to its cell's centre or, from a small cell, to the next."""
    usual: Array
    """For each cell, the mean squared distance of its rows from its centre."""


def find_strays(
    matrix: Matrix, edges: Offsets, centres: Matrix, to_next: Array, pairs: float, pool: Pool
) -> Strays:
    """`to_next` is each centre's squared distance to the next, and `pairs` the search's size."""
    sizes = np.diff(edges)
    cell_of = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    blocks = slices(len(matrix), max(BLOCK_VALUES // matrix.shape[1], 64))
    reach = np.hstack(pool.map(lambda b: squared_lengths(matrix[b] - centres[cell_of[b]]), blocks))
    usual = np.add.reduceat(reach, edges[:-1], dtype=np.float64) / sizes
    is_small = sizes < SMALL_CELL
    reach += np.where(is_small, to_next, 0).astype(np.float32)[cell_of]
    typical = np.where(is_small, quantile(usual), usual).astype(np.float32)
    oddness = reach / np.maximum(typical, 1e-8 * reach.mean() + 1e-30)[cell_of]
    count = min(math.isqrt(int(PAIRS_SHARE * pairs)), len(matrix) - 1)
    rows = np.sort(np.argpartition(-oddness, count)[:count]).astype(np.uint32)
    return Strays(rows, reach[rows], usual)
