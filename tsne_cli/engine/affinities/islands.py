"""Islands: groups of rows with no affinity for any other. The loss only ever pushes them apart."""

from collections.abc import Iterable

import numpy as np

from tsne_cli.arrays import Indices, Offsets
from tsne_cli.engine.native import Kernel, helper


def find_islands(
    rows: int, blocks: Iterable[tuple[int, Offsets, Indices]], compiled: bool
) -> Indices:
    """The first row of each row's island, from the first row, offsets and columns of CSR blocks.

    A small run cannot wait for the compiler, and runs the kernel as plain Python.
    """
    parents = np.arange(rows, dtype=np.uint32)
    for block in blocks:
        (join_rows if compiled else join_rows.function)(*block, parents)
    while not np.array_equal(ancestors := parents[parents], parents):
        parents = ancestors
    return parents


@Kernel
def join_rows(first_row: int, offsets: Offsets, columns: Indices, parents: Indices) -> None:
    """Union-find, in which the lower row becomes the parent."""
    for row in range(len(offsets) - 1):
        own = _root(parents, np.uint32(first_row + row))
        for column in columns[offsets[row] : offsets[row + 1]]:
            if parents[column] != own:
                other = _root(parents, column)
                parents[max(own, other)] = parents[column] = min(own, other)
                own = min(own, other)


@helper
def _root(parents: Indices, row: np.uint32) -> np.uint32:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row
