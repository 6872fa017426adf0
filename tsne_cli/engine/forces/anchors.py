"""A force that is no part of KL: it keeps islands in the arrangement of the start."""

import numpy as np

from tsne_cli.arrays import Array, Indices

# As a multiple of the repulsion between the islands, which the anchors must outweigh.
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
