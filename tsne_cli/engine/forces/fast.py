"""The fast method: attraction between near neighbours only, and repulsion from a grid or a tree."""

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.tiles import Tiles
from tsne_cli.engine.forces.attraction import attract
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.forces.repulsion import PRECISE, ROUGH, SCORED, Repulsion
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.plan import Plan

WATCHED_ROWS = 300


class FastForces:
    def __init__(self, tiles: list[Tiles], sample: AffinitySample, plan: Plan, pool: Pool) -> None:
        self._sample, self._pool, self._dims = sample, pool, plan.dims
        self._points, self._attraction, self._repulsion = _padded_zeros(3, plan.rows, plan.dims)
        self._stiffness = np.empty(plan.rows, np.float32)
        self._pulls = [
            attract.bind(*each, self._points, plan.dof, self._attraction, self._stiffness)
            for each in tiles
        ]
        self._repel, self._z = Repulsion(plan.rows, plan.dims, plan.dof, pool), 1.0

    def at(self, points: Array, precise: bool = True) -> Forces:
        for axis in range(self._dims):  # At once, NumPy would copy two numbers at a time.
            self._points[:, axis] = points[:, axis]
        finish_attraction = self._pool.start(lambda pull: pull(), self._pulls)
        self._z = self._repel(self._points, PRECISE if precise else ROUGH, self._repulsion)
        finish_attraction()
        attraction, repulsion = self._attraction[:, : self._dims], self._repulsion[:, : self._dims]
        return Forces(attraction, repulsion, self._stiffness, self._z)

    def running_kl(self, points: Array) -> float:
        """A quick estimate, with the Z of the last forces."""
        return self._sample.kl(points, self._z, self._pool, WATCHED_ROWS)


def sampled_kl(sample: AffinitySample, embedding: Array, dof: float, pool: Pool) -> float:
    points, (rows, dims) = embedding[sample.order], embedding.shape
    padded, forces = _padded_zeros(2, rows, dims)
    padded[:, :dims] = points
    return sample.kl(points, Repulsion(rows, dims, dof, pool)(padded, SCORED, forces), pool)


def _padded_zeros(count: int, rows: int, dims: int) -> Array:
    """The kernels take two columns or four. A line lies in a plane, and the rest stays zero."""
    return np.zeros((count, rows, 4 if dims == 3 else 2), np.float32)
