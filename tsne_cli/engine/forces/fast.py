"""The fast method: attraction between near neighbours only, and repulsion from a grid or a tree."""

from operator import call

import numpy as np

from tsne_cli.arrays import Array, Matrix
from tsne_cli.engine.affinities.entries import column_bits
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.symmetric import SparseP
from tsne_cli.engine.forces.attraction import attract
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.forces.repulsion import PRECISE, ROUGH, SCORED, Repulsion
from tsne_cli.engine.plan import Plan
from tsne_cli.threads import Pool

WATCHED_ROWS = 300


class FastForces:
    """On `points`, as `padded` gives them, wherever they have moved to."""

    def __init__(
        self, p: SparseP, sample: AffinitySample, points: Matrix, plan: Plan, pool: Pool
    ) -> None:
        self._sample, self._points, self._pool = sample, points, pool
        self._attraction, self._repulsion = np.zeros((2, *points.shape), np.float32)
        self._stiffness = np.empty(plan.rows, np.float32)
        shared = column_bits(plan.rows), self._points, plan.dof, self._attraction, self._stiffness
        self._fine, self._coarse = ([attract.bind(*part, *shared) for part in each] for each in p)
        self._repel, self._z = Repulsion(plan.rows, plan.dims, plan.dof, pool), 1.0

    def now(self, precise: bool = True, coarse: bool = False) -> Forces:
        finish_attraction = self._pool.start(call, self._coarse if coarse else self._fine)
        self._z = self._repel(self._points, PRECISE if precise else ROUGH, self._repulsion)
        finish_attraction()
        return Forces(self._attraction, self._repulsion, self._stiffness, self._z)

    def running_kl(self) -> float:
        """A quick estimate, with the Z of the last forces."""
        return self._sample.kl(self._points, self._z, self._pool, WATCHED_ROWS)


def sampled_kl(sample: AffinitySample, embedding: Array, dof: float, pool: Pool) -> float:
    points, (rows, dims) = embedding[sample.order], embedding.shape
    z = Repulsion(rows, dims, dof, pool)(wide := padded(points), SCORED, np.zeros_like(wide))
    return sample.kl(points, z, pool)


def padded(points: Array) -> Matrix:
    """The kernels take two columns or four. A line lies in a plane, and the rest stays zero."""
    rows, dims = points.shape
    wide = np.zeros((rows, 4 if dims == 3 else 2), np.float32)
    wide[:, :dims] = points
    return wide
