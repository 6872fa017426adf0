"""The fast method: attraction between near neighbours only, and repulsion from a grid or a tree."""

from collections.abc import Callable

import numpy as np

from tsne_cli.engine.affinity_sample import AffinitySample
from tsne_cli.engine.arrays import Array, Indices
from tsne_cli.engine.attraction import attract
from tsne_cli.engine.graph import conditional_graph, symmetrize
from tsne_cli.engine.islands import sparse_islands
from tsne_cli.engine.nearest import Neighbors
from tsne_cli.engine.neighbors import Search
from tsne_cli.engine.objective import Forces
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.repulsion import PRECISE, ROUGH, SCORED, Repulsion
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Space
from tsne_cli.sampling import sample_rows

WATCHED_ROWS = 300
POOR_RECALL = 0.9


class FastObjective:
    def __init__(
        self, space: Space, plan: Plan, advance: Callable[[int], None], search: Search | None
    ) -> None:
        self._pool, self._dims = space.pool, plan.dims
        search = search or space.search(plan.neighbors)
        self.order = search.order
        self.warnings = []
        if search.recall < POOR_RECALL:
            self.warnings.append(
                f"the search found about {search.recall:.0%} of each row's nearest neighbours; "
                "fewer columns, with --pca, would let it find more"
            )
        self._space, self._sample = space, AffinitySample(plan, self._pool)
        parts = conditional_graph(search, plan, self._sample, self._pool, advance)
        del search  # It holds a second copy of the data.
        self.islands = sparse_islands(space.rows, (part[:3] for part in parts))
        self.tiles = symmetrize(parts, self._pool)

        # The kernels take two columns or four. A line lies in a plane, and the rest stays zero.
        shape = 3, space.rows, 4 if plan.dims == 3 else 2
        self._points, self._attraction, self._repulsion = np.zeros(shape, np.float32)
        self._stiffness = np.empty(space.rows, np.float32)
        self._pulls = [
            attract.bind(*tiles, self._points, plan.dof, self._attraction, self._stiffness)
            for tiles in self.tiles
        ]
        self._repel, self._z = Repulsion(plan.rows, plan.dims, plan.dof, self._pool), 1.0

    def forces(self, points: Array, step: Step) -> Forces:
        self._hold(points)
        finish_attraction = self._pool.start(lambda pull: pull(), self._pulls)
        self._z = self._repel(self._points, PRECISE if step.precise else ROUGH, self._repulsion)
        finish_attraction()
        attraction, repulsion = self._attraction[:, : self._dims], self._repulsion[:, : self._dims]
        return Forces(attraction, repulsion, self._stiffness, self._z)

    def _hold(self, points: Array) -> None:
        for axis in range(self._dims):  # At once, NumPy would copy two numbers at a time.
            self._points[:, axis] = points[:, axis]

    def kl(self, points: Array) -> float:
        self._hold(points)
        z = self._repel(self._points, SCORED, np.empty_like(self._points))
        return self._sample.kl(points, z)

    def running_kl(self, points: Array) -> float:
        return self._sample.kl(points, self._z, WATCHED_ROWS)

    def nearest_rows(self, k: int, most_rows: int) -> tuple[Indices, Array]:
        chosen = sample_rows(len(self._sample.rows), most_rows)
        rows, (indices, distances) = self.order[self._sample.rows[chosen]], self._sample.found
        if k > indices.shape[1]:
            return rows, self._space.neighbors(rows, k).indices
        return rows, self.order[Neighbors(indices[chosen], distances[chosen]).nearest(k).indices]
