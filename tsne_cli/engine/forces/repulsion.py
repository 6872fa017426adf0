"""The push of every point on every other, and the normaliser Z, from a grid or a tree.

A grid costs by the map's area, and a tree by its rows. So a crowded map gets the grid. A sparse one
needs the tree for more than speed: its Z is small, and the grid's errors would shake it apart.
"""

import math
from functools import cached_property
from typing import NamedTuple

from tsne_cli.arrays import Matrix
from tsne_cli.engine.forces.barnes_hut import BarnesHut
from tsne_cli.engine.forces.fft import FftRepulsion, Mesh
from tsne_cli.threads import Pool


class Accuracy(NamedTuple):
    """The grid's spacing, the tree's angle, and the size of grid at which they cost the same."""

    spacing: float
    angle: float
    nodes_per_row: float


# Forces within about 20% spread a map, and those within 1% settle it. A score needs Z finer still.
ROUGH = Accuracy(1.0, 1.0, 3)
PRECISE = Accuracy(0.35, 0.5, 6)
SCORED = Accuracy(0.35, 0.35, 9)
# Along a line, nodes cost next to nothing.
LINE_SPACING = 0.25


def spacing_scale(dims: int, dof: float) -> float:
    """Heavier tails come with a sharper peak."""
    return math.sqrt(min(dof, 1)) * (LINE_SPACING if dims == 1 else 1)


class Repulsion:
    def __init__(self, rows: int, dims: int, dof: float, pool: Pool) -> None:
        self._rows, self._dims, self._dof, self._pool = rows, dims, dof, pool
        self._grid = FftRepulsion(dof, pool)
        self._scale = spacing_scale(dims, dof)

    def __call__(self, points: Matrix, accuracy: Accuracy, forces: Matrix) -> float:
        """Fill `forces` and return Z."""
        if self._dims < 3:
            mesh = Mesh.around(points, self._scale * accuracy.spacing, self._pool)
            if mesh.has_at_most(accuracy.nodes_per_row * self._rows):
                return self._grid(points, mesh, forces)
        return self._tree(points, accuracy.angle, forces)

    @cached_property
    def _tree(self) -> BarnesHut:
        """Large maps seldom need it, and then do not wait for its kernels to load."""
        return BarnesHut(self._rows, self._dof, self._pool)
