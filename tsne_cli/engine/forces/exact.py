"""The exact method: every pair of rows, in NumPy. It needs no compiler, and checks the fast one."""

from collections.abc import Callable

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.affinities.dense import row_blocks
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.threads import Pool


class ExactForces:
    def __init__(self, joint: Array, points: Array, dof: float, pool: Pool) -> None:
        self._joint, self._points, self._dof, self._pool = joint, points, dof, pool

    def now(self, precise: bool = True, coarse: bool = False) -> Forces:
        points = self._points
        inverse_of = _inverse_rows(points, self._dof)
        with_ones = np.column_stack([points, np.ones(len(points))])
        sums = np.empty((2, *with_ones.shape))

        def accumulate(block: slice) -> float:
            # One allocation: the allocator hands two of this size back to the system every time.
            pulls, inverse = weights = np.empty((2, *self._joint[block].shape))
            np.multiply(self._joint[block], inverse_of(block, inverse), out=pulls)
            kernel = inverse if self._dof == 1 else inverse**self._dof
            z = float(kernel.sum())
            inverse *= kernel
            np.matmul(weights, with_ones, out=sums[:, block])
            return z

        z = sum(self._pool.map(accumulate, row_blocks(len(points))))
        # Σⱼ wᵢⱼ (yᵢ−yⱼ) = yᵢ Σⱼ wᵢⱼ − Σⱼ wᵢⱼ yⱼ
        attraction, repulsion = (points * sums[..., -1:] - sums[..., :-1]).astype(points.dtype)
        return Forces(attraction, repulsion, sums[0, :, -1].astype(points.dtype), z)

    def running_kl(self) -> float:
        return exact_kl(self._joint, self._points, self._dof, self._pool)


def exact_kl(joint: Array, points: Array, dof: float, pool: Pool) -> float:
    inverse_of = _inverse_rows(points, dof)

    def terms(block: slice) -> tuple[float, float]:
        p, inverse = joint[block], inverse_of(block, None)
        present = p > 0
        logs = np.log(p[present]) - dof * np.log(inverse[present])
        return float(p[present] @ logs), (inverse**dof).sum()

    divergence, z = np.sum(pool.map(terms, row_blocks(len(points))), axis=0)
    return float(divergence + np.log(z))


def _inverse_rows(points: Array, dof: float) -> Callable[[slice, Array | None], Array]:
    """Gives rows of 1 / (1 + (‖a‖² − 2a·b + ‖b‖²) / α), with zeros on the diagonal."""
    points = points.astype(np.float64) / dof**0.5
    lengths, ones = np.vecdot(points, points), np.ones(len(points))
    left = np.column_stack([points, lengths + 1, ones])
    right = np.vstack([-2 * points.T, ones, lengths])

    def inverse_of(block: slice, out: Array | None) -> Array:
        inverse: Array = np.matmul(left[block], right, out=out)
        np.reciprocal(inverse, out=inverse)
        inverse.ravel()[block.start :: len(points) + 1] = 0
        return inverse

    return inverse_of
