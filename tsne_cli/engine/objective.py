"""What the optimiser needs of a method: the forces on a map, and its loss."""

from typing import NamedTuple, Protocol

from tsne_cli.engine.arrays import Array, Indices
from tsne_cli.engine.schedule import Step


class Forces(NamedTuple):
    """With k = 1 / (1+‖yᵢ−yⱼ‖²): Σⱼ p k (yᵢ−yⱼ), Σⱼ k² (yᵢ−yⱼ), Σⱼ p k, and Z = Σᵢⱼ k."""

    attraction: Array
    repulsion: Array
    stiffness: Array
    z: float

    def gradient(self, exaggeration: float = 1, rows: slice = slice(None)) -> Array:
        return self.attraction[rows] * (4 * exaggeration) - self.repulsion[rows] * (4 / self.z)


class Objective(Protocol):
    """Point i of a map stands for row `order[i]` of the data."""

    order: Indices
    warnings: list[str]

    def forces(self, points: Array, step: Step) -> Forces: ...

    def kl(self, points: Array) -> float:
        """KL(P‖Q), to within 1%."""

    def running_kl(self, points: Array) -> float:
        """A quick estimate for the map whose forces were last asked for."""
