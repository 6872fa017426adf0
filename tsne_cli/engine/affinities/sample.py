"""Some rows of the unthinned P, kept from the search, so that scoring a map needs no second one."""

import numpy as np

from tsne_cli.arrays import Array, Indices, sample_rows, slices
from tsne_cli.engine.affinities.calibration import LOWEST_LOGIT, Calibration
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.plan import Plan
from tsne_cli.threads import Pool

# Enough for KL to within 1%. Long rows vary less, so fewer of them do.
MOST_SAMPLED, FEWEST_SAMPLED, ENTRIES = 15_000, 4_000, 1_500_000
# Rows differ far less in their entropy than in how the map stretches them.
ENTROPY_ROWS = 3_000


class AffinitySample:
    """Rows are numbered by their place in `order`."""

    def __init__(self, plan: Plan, order: Indices) -> None:
        self.order, self._dof = order, plan.dof
        self._known_entropy: float | None = None
        count = min(max(ENTRIES // plan.neighbors, FEWEST_SAMPLED), MOST_SAMPLED)
        self.rows = sample_rows(plan.rows, count)
        shape = len(self.rows), plan.neighbors
        self.found = Neighbors.empty(*shape)
        self._conditional = np.empty(shape, np.float32)
        # Enough about every row to give its p(j|i) for any squared distance.
        self._nearest, self._radius = np.empty((2, plan.rows), np.float32)
        self._precision, self._peak = np.empty((2, len(plan.perplexities), plan.rows), np.float32)

    def record(
        self, span: slice, found: Neighbors, scales: list[Calibration], conditional: Array
    ) -> None:
        self._nearest[span] = found.distances.min(axis=1)
        self._radius[span] = found.distances.max(axis=1)
        self._precision[:, span] = [scale.precisions for scale in scales]
        self._peak[:, span] = [scale.affinities.max(axis=1) for scale in scales]
        kept = slice(*np.searchsorted(self.rows, np.array([span.start, span.stop], np.uint32)))
        own = self.rows[kept] - span.start
        self.found.indices[kept] = found.indices[own]
        self.found.distances[kept] = found.distances[own]
        self._conditional[kept] = conditional[own]

    def kl(self, points: Array, z: float, pool: Pool, most_rows: int = MOST_SAMPLED) -> float:
        """Σ p log(p / q). Each term is symmetric in i and j, so p(j|i) / n can weigh it."""
        chosen = sample_rows(len(self.rows), most_rows)
        axes = np.ascontiguousarray(points.T)

        def stretch(block: slice) -> float:
            own = chosen[block]
            rows, others = self.rows[own, None], self.found.indices[own].astype(np.intp)
            apart = sum(np.square(axis.take(others) - axis[rows]) for axis in axes)
            logs = np.log(1 + apart / np.float32(self._dof))
            return float(np.vecdot(self._conditional[own], logs).sum(dtype=np.float64))

        stretches = sum(pool.map(stretch, slices(len(chosen), 500)))
        self._known_entropy = self._known_entropy or self._entropy(pool)
        return float(self._dof * stretches / len(chosen) + np.log(z) - self._known_entropy)

    def _entropy(self, pool: Pool) -> float:
        chosen = sample_rows(len(self.rows), ENTROPY_ROWS)

        def entropy(block: slice) -> float:
            own = chosen[block]
            others, distances = self.found.indices[own].astype(np.intp), self.found.distances[own]
            gaps = np.maximum(distances - self._nearest[others], 0, dtype=np.float64)
            logits = np.maximum(-self._precision[:, others] * gaps, LOWEST_LOGIT)
            returned = (self._peak[:, others] * np.exp(logits)).mean(axis=0)
            returned *= distances <= self._radius[others] * np.float32(1 + 1e-5)
            joint = (self._conditional[own] + returned) / (2 * len(self.order))
            return -float(np.vecdot(self._conditional[own], np.log(joint)).sum())

        return sum(pool.map(entropy, slices(len(chosen), 250))) / len(chosen)
