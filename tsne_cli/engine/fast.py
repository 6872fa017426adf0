"""The fast method: attraction between near neighbours only, and repulsion on a grid."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsne_cli.engine.affinities import calibrate
from tsne_cli.engine.arrays import Array
from tsne_cli.engine.attraction import attract
from tsne_cli.engine.graph import conditional_graph, symmetrize
from tsne_cli.engine.objective import Forces
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.repulsion import Repulsion
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Space
from tsne_cli.sampling import sample_rows

SCORED_ROWS = 10_000
WATCHED_ROWS = 300
ROUGH_SPACING, FINEST_SPACING = 1.0, 0.35
POOR_RECALL = 0.9


class AffinitySample(NamedTuple):
    """Some rows of the unthinned P, from their true neighbours."""

    rows: Array
    neighbors: Array
    conditional: Array
    entropy: float

    def kl(self, points: Array, z: float) -> float:
        """Σ p log(p / q). Each term is symmetric in i and j, so p(j|i) / n can weigh it."""
        apart = np.square(points[self.rows, None] - points[self.neighbors]).sum(axis=2)
        stretch = np.vecdot(self.conditional, np.log1p(apart)).mean(dtype=np.float64)
        return float(stretch + np.log(z) - self.entropy)


class FastObjective:
    def __init__(self, space: Space, plan: Plan, advance: Callable[[int], None]) -> None:
        assert plan.perplexity is not None
        self._space, self._pool = space, space.pool
        self._perplexity, self._k = plan.perplexity, plan.neighbors
        search = space.search(self._k)
        self.order = search.order
        self.warnings = []
        if search.recall < POOR_RECALL:
            self.warnings.append(
                f"the search found about {search.recall:.0%} of each row's nearest neighbours; "
                "fewer columns, with --pca, would let it find more"
            )
        parts, self._bandwidths = conditional_graph(
            search, self._perplexity, plan.seed, self._pool, advance
        )
        del search  # It holds a second copy of the data.
        self.tiles = symmetrize(parts, self._pool)

        self._points, self._attraction, self._repulsion = np.empty((3, space.rows, 2), np.float32)
        self._stiffness = np.empty(space.rows, np.float32)
        self._pulls = [
            attract.bind(*tiles, self._points, self._attraction, self._stiffness)
            for tiles in self.tiles
        ]
        self._repel, self._z = Repulsion(self._pool), 1.0
        # Maps of any size are about equally wide, so more rows lie closer and need a finer grid.
        self._precise_spacing = min(max(60 / space.rows**0.5, FINEST_SPACING), 0.6)

    def forces(self, points: Array, step: Step) -> Forces:
        self._points[:] = points
        finish_attraction = self._pool.start(lambda pull: pull(), self._pulls)
        spacing = self._precise_spacing if step.precise else ROUGH_SPACING
        self._z = self._repel(self._points, spacing, self._repulsion)
        finish_attraction()
        return Forces(self._attraction, self._repulsion, self._stiffness, self._z)

    def kl(self, points: Array) -> float:
        z = self._repel(points, FINEST_SPACING, np.empty_like(points))
        return self._sample(SCORED_ROWS).kl(points, z)

    def running_kl(self, points: Array) -> float:
        return self._watched.kl(points, self._z)

    @cached_property
    def _watched(self) -> AffinitySample:
        return self._sample(WATCHED_ROWS)

    def _sample(self, count: int) -> AffinitySample:
        rows = sample_rows(len(self.order), count)
        found = self._space.neighbors(self.order[rows], self._k)
        neighbors = np.argsort(self.order)[found.indices]
        conditional = calibrate(found.distances, self._perplexity).affinities
        returned = self._bandwidths.affinities(neighbors, found.distances)
        joint = (conditional + returned) / (2 * len(self.order))
        entropy = -np.vecdot(conditional, np.log(joint)).mean()
        return AffinitySample(rows, neighbors, conditional, entropy)
