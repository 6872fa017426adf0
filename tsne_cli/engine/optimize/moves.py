"""Moving a block of points: through an optimiser in NumPy or, for most runs, in one kernel."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Floats
from tsne_cli.engine.devices import namespace_of
from tsne_cli.engine.forces.gradient import Forces, curvature, slope
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.optimize.optimizers import LONGEST_MOVE, OPTIMIZERS, STABLE_STEP, adapted
from tsne_cli.engine.optimize.schedule import Step
from tsne_cli.engine.plan import Plan


class Mover:
    """`moves` holds the last move of each of its points."""

    def __init__(self, points: Array, plan: Plan) -> None:
        self.points, self.moves = points[:, : plan.dims], np.zeros(0)
        self._optimizer = OPTIMIZERS[plan.optimizer](self.points)

    def move(self, forces: Forces, step: Step) -> None:
        with np.errstate(all="ignore"):
            gradient = forces.gradient(step.exaggeration)[:, : self.points.shape[1]]
            xp = namespace_of(gradient)
            stiffness = curvature(xp, forces.stiffness, 4 * step.exaggeration, 4 / forces.z)
            self.moves = self._optimizer.move(gradient, stiffness, step)
        self.points += self.moves


class MomentumMover(Mover):
    """One pass over padded points, where NumPy takes thirty."""

    def __init__(self, points: Array, plan: Plan) -> None:
        self.points, self.moves = points[:, : plan.dims], np.zeros_like(points)
        gains, stable_steps = (np.full(len(points), at, np.float32) for at in (1, STABLE_STEP))
        self._move = descend.bind(
            points.ravel(), self.moves.ravel(), gains, stable_steps, plan.dims
        )

    def move(self, forces: Forces, step: Step) -> None:
        arrays = forces.attraction.ravel(), forces.repulsion.ravel(), forces.stiffness
        self._move(*arrays, 4 * step.exaggeration, 4 / forces.z, step.learning_rate, step.momentum)


@Kernel
def descend(
    points: Floats,
    velocity: Floats,
    gains: Floats,
    stable_steps: Floats,
    dims: int,
    attraction: Floats,
    repulsion: Floats,
    stiffness: Floats,
    pull: float,
    push: float,
    rate: float,
    momentum: float,
) -> None:
    state, forces = (points, velocity, gains, stable_steps), (attraction, repulsion, stiffness)
    # A loop for each width, as only a constant one vectorises.
    if dims == 3:
        _descend(state, forces, (pull, push, rate, momentum), dims, 4)
    else:
        _descend(state, forces, (pull, push, rate, momentum), dims, 2)


@helper
def _descend(state: Any, forces: Any, step: Any, dims: Any, width: Any) -> None:
    (points, velocity, gains, stable_steps), (attraction, repulsion, stiffness) = state, forces
    (pull, push, rate, momentum), zero = step, np.float32(0)
    for row in range(len(gains)):
        x, y, z = np.uint64(width * row), np.uint64(width * row + 1), np.uint64(width * row + 2)
        gx = slope(attraction[x], repulsion[x], pull, push)
        gy = slope(attraction[y], repulsion[y], pull, push) * np.float32(dims > 1)
        gz = slope(attraction[z], repulsion[z], pull, push) if width > 2 else zero
        vx, vy, vz = velocity[x], velocity[y], velocity[z] if width > 2 else zero
        uphill, speed = gx * vx + gy * vy + gz * vz, vx * vx + vy * vy + vz * vz
        gain, stable_steps[row] = adapted(
            np,
            gains[row],
            stable_steps[row],
            uphill,
            speed,
            curvature(np, stiffness[row], pull, push),
            rate,
            momentum,
        )
        gains[row], gain = gain, rate * gain
        vx, vy, vz = momentum * vx - gain * gx, momentum * vy - gain * gy, momentum * vz - gain * gz
        length = np.float32(
            np.sqrt(np.float64(vx) ** 2 + np.float64(vy) ** 2 + np.float64(vz) ** 2)
        )
        share = np.float32(LONGEST_MOVE) / length if length > LONGEST_MOVE else np.float32(1)
        velocity[x], velocity[y] = share * vx, share * vy
        points[x], points[y] = points[x] + share * vx, points[y] + share * vy
        if width > 2:
            velocity[z], points[z] = share * vz, points[z] + share * vz
