"""The push of every point on every other, and the normaliser Z, from a grid or a tree.

A grid costs by the map's area, and a tree by its rows. So a crowded map gets the grid. A sparse one
needs the tree for more than speed: its Z is small, and the grid's errors would shake it apart.
"""

from functools import cached_property
from typing import NamedTuple

from tsne_cli.engine.arrays import Matrix
from tsne_cli.engine.grid import MOST_NODES, Grid, Mesh
from tsne_cli.engine.pool import Pool
from tsne_cli.engine.tree import TreeRepulsion


class Coarseness(NamedTuple):
    """The grid's spacing, the tree's angle, and the size of grid at which they cost the same."""

    spacing: float
    angle: float
    nodes_per_row: float


ROUGH = Coarseness(1.0, 1.0, 3)
PRECISE = Coarseness(0.35, 0.5, 6)
SCORED = Coarseness(0.35, 0.35, 9)


class Repulsion:
    def __init__(self, rows: int, dims: int, dof: float, pool: Pool) -> None:
        self._rows, self._dims, self._dof, self._pool = rows, dims, dof, pool
        self._grid = Grid(dof, pool)
        # Heavier tails come with a sharper peak. Along a line, nodes cost next to nothing.
        self._scale = min(dof, 1) ** 0.5 * (0.25 if dims == 1 else 1)

    def __call__(self, points: Matrix, coarseness: Coarseness, forces: Matrix) -> float:
        """Fill `forces` and return Z."""
        if self._dims < 3:
            mesh = Mesh.around(points, self._scale * coarseness.spacing)
            is_crowded = mesh.height * mesh.width <= coarseness.nodes_per_row * self._rows
            if is_crowded and max(mesh.height, mesh.width) <= MOST_NODES:
                return self._grid(points, mesh, forces)
        return self._tree(points, coarseness.angle, forces)

    @cached_property
    def _tree(self) -> TreeRepulsion:
        """Large maps seldom need it, and then do not wait for its kernels to load."""
        return TreeRepulsion(self._rows, self._dof, self._pool)
