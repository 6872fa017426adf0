"""What both methods give the optimiser: the forces on a map, and from them the gradient."""

from typing import Any, NamedTuple

from tsne_cli.arrays import Array
from tsne_cli.engine.devices import ArrayOrTensor, namespace_of
from tsne_cli.engine.native.kernel import helper


class Forces(NamedTuple):
    """With u = 1 + ‖yᵢ−yⱼ‖²/α and k = u^−α: Σⱼ (yᵢ−yⱼ) p/u, Σⱼ (yᵢ−yⱼ) k/u, Σⱼ p/u, Σᵢⱼ k."""

    attraction: Array
    repulsion: Array
    stiffness: Array
    z: float

    def of(self, rows: slice) -> Forces:
        return Forces(self.attraction[rows], self.repulsion[rows], self.stiffness[rows], self.z)

    def gradient(self, exaggeration: float = 1) -> ArrayOrTensor:
        """In column order, as the optimisers want it."""
        xp = namespace_of(self.attraction)
        attraction, repulsion = map(xp.asfortranarray, (self.attraction, self.repulsion))
        return slope(attraction, repulsion, 4 * exaggeration, 4 / self.z)


@helper
def slope(attraction: Any, repulsion: Any, pull: Any, push: Any) -> Any:
    """`pull` is 4 × the exaggeration, and `push` is 4 / Z."""
    return attraction * pull - repulsion * push


@helper
def curvature(xp: Any, stiffness: Any, pull: Any, push: Any) -> Any:
    """Of a point's attraction or, on a very sparse map, of its collision with another."""
    return xp.maximum(pull * stiffness, push)
