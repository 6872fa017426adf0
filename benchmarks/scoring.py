"""The scores of any tool's map, from exact neighbours. No code is shared with the product."""

from pathlib import Path

import numba
import numpy as np
from features import Feature
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.manifold._t_sne import _joint_probabilities_nn
from sklearn.neighbors import NearestNeighbors

LARGEST_FULLY_SCORED = 100_000
SAMPLED_ROWS = 20_000
# In SciPy's names. Correlation is the cosine of centred rows, which scikit-learn finds far sooner.
METRICS = {"precomputed": "euclidean", "manhattan": "cityblock", "correlation": "cosine"}

# How far a map may fall behind the reference: KL as a share, the others as differences.
GATE = {"kl": 0.005, "neighbors_kept": 0.003, "same_label": 0.01, "distance_correlation": 0.05}


class Judge:
    """Scores maps of one input. Past 100,000 rows it samples rows and gives no KL."""

    def __init__(self, inputs: Path, feature: Feature, folder: Path) -> None:
        self.matrix, self.labels = np.load(inputs / "x.npy"), np.load(inputs / "labels.npy")
        self.feature, self.metric = feature, METRICS.get(feature.metric, feature.metric)
        if feature.metric == "correlation":
            self.matrix -= self.matrix.mean(axis=1, keepdims=True)
        shuffled = np.random.default_rng(0).permutation(len(self.matrix))
        self.whole = len(shuffled) <= LARGEST_FULLY_SCORED
        self.rows = np.sort(shuffled if self.whole else shuffled[:SAMPLED_ROWS])
        self.spread_rows = shuffled[:1000]
        if not (folder / "neighbors.npy").exists():
            self._search(folder)
        self.neighbors = np.load(folder / "neighbors.npy")
        self.affinities = sparse.load_npz(folder / "p.npz").tocoo() if self.whole else None

    def _search(self, folder: Path) -> None:
        index = NearestNeighbors(algorithm="brute", metric=self.metric)
        index.fit(self.matrix.astype(np.float64))
        if self.whole:
            perplexities = self.feature.perplexities
            graph = index.kneighbors_graph(n_neighbors=3 * max(perplexities), mode="distance")
            nearest = graph.indices.reshape(len(self.rows), -1)[:, :10].copy()
            graph.data **= 2
            joint = sum(_joint_probabilities_nn(graph, each, 0) for each in perplexities)
            sparse.save_npz(folder / "p.npz", joint / len(perplexities), False)
        else:
            nearest = self._others(
                index.kneighbors(self.matrix[self.rows].astype(np.float64), 11)[1]
            )
        np.save(folder / "neighbors.npy", nearest)

    def _others(self, nearest: np.ndarray) -> np.ndarray:
        itself_last = np.argsort(nearest == self.rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(nearest, itself_last, axis=1)[:, :-1]

    def score(self, embedding: np.ndarray) -> dict[str, float]:
        points = embedding.astype(np.float64)
        on_map = self._others(KDTree(points).query(points[self.rows], 11)[1])
        spread = self.spread_rows
        distances = pdist(self.matrix[spread], self.metric), pdist(points[spread])
        scores = {
            "neighbors_kept": (on_map[:, :, None] == self.neighbors[:, None]).any(axis=2).mean(),
            "same_label": (self.labels[on_map] == self.labels[self.rows, None]).mean(),
            "distance_correlation": spearmanr(*distances).statistic,
        }
        if (p := self.affinities) is not None:
            x, y, z = np.pad(points, [(0, 0), (0, 3 - points.shape[1])]).T.copy()
            scores["kl"] = _kl(p.row, p.col, p.data, x, y, z, float(self.feature.dof))
        return {name: float(value) for name, value in scores.items()}


@numba.njit(fastmath=True, error_model="numpy", cache=True)
def _kl(rows, columns, affinities, x, y, z, dof):
    def base(i, j):
        return 1 + ((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2) / dof

    total = divergence = 0.0
    for i in range(len(x)):
        if dof == 1:
            for j in range(i):
                total += 1 / base(i, j)
        else:
            for j in range(i):
                total += base(i, j) ** -dof
    for entry, p in enumerate(affinities):
        divergence += p * (np.log(max(p, 1e-300)) + dof * np.log(base(rows[entry], columns[entry])))
    return divergence + np.log(2 * total)


def failed_gates(scores: dict[str, float], reference: dict[str, float]) -> list[str]:
    """The scores on which a map is further behind the reference than the gate allows."""
    behind = {
        name: scores[name] / value - 1 if name == "kl" else value - scores[name]
        for name, value in reference.items()
    }
    return [name for name, gap in behind.items() if gap > GATE[name]]
