"""From a gradient to a move. Arrays are in column order, which NumPy works through fastest."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.devices import ArrayOrTensor, namespace_of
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

    def __init__(self, points: ArrayOrTensor) -> None:
        self._xp, self._velocity = namespace_of(points), _zeros_for(points)
        self._gains = self._xp.full_like(self._velocity[:, 0], 1)
        self._stable_steps = self._xp.full_like(self._gains, STABLE_STEP)

    def move(self, gradient: Array, stiffness: Array, step: Step) -> ArrayOrTensor:
        velocity = self._velocity
        self._gains, self._stable_steps = adapted(
            self._xp,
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
    xp: Any,
    gain: Any,
    stable_step: Any,
    uphill: Any,
    speed: Any,
    stiffness: Any,
    rate: Any,
    momentum: Any,
) -> tuple[Any, Any]:
    """The next gain and stable step, of one point or of many. `speed` is squared.

    `xp` is NumPy, or its like for tensors.
    """
    grown = gain + GAIN_GROWTH
    gain = xp.minimum(
        grown + (uphill > 0) * (gain * GAIN_DECAY - grown), stable_step / (rate * stiffness)
    )
    gain = xp.maximum(gain, LEAST_GAIN)
    is_thrown = rate * gain * uphill - momentum * speed > THROWN_SPEED * THROWN_SPEED
    return gain, stable_step - is_thrown * (THROWN_LOSS * stable_step)


class Adam:
    """Kingma and Ba's Adam."""

    def __init__(self, points: ArrayOrTensor) -> None:
        self._mean, self._square = _zeros_for(points), _zeros_for(points)
        self._xp, self._steps = namespace_of(points), 0

    def move(self, gradient: Array, stiffness: Array, step: Step) -> ArrayOrTensor:
        self._steps += 1
        self._mean += MEAN_RATE * (gradient - self._mean)
        self._square += SQUARE_RATE * (gradient * gradient - self._square)
        mean_bias, square_bias = (1 - (1 - r) ** self._steps for r in (MEAN_RATE, SQUARE_RATE))
        rate = step.learning_rate * square_bias**0.5 / mean_bias
        return _shortened(-rate * self._mean / (self._xp.sqrt(self._square) + EPSILON))


def _zeros_for(points: ArrayOrTensor) -> ArrayOrTensor:
    xp = namespace_of(points)
    return xp.zeros(points.shape[::-1], dtype=xp.float32, device=points.device).T


def _dot(one: Array, other: Array) -> ArrayOrTensor:
    return (one * other).sum(1)


def _shortened(moves: ArrayOrTensor) -> ArrayOrTensor:
    if not isinstance(moves, np.ndarray):  # Finding the far ones would wait for the device.
        moves *= (LONGEST_MOVE * _dot(moves, moves).rsqrt()).clamp_max(1)[:, None]
    elif len(far := np.flatnonzero(_dot(moves, moves) > LONGEST_MOVE**2)):
        precise = moves[far].astype(np.float64)
        moves[far] = precise * (LONGEST_MOVE / np.sqrt(_dot(precise, precise)))[:, None]
    return moves


OPTIMIZERS: dict[str, type[Momentum | Adam]] = {"momentum": Momentum, "adam": Adam}
