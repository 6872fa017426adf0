"""One step of the descent. `Stepper` is all that `fit` knows of the device that takes it."""

from typing import Protocol

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows, slices
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.symmetric import Affinities
from tsne_cli.engine.forces.exact import ExactForces
from tsne_cli.engine.forces.fast import FastForces
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.optimize.convergence import SAMPLED_POINTS, diverged
from tsne_cli.engine.optimize.optimizers import OPTIMIZERS
from tsne_cli.engine.optimize.schedule import Step
from tsne_cli.engine.plan import Plan

# A tenth of the start's spread. On a thinner map, float32 would lose the layout.
THINNEST = 1e-3
# In one step, so that rounding along a flat axis is not blown up to the whole map's size.
MOST_STRETCH = 100
# On fewer, NumPy's calls are so short that the threads only queue for the interpreter.
MOVED_ROWS = 100_000


class Stepper(Protocol):
    """Holds P and the points, in P's order, for the whole descent."""

    def __init__(self, p: Affinities, start: Matrix, noise: Matrix, plan: Plan, pool: Pool): ...

    def take(self, step: Step) -> None: ...

    def state(self) -> tuple[Array, Array]:
        """The points and their last moves, as NumPy arrays."""

    def running_kl(self) -> float: ...


def forces_of(p: Affinities, plan: Plan, pool: Pool) -> ExactForces | FastForces:
    if isinstance(p.weights, list) and isinstance(p.unthinned, AffinitySample):
        return FastForces(p.weights, p.unthinned, plan, pool)
    return ExactForces(np.asarray(p.weights), plan.dof, pool)


class CpuStepper:
    def __init__(self, p: Affinities, start: Matrix, noise: Matrix, plan: Plan, pool: Pool):
        self._points, self._noise = np.asfortranarray(start[p.order]), np.asfortranarray(noise)
        self._forces, self._plan, self._pool = forces_of(p, plan, pool), plan, pool
        self._sampled = sample_rows(plan.rows, SAMPLED_POINTS)
        self._optimizers = [
            (rows, OPTIMIZERS[plan.optimizer](rows.stop - rows.start, plan.dims))
            for rows in slices(plan.rows, MOVED_ROWS)
        ]

    def take(self, step: Step) -> None:
        if step.exaggeration > 1:
            self._keep_open()
        if 1 < step.exaggeration < self._plan.early_exaggeration:
            # Rounding fuses repeated rows into heavy lumps, which would throw each other about.
            self._points += self._noise
        forces = self._forces.at(self._points, step.precise)
        if forces.z <= 0:
            raise diverged(self._plan)

        def move(block: int) -> Array:
            rows, optimizer = self._optimizers[block]
            with np.errstate(all="ignore"):
                gradient = forces.gradient(step.exaggeration, rows)
                moves = optimizer.move(gradient, forces.curvature(step.exaggeration, rows), step)
            if np.isnan(moves.max()):
                raise diverged(self._plan)
            self._points[rows] += moves
            return moves

        self._moves = self._pool.map(move, range(len(self._optimizers)))

    def state(self) -> tuple[Array, Array]:
        return self._points, np.vstack(self._moves)

    def running_kl(self) -> float:
        return self._forces.running_kl(self._points)

    def _keep_open(self) -> None:
        """Exaggeration shrinks data without clusters to a line or a point. Stretch it back."""
        sample = self._points[self._sampled].astype(np.float64)
        centre = sample.sum(axis=0) / len(sample)
        sample -= centre
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        if variances[0] < THINNEST**2:
            spreads = np.sqrt(np.maximum(variances, 1e-30))
            stretch = np.clip(2 * THINNEST / spreads, 1, MOST_STRETCH)
            self._points[:] = (self._points - centre) @ (axes * stretch @ axes.T)
