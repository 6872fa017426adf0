"""Islands: groups of rows with no affinity for any other. The loss only ever pushes them apart."""

from collections.abc import Iterable

import numpy as np

from tsne_cli.engine.arrays import Array, Indices, Offsets
from tsne_cli.engine.native import Kernel, helper

# The anchors' strength, as a multiple of the repulsion between the islands.
HOLD = 3
# Two islands have only one arrangement.
FEWEST_ANCHORED = 3


class Anchors:
    """Draw whole islands towards the arrangement that they had at the start.

    Left to repulsion they end evenly spaced, however alike or unlike they are. The pull changes
    neither an island's shape nor the map's size, and is as weak as the start is at parting them.
    """

    def __init__(self, islands: Indices, start: Array) -> None:
        # Rows come in long runs of one island, and a run is summed far faster than its rows.
        self._runs = np.flatnonzero(np.diff(islands, prepend=-1))
        self._lengths = np.diff(self._runs, append=len(islands))
        self._islands = np.unique(islands[self._runs], return_inverse=True)[1]
        self._sizes = np.bincount(self._islands, self._lengths)
        self._shares = self._sizes / len(islands)
        self._layout = self._centres(start) / np.sqrt(start.var(axis=0).sum())

    def pull(self, points: Array, repulsion: Array) -> None:
        """Add the anchors' force to the repulsion."""
        if len(self._sizes) < FEWEST_ANCHORED:
            return
        centres = self._centres(points)
        outwards = centres / np.sqrt(self._dot(centres, centres) + 1e-300)
        pressure = max(self._dot(self._centres(repulsion), outwards), 0)
        sideways = self._layout - self._dot(self._layout, outwards) * outwards
        pulls = (HOLD * pressure * sideways).astype(repulsion.dtype)
        repulsion += pulls[self._islands].repeat(self._lengths, axis=0)

    def _centres(self, values: Array) -> Array:
        """Each island's mean, less the mean of all rows."""
        by_run = (np.add.reduceat(axis, self._runs) for axis in values.T)
        sums = np.column_stack([np.bincount(self._islands, axis) for axis in by_run])
        means = sums / self._sizes[:, None]
        return np.asarray(means - self._shares @ means)

    def _dot(self, one: Array, other: Array) -> float:
        return float(self._shares @ np.vecdot(one, other))


def dense_islands(linked: Array) -> Indices:
    """The first row of each row's island, from a symmetric matrix of links.

    In NumPy, since a small run can wait neither for a compiler nor for SciPy's import.
    """
    islands = np.arange(len(linked), dtype=np.uint32)
    unreached = np.ones(len(linked), bool)
    while unreached.any():
        first = unreached.argmax()
        reached = np.array([first])
        while len(reached):
            islands[reached], unreached[reached] = first, False
            reached = np.flatnonzero(linked[reached].any(axis=0) & unreached)
    return islands


def sparse_islands(rows: int, parts: Iterable[tuple[int, Offsets, Indices]]) -> Indices:
    """The same from links that go one way: the first row, offsets and columns of CSR matrices."""
    parents = np.arange(rows, dtype=np.uint32)
    for part in parts:
        join_rows(*part, parents)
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
