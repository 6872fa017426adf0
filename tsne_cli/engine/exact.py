"""The exact method: every pair of rows, in NumPy. It needs no compiler, and checks the fast one."""

from collections.abc import Callable

import numpy as np

from tsne_cli.engine.affinities import calibrate, mixture, softmax
from tsne_cli.engine.arrays import Array, Indices, slices
from tsne_cli.engine.conditioning import middle
from tsne_cli.engine.islands import dense_islands
from tsne_cli.engine.objective import Forces
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Space
from tsne_cli.sampling import sample_rows

BLOCK_PAIRS = 2**16
# Less than this share of an average row's affinity holds nothing in place.
LEAST_AFFINITY = 1e-4


class ExactObjective:
    def __init__(self, space: Space, plan: Plan, advance: Callable[[int], None]) -> None:
        self.order = np.arange(space.rows, dtype=np.uint32)
        self.warnings: list[str] = []
        self._space, self._pool, self._dof = space, space.pool, plan.dof
        self._blocks = slices(space.rows, max(BLOCK_PAIRS // space.rows, 8))
        if plan.sigma is None:
            self.affinities = self._by_perplexity(plan.perplexities, advance)
        else:
            self.affinities = self._by_sigma(plan.sigma)
        self.islands = dense_islands(self.affinities > LEAST_AFFINITY / space.rows)

    def _by_perplexity(self, scales: tuple[float, ...], advance: Callable[[int], None]) -> Array:
        rows = self._space.rows
        conditional = np.zeros((rows, rows))

        def fill(block: slice) -> None:
            others = self.order[block, None] != self.order
            distances = self._space.squared_distances(block)[others].reshape(len(others), -1)
            conditional[block][others] = mixture([calibrate(distances, s) for s in scales]).ravel()
            advance(len(others))

        self._pool.map(fill, self._blocks)
        conditional /= 2 * rows
        return conditional + conditional.T

    def _by_sigma(self, sigma: float) -> Array:
        """One bandwidth, and one softmax over all pairs together."""
        rows, unit = self._space.rows, self._space.unit
        logits = np.vstack(self._pool.map(self._space.squared_distances, self._blocks))
        np.fill_diagonal(logits, np.inf)
        nearest = np.sqrt(logits.min(axis=1)) * unit
        logits *= -0.5 * np.clip(unit / sigma, 1e-100, 1e100) ** 2
        affinities = softmax(logits, axis=None)
        stranded = np.count_nonzero(affinities.sum(axis=1) < LEAST_AFFINITY / rows)
        if stranded > 0.05 * rows:
            self.warnings.append(
                f"--sigma {sigma:g} leaves {stranded:,} of {rows:,} rows with no affinity, so "
                f"their places mean nothing; --sigma {middle(nearest, 0.99):.2g} fits this data"
            )
        return affinities

    def forces(self, points: Array, step: Step) -> Forces:
        inverse_of = _inverse_rows(points, self._dof)
        with_ones = np.column_stack([points, np.ones(len(points))])
        sums = np.empty((2, *with_ones.shape))

        def accumulate(block: slice) -> float:
            # One allocation: the allocator hands two of this size back to the system every time.
            pulls, inverse = weights = np.empty((2, *self.affinities[block].shape))
            np.multiply(self.affinities[block], inverse_of(block, inverse), out=pulls)
            kernel = inverse if self._dof == 1 else inverse**self._dof
            z = float(kernel.sum())
            inverse *= kernel
            np.matmul(weights, with_ones, out=sums[:, block])
            return z

        z = sum(self._pool.map(accumulate, self._blocks))
        # Σⱼ wᵢⱼ (yᵢ−yⱼ) = yᵢ Σⱼ wᵢⱼ − Σⱼ wᵢⱼ yⱼ
        attraction, repulsion = (points * sums[..., -1:] - sums[..., :-1]).astype(points.dtype)
        return Forces(attraction, repulsion, sums[0, :, -1].astype(points.dtype), z)

    def kl(self, points: Array) -> float:
        inverse_of = _inverse_rows(points, self._dof)

        def terms(block: slice) -> tuple[float, float]:
            p, inverse = self.affinities[block], inverse_of(block, None)
            present = p > 0
            logs = np.log(p[present]) - self._dof * np.log(inverse[present])
            return float(p[present] @ logs), (inverse**self._dof).sum()

        divergence, z = np.sum(self._pool.map(terms, self._blocks), axis=0)
        return float(divergence + np.log(z))

    running_kl = kl

    def nearest_rows(self, k: int, most_rows: int) -> tuple[Indices, Array]:
        rows = sample_rows(len(self.order), most_rows)
        return rows, self._space.neighbors(rows, k).indices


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
