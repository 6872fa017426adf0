"""What both methods give the optimiser: the forces on a map, and from them the gradient."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array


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
