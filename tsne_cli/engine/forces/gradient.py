"""What both methods give the optimiser: the forces on a map, and from them the gradient."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.native.kernel import helper


class Forces(NamedTuple):
    """With u = 1 + ‖yᵢ−yⱼ‖²/α and k = u^−α: Σⱼ (yᵢ−yⱼ) p/u, Σⱼ (yᵢ−yⱼ) k/u, Σⱼ p/u, Σᵢⱼ k."""

    attraction: Array
    repulsion: Array
    stiffness: Array
    z: float

    def of(self, rows: slice) -> "Forces":
        return Forces(self.attraction[rows], self.repulsion[rows], self.stiffness[rows], self.z)

    def gradient(self, exaggeration: float = 1) -> Array:
        """In column order, as the optimisers want it."""
        attraction, repulsion = map(np.asfortranarray, (self.attraction, self.repulsion))
        return np.asarray(slope(attraction, repulsion, 4 * exaggeration, 4 / self.z))


@helper
def slope(attraction: Any, repulsion: Any, pull: Any, push: Any) -> Any:
    """`pull` is 4 × the exaggeration, and `push` is 4 / Z."""
    return attraction * pull - repulsion * push


@helper
def curvature(stiffness: Any, pull: Any, push: Any) -> Any:
    """Of a point's attraction or, on a very sparse map, of its collision with another."""
    return np.maximum(pull * stiffness, push)
