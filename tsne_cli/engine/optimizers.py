"""From a gradient to a move. Each point is one complex number here."""

import numpy as np

from tsne_cli.engine.arrays import Array
from tsne_cli.engine.schedule import Step

LONGEST_MOVE = 5.0
# A gain that falls faster than this pumps energy into points that swing through a tight cluster.
GAIN_GROWTH, GAIN_DECAY, LEAST_GAIN = 0.2, 0.95, 0.01
# A step of more than 2 / stiffness throws a point further past its neighbours than it was before.
STABLE_STEP = 2.0


class Momentum:
    """Gradient descent with momentum, and for each point a gain that grows while it helps.

    A gain for each coordinate would favour the diagonals, and square the outline of the map.
    """

    def __init__(self, rows: int) -> None:
        self._velocity, self._gains = np.zeros(rows, np.complex64), np.ones(rows, np.float32)

    def move(self, gradient: Array, stiffness: Array, step: Step) -> Array:
        overshot = (gradient.conj() * self._velocity).real > 0
        gains = self._gains + GAIN_GROWTH
        gains += overshot * (self._gains * GAIN_DECAY - gains)
        np.minimum(gains, STABLE_STEP / (step.learning_rate * stiffness), out=gains)
        np.maximum(gains, LEAST_GAIN, out=self._gains)
        self._velocity *= step.momentum
        self._velocity -= step.learning_rate * self._gains * gradient
        return _shortened(self._velocity)


class Adam:
    """Kingma and Ba's Adam, with their decay rates."""

    def __init__(self, rows: int) -> None:
        self._mean, self._square = np.zeros((2, 2 * rows), np.float32)
        self._steps = 0

    def move(self, gradient: Array, stiffness: Array, step: Step) -> Array:
        gradient = gradient.view(np.float32)
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        rate = step.learning_rate * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        # Gradients shrink with the row count, and the usual 1e-8 would swamp them.
        moves = -rate * self._mean / (np.sqrt(self._square) + 1e-16)
        return _shortened(moves.view(np.complex64))


def _shortened(moves: Array) -> Array:
    lengths = abs(moves)
    far = np.flatnonzero(lengths > LONGEST_MOVE)
    moves[far] *= LONGEST_MOVE / lengths[far]
    return moves


OPTIMIZERS: dict[str, type[Momentum | Adam]] = {"momentum": Momentum, "adam": Adam}
