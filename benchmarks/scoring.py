"""The scores of any tool's map, from exact neighbours. No code is shared with the product."""

from pathlib import Path

import numba
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.manifold._t_sne import _joint_probabilities_nn
from sklearn.neighbors import NearestNeighbors

PERPLEXITY = 30
LARGEST_FULLY_SCORED = 100_000
SAMPLED_ROWS = 20_000

# How far a map may fall behind the reference: KL as a share, the others as differences.
GATE = {"kl": 0.005, "neighbors_kept": 0.003, "same_label": 0.01, "distance_correlation": 0.05}


class Judge:
    """Scores maps of one input. Past 100,000 rows it samples rows and gives no KL."""

    def __init__(self, folder: Path) -> None:
        self.matrix, self.labels = np.load(folder / "x.npy"), np.load(folder / "labels.npy")
        shuffled = np.random.default_rng(0).permutation(len(self.matrix))
        self.whole = len(shuffled) <= LARGEST_FULLY_SCORED
        self.rows = np.sort(shuffled if self.whole else shuffled[:SAMPLED_ROWS])
        self.spread_rows = shuffled[:1000]
        if not (folder / "neighbors.npy").exists():
            self._search(folder)
        self.neighbors = np.load(folder / "neighbors.npy")
        self.affinities = sparse.load_npz(folder / "p.npz").tocoo() if self.whole else None

    def _search(self, folder: Path) -> None:
        index = NearestNeighbors(algorithm="brute").fit(self.matrix.astype(np.float64))
        if self.whole:
            graph = index.kneighbors_graph(n_neighbors=3 * PERPLEXITY, mode="distance")
            nearest = graph.indices.reshape(len(self.rows), -1)[:, :10].copy()
            graph.data **= 2
            sparse.save_npz(folder / "p.npz", _joint_probabilities_nn(graph, PERPLEXITY, 0), False)
        else:
            nearest = self._others(index.kneighbors(self.matrix[self.rows], 11)[1])
        np.save(folder / "neighbors.npy", nearest)

    def _others(self, nearest: np.ndarray) -> np.ndarray:
        itself_last = np.argsort(nearest == self.rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(nearest, itself_last, axis=1)[:, :-1]

    def score(self, embedding: np.ndarray) -> dict[str, float]:
        points = embedding.astype(np.float64)
        on_map = self._others(KDTree(points).query(points[self.rows], 11)[1])
        distances = pdist(self.matrix[self.spread_rows]), pdist(points[self.spread_rows])
        scores = {
            "neighbors_kept": (on_map[:, :, None] == self.neighbors[:, None]).any(axis=2).mean(),
            "same_label": (self.labels[on_map] == self.labels[self.rows, None]).mean(),
            "distance_correlation": spearmanr(*distances).statistic,
        }
        if (p := self.affinities) is not None:
            kernel = 1 / (1 + ((points[p.row] - points[p.col]) ** 2).sum(axis=1))
            z = _kernel_sum(*points.T.copy())
            scores["kl"] = p.data @ np.log(np.maximum(p.data, 1e-300) * z / kernel)
        return {name: float(value) for name, value in scores.items()}


@numba.njit(fastmath=True, error_model="numpy", cache=True)
def _kernel_sum(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total += 1 / (1 + (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2)
    return 2 * total


def failed_gates(scores: dict[str, float], reference: dict[str, float]) -> list[str]:
    """The scores on which a map is further behind the reference than the gate allows."""
    behind = {
        name: scores[name] / value - 1 if name == "kl" else value - scores[name]
        for name, value in reference.items()
    }
    return [name for name, gap in behind.items() if gap > GATE[name]]
