"""The push of every point in a plane on every other, and the normaliser Z."""

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix, slices
from tsne_cli.engine.grid import Grid, bounding_box
from tsne_cli.engine.pairs import repel_pairs
from tsne_cli.engine.pool import Pool
from tsne_cli.sampling import sample_rows

MOST_ROWS_BY_PAIRS = 3_000
MOST_STRAYS = 500
PAIRS_PER_TASK = 1_000_000


class Repulsion:
    """Sums few points pair by pair, and many on a grid."""

    def __init__(self, dof: float, pool: Pool) -> None:
        self._dof, self._pool, self._grid = dof, pool, Grid(dof, pool)

    def __call__(self, points: Matrix, spacing: float, forces: Matrix) -> float:
        """Fill `forces` and return Z. A finer `spacing` of the grid is more accurate."""
        if len(points) <= MOST_ROWS_BY_PAIRS:
            return self._by_pairs(points, points, forces) - len(points)
        box = bounding_box(points)
        is_stray = _strays(points, box)
        if is_stray is None:
            return self._grid.repel(points, box, spacing, forces)

        strays, crowd = points[is_stray], points[~is_stray]
        on_strays, within, from_strays = map(np.empty_like, (strays, crowd, crowd))
        z = self._grid.repel(crowd, bounding_box(crowd), spacing, within)
        z += self._by_pairs(crowd, strays, from_strays)
        z += self._by_pairs(strays, points, on_strays) - len(strays)
        forces[is_stray], forces[~is_stray] = on_strays, within + from_strays
        return z

    def _by_pairs(self, targets: Matrix, sources: Matrix, forces: Matrix) -> float:
        coordinates = np.ascontiguousarray(sources.T)
        blocks = slices(len(targets), max(PAIRS_PER_TASK // len(sources), 1))

        def task(block: slice) -> float:
            return repel_pairs(targets[block], coordinates, self._dof, forces[block])

        return sum(self._pool.map(task, blocks))


def _strays(points: Matrix, box: Matrix) -> Array | None:
    """The few points, if any, that lie so far out that they would stretch the grid."""
    sample = np.sort(points[sample_rows(len(points), 512)], axis=0)
    low, high = sample[2], sample[-3]
    margin = (high - low).max() / 2
    low, high = low - margin, high + margin
    if (box[0] >= low).all() and (box[1] <= high).all():
        return None
    outside: Array = ((points < low) | (points > high)).any(axis=1)
    return outside if 0 < outside.sum() <= MOST_STRAYS else None
