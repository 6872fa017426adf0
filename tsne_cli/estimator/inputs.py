"""What scikit-learn's interface lets in: any metric, a graph of neighbours, and a given start."""

from typing import Any, get_args

import numpy as np
from sklearn.utils import check_array

from tsne_cli.arrays import Array
from tsne_cli.data.dataset import Features
from tsne_cli.engine.neighbors.listed import usual_degree
from tsne_cli.engine.plan import Plan
from tsne_cli.memory import require_memory
from tsne_cli.settings import Metric

METRICS: dict[Any, Metric] = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
METRICS |= {name: name for name in get_args(Metric)}
FLOATS = [np.float64, np.float32]


def features_of(rows: Any, names: list[str], metric: Any, arguments: Any) -> Features:
    """A metric that the engine lacks goes through a full matrix of distances."""
    if (native := None if arguments else METRICS.get(metric)) is None:
        from sklearn.metrics import pairwise_distances

        require_memory(12 * rows.shape[0] ** 2, f"The metric {metric}", "Use fewer rows.")
        rows, native = pairwise_distances(rows, metric=metric, **arguments or {}), "precomputed"
    if native == "precomputed":
        _check_distances(rows)
    return Features(rows, names, native)


def given_start(init: Any, plan: Plan) -> Array | None:
    if isinstance(init, str):
        return None
    start: Array = check_array(init, dtype=FLOATS)
    if start.shape != (plan.rows, plan.dims):
        raise ValueError(f"init has the shape {start.shape}, not {(plan.rows, plan.dims)}")
    if not np.ptp(start, axis=0).any():
        raise ValueError("init puts every row at one point")
    return start


def _check_distances(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"X should be a square distance matrix, and its shape is {matrix.shape}")
    if matrix.min() < 0:
        raise ValueError("Distances should be positive or zero, and some are negative")


def check_graph(graph: Any, plan: Plan) -> None:
    """A sparse matrix of the distances to each row's nearest, as `kneighbors_graph` gives."""
    if (listed := usual_degree(graph)) < plan.neighbors:
        raise ValueError(
            f"This perplexity needs {plan.neighbors} neighbours a row, and X has {listed}"
        )
