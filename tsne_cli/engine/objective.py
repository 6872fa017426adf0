"""What the optimiser needs of a method: the forces on a map, and its loss."""

from typing import NamedTuple, Protocol

import numpy as np

from tsne_cli.engine.arrays import Array, Indices
from tsne_cli.engine.schedule import Step


class Forces(NamedTuple):
    """With u = 1 + ‖yᵢ−yⱼ‖²/α and k = u^−α: Σⱼ (yᵢ−yⱼ) p/u, Σⱼ (yᵢ−yⱼ) k/u, Σⱼ p/u, Σᵢⱼ k."""

    attraction: Array
    repulsion: Array
    stiffness: Array
    z: float

    def gradient(self, exaggeration: float = 1, rows: slice = slice(None)) -> Array:
        """In column order, as the optimisers want it."""
        gradient = np.multiply(self.attraction[rows], 4 * exaggeration, order="F")
        gradient -= np.multiply(self.repulsion[rows], 4 / self.z, order="F")
        return np.asarray(gradient)

    def curvature(self, exaggeration: float, rows: slice) -> Array:
        """Of a point's attraction or, on a very sparse map, of its collision with another."""
        return np.asarray(np.maximum(4 * exaggeration * self.stiffness[rows], 4 / self.z))


class Objective(Protocol):
    """Point i of a map stands for row `order[i]` of the data, and lies on `islands[i]`."""

    order: Indices
    islands: Indices
    warnings: list[str]

    def forces(self, points: Array, step: Step) -> Forces: ...

    def kl(self, points: Array) -> float:
        """KL(P‖Q), to within 1%."""

    def nearest_rows(self, k: int, most_rows: int) -> tuple[Indices, Array]:
        """All rows of the data or a sample of them, and the k nearest to each, at little cost."""

    def running_kl(self, points: Array) -> float:
        """A quick estimate for the map whose forces were last asked for."""
