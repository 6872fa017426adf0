"""From a gradient to a move. Each optimiser keeps its state by row, so rows move independently."""

import numpy as np

from tsne_cli.engine.arrays import Array
from tsne_cli.engine.schedule import Step

LONGEST_MOVE = 5.0


class Momentum:
    """Gradient descent with momentum, and a gain for each coordinate that grows while it helps."""

    def __init__(self, points: Array) -> None:
        self._velocity, self._gains = np.zeros_like(points), np.ones_like(points)

    def move(self, gradient: Array, step: Step) -> Array:
        overshot = gradient * self._velocity > 0
        self._gains += 0.2 - overshot * (0.2 + 0.2 * self._gains)
        np.maximum(self._gains, 0.01, out=self._gains)
        self._velocity *= step.momentum
        self._velocity -= step.learning_rate * self._gains * gradient
        return self._velocity.clip(-LONGEST_MOVE, LONGEST_MOVE, out=self._velocity)


class Adam:
    """Kingma and Ba's Adam, with their decay rates."""

    def __init__(self, points: Array) -> None:
        self._mean, self._square = np.zeros_like(points), np.zeros_like(points)
        self._steps = 0

    def move(self, gradient: Array, step: Step) -> Array:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        rate = step.learning_rate * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        # Gradients shrink with the row count, and the usual 1e-8 would swamp them.
        move: Array = -rate * self._mean / (np.sqrt(self._square) + 1e-16)
        return move.clip(-LONGEST_MOVE, LONGEST_MOVE)


OPTIMIZERS: dict[str, type[Momentum | Adam]] = {"momentum": Momentum, "adam": Adam}
