"""From a gradient to a move. Arrays are in column order, which NumPy works through fastest."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.native.kernel import helper
from tsne_cli.engine.optimize.schedule import Step

# A few widths of the kernel. Further out, the gradient says nothing about the loss.
LONGEST_MOVE = 5.0
# A gain that falls faster than this pumps energy into points that swing through a tight cluster.
GAIN_GROWTH, GAIN_DECAY, LEAST_GAIN = map(np.float32, (0.2, 0.95, 0.01))
# A step of more than 2 / stiffness throws a point further past its neighbours than it was before.
STABLE_STEP = 2.0
# The stiffness is an estimate. A point that turns right round at this speed had too long a step.
THROWN_SPEED, THROWN_LOSS = map(np.float32, (0.25, 0.2))
# Kingma and Ba's decay rates, as 1 − β. Their ε of 1e-8 would swamp a large map's gradients.
MEAN_RATE, SQUARE_RATE, EPSILON = 0.1, 0.001, 1e-16


class Momentum:
    """Gradient descent with momentum, and for each point a gain that grows while it helps.

    A gain for each coordinate would favour the diagonals, and square the outline of the map.
    """

    def __init__(self, rows: int, dims: int) -> None:
        self._velocity = np.zeros((rows, dims), np.float32, order="F")
        self._gains = np.ones(rows, np.float32)
        self._stable_steps = np.full(rows, STABLE_STEP, np.float32)

    def move(self, gradient: Array, stiffness: Array, step: Step) -> Array:
        velocity = self._velocity
        self._gains, self._stable_steps = adapted(
            self._gains,
            self._stable_steps,
            _dot(gradient, velocity),
            _dot(velocity, velocity),
            stiffness,
            step.learning_rate,
            step.momentum,
        )
        velocity *= step.momentum
        velocity -= (step.learning_rate * self._gains)[:, None] * gradient
        return _shortened(velocity)


@helper
def adapted(
    gain: Any, stable_step: Any, uphill: Any, speed: Any, stiffness: Any, rate: Any, momentum: Any
) -> tuple[Any, Any]:
    """The next gain and stable step, of one point or of many. `speed` is squared."""
    grown = gain + GAIN_GROWTH
    gain = np.minimum(
        grown + (uphill > 0) * (gain * GAIN_DECAY - grown), stable_step / (rate * stiffness)
    )
    gain = np.maximum(gain, LEAST_GAIN)
    is_thrown = rate * gain * uphill - momentum * speed > THROWN_SPEED * THROWN_SPEED
    return gain, stable_step - is_thrown * (THROWN_LOSS * stable_step)


class Adam:
    """Kingma and Ba's Adam."""

    def __init__(self, rows: int, dims: int) -> None:
        self._mean = np.zeros((rows, dims), np.float32, order="F")
        self._square = np.zeros_like(self._mean)
        self._steps = 0

    def move(self, gradient: Array, stiffness: Array, step: Step) -> Array:
        self._steps += 1
        self._mean += MEAN_RATE * (gradient - self._mean)
        self._square += SQUARE_RATE * (gradient * gradient - self._square)
        mean_bias, square_bias = (1 - (1 - r) ** self._steps for r in (MEAN_RATE, SQUARE_RATE))
        rate = step.learning_rate * square_bias**0.5 / mean_bias
        return _shortened(-rate * self._mean / (np.sqrt(self._square) + EPSILON))


def _dot(one: Array, other: Array) -> Array:
    return np.asarray(np.add.reduce(one * other, axis=1))


def _shortened(moves: Array) -> Array:
    far = np.flatnonzero(_dot(moves, moves) > LONGEST_MOVE**2)
    if len(far):
        precise = moves[far].astype(np.float64)
        moves[far] = precise * (LONGEST_MOVE / np.sqrt(_dot(precise, precise)))[:, None]
    return moves


OPTIMIZERS: dict[str, type[Momentum | Adam]] = {"momentum": Momentum, "adam": Adam}
