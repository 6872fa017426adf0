"""One step of the descent. `Stepper` is all that `fit` knows of the device that takes it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from tsne_cli.arrays import Array, sample_rows, slices
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.symmetric import Affinities, SparseP
from tsne_cli.engine.forces.exact import ExactForces
from tsne_cli.engine.forces.fast import FastForces, padded
from tsne_cli.engine.optimize.convergence import SAMPLED_POINTS, check_settled, diverged
from tsne_cli.engine.optimize.moves import MomentumMover, Mover
from tsne_cli.engine.optimize.schedule import Step
from tsne_cli.engine.optimize.start import Start
from tsne_cli.engine.optimize.stress import Stress
from tsne_cli.engine.plan import Plan
from tsne_cli.threads import Pool

# A tenth of the start's spread. On a thinner map, float32 would lose the layout.
THINNEST = 1e-3
# In one step, so that rounding along a flat axis is not blown up to the whole map's size.
MOST_STRETCH = 100
# Fewer are moved so soon that the threads would only queue for the interpreter.
MOVED_ROWS = 32_768


class Stepper(Protocol):
    """Holds P and the points, in P's order, for the whole descent."""

    def take(self, step: Step) -> None: ...

    def state(self) -> tuple[Array, Array]:
        """The points and their last moves, as NumPy arrays."""

    def running_kl(self) -> float: ...

    def finish(self) -> list[str]:
        """The warnings about the finished map, or an error if it cannot be trusted."""


def forces_on(
    points: Array, p: Affinities, plan: Plan, pool: Pool
) -> tuple[Array, ExactForces | FastForces]:
    """A copy of the points in the layout that suits the method, and the forces that watch it."""
    if isinstance(p.weights, SparseP) and isinstance(p.unthinned, AffinitySample):
        return (points := padded(points)), FastForces(p.weights, p.unthinned, points, plan, pool)
    points = np.array(points, order="F")
    return points, ExactForces(np.asarray(p.weights), points, plan.dof, pool)


class CpuStepper:
    def __init__(self, p: Affinities, start: Start, plan: Plan, pool: Pool):
        points, self._forces = forces_on(start.points.take(p.order, axis=0), p, plan, pool)
        self._points, self._noise = points[:, : plan.dims], start.noise
        self._plan, self._pool = plan, pool
        self._stress = start.landmarks and Stress(start.landmarks, p.order, plan.global_weight)
        self._global_pull = np.zeros(points.shape, np.float32)
        self._sampled = sample_rows(plan.rows, SAMPLED_POINTS)
        is_compiled = plan.method == "fast" and plan.optimizer == "momentum"
        mover = MomentumMover if is_compiled else Mover
        self._movers = [(rows, mover(points[rows], plan)) for rows in slices(plan.rows, MOVED_ROWS)]

    def take(self, step: Step) -> None:
        if step.exaggeration > 1 and (opened := opening(self._points[self._sampled])):
            centre, stretch = opened
            self._each(lambda _, mover: np.copyto(mover.points, (mover.points - centre) @ stretch))
        if 1 < step.exaggeration < self._plan.early_exaggeration:
            # Rounding fuses repeated rows into heavy lumps, which would throw each other about.
            self._each(lambda rows, mover: np.add(mover.points, self._noise[rows], mover.points))
        forces = self._forces.now(step.precise, step.coarse)
        if forces.z <= 0:
            raise diverged(self._plan)
        if self._stress and step.renews_stress:
            self._renew(self._stress, step)

        def move(rows: slice, mover: Mover) -> None:
            if self._stress:
                forces.attraction[rows] += self._global_pull[rows]
            mover.move(forces.of(rows), step)
            if np.isnan(mover.moves.max()):
                raise diverged(self._plan)

        self._each(move)

    def state(self) -> tuple[Array, Array]:
        moves = np.vstack([mover.moves for _, mover in self._movers])
        return self._points, moves[:, : self._plan.dims]

    def running_kl(self) -> float:
        return self._forces.running_kl()

    def finish(self) -> list[str]:
        return check_settled(*self.state(), self._plan)

    def _each(self, work: Callable[[slice, Mover], object]) -> None:
        self._pool.map(lambda block: work(*block), self._movers)

    def _renew(self, stress: Stress, step: Step) -> None:
        forces = stress.pulls(self._points[stress.sampled], step.exaggeration)
        self._each(
            lambda rows, mover: forces.share_out(
                mover.points, stress.groups[rows], self._global_pull[rows]
            )
        )


def opening(sample: Array) -> tuple[Array, Array] | None:
    """Exaggeration shrinks data without clusters to a line or a point.

    If it has, this gives the centre and the matrix that stretch the map back.
    """
    sample = sample.astype(np.float64)
    centre = sample.sum(axis=0) / len(sample)
    sample -= centre
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    if not variances[0] < THINNEST**2:
        return None
    spreads = np.sqrt(np.maximum(variances, 1e-30))
    return centre, axes * np.clip(2 * THINNEST / spreads, 1, MOST_STRETCH) @ axes.T
