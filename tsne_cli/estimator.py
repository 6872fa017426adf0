"""`TSNE`: the engine behind scikit-learn's interface."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, get_args

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tsne_cli.analysis.scores import kl_divergence
from tsne_cli.api.options import progress_for, settings_of, warn_of
from tsne_cli.api.pipeline import preprocess
from tsne_cli.arrays import Array
from tsne_cli.data.dataset import Features
from tsne_cli.data.read.npy import as_csr
from tsne_cli.engine.fit import Fit, fit
from tsne_cli.engine.native.first_run import compile_kernels
from tsne_cli.engine.native.threads import open_pool, usable_cores
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.engine.plan import Plan, make_plan
from tsne_cli.engine.preprocess.centering import IdenticalRowsError
from tsne_cli.errors import TsneError
from tsne_cli.memory import require_memory
from tsne_cli.mentions import as_keyword
from tsne_cli.progress import Progress
from tsne_cli.settings import KEYWORDS, NAMED_STARTS, Metric, Settings, Tsne
from tsne_cli.values import AUTO

METRICS: dict[Any, Metric] = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
METRICS |= {name: name for name in get_args(Metric)}
FLOATS = [np.float64, np.float32]
# Each option of ours, with the parameter that sets it.
PARAMETERS = {"dims": "n_components", "iterations": "max_iter", "seed": "random_state"}
PARAMETERS |= {name: name for name in ("perplexity", "early_exaggeration", "learning_rate", "init")}
PARAMETERS |= {n: n for n in ("method", "metric", "exaggeration", "dof", "normalize", "pca")}
PARAMETERS["threads"] = "n_jobs"


class TSNE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """t-SNE with the parameters of `sklearn.manifold.TSNE`, and a `transform` for new rows.

    `exaggeration`, `dof`, `normalize` and `pca` are as on the command line, except that nothing is
    normalised or reduced unless asked for. `perplexity` may be a list, for one map at several
    scales. `n_iter_without_progress`, `min_grad_norm` and `angle` have no effect.

    After `fit`, `embedding_` is the map, `kl_divergence_` its loss, `n_iter_` the steps taken, and
    `learning_rate_` the rate.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: Any = "auto",
        early_exaggeration: float = 12.0,
        learning_rate: Any = "auto",
        max_iter: int | None = None,
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        init: Any = "pca",
        verbose: int = 0,
        random_state: Any = 0,
        method: str = "auto",
        angle: float = 0.5,
        n_jobs: int | None = None,
        exaggeration: float = 1.0,
        dof: Any = "auto",
        normalize: Any = None,
        pca: Any = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.early_exaggeration = early_exaggeration
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.method = method
        self.angle = angle
        self.n_jobs = n_jobs
        self.exaggeration = exaggeration
        self.dof = dof
        self.normalize = normalize
        self.pca = pca

    def fit(self, X: Any, y: Any = None) -> "TSNE":
        rows = self._checked(X, ensure_min_samples=2)
        self._reference: ReferenceMap | None = None
        self._stretch: float = 1.0
        with _in_our_terms():
            settings, is_graph = (
                self._settings(),
                self.metric == "precomputed" and sparse.issparse(rows),
            )
            plan, start = (
                self._plan(settings.tsne, rows.shape[0], is_graph),
                self._start(rows.shape[0]),
            )
            with progress_for(settings, stderr=False) as progress:
                try:
                    fitted, self.kl_divergence_ = self._fit(
                        rows, settings, plan, start, is_graph, progress
                    )
                    self.embedding_, problems = fitted.embedding * self._stretch, fitted.warnings
                except IdenticalRowsError:
                    self.embedding_, self.kl_divergence_ = (
                        np.zeros((plan.rows, plan.dims), np.float32),
                        0.0,
                    )
                    problems = ["all rows are identical, so the map is a single point"]
        warn_of(problems, lambda name, value: as_keyword(PARAMETERS.get(name, name), value))
        self.n_iter_, self.learning_rate_ = plan.iterations, plan.learning_rate
        self._n_features_out = plan.dims
        if self.verbose:
            print(f"KL divergence after {self.n_iter_} iterations: {self.kl_divergence_:.6f}")
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return np.asarray(self.fit(X).embedding_)

    def transform(self, X: Any) -> Array:
        """Places for new rows, each on its own. A row that was fitted lands on its own point."""
        check_is_fitted(self, "embedding_")
        if self._reference is None:
            raise ValueError(
                "transform needs the metric euclidean, cosine, correlation or manhattan, "
                "and fitted rows that differ"
            )
        rows = self._checked(X, reset=False)
        with _in_our_terms(), open_pool(self._threads()) as pool:
            return self._reference.place(self._normalizer.apply(rows), pool).points * self._stretch

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _checked(self, rows: Any, **checks: Any) -> Any:
        checks["ensure_all_finite"] = "allow-nan" if self.metric == "nan_euclidean" else True
        rows = validate_data(self, rows, accept_sparse="csr", dtype=FLOATS, **checks)
        return rows if isinstance(rows, np.ndarray) else as_csr("X", rows.copy())

    def _threads(self) -> int | None:
        jobs = self.n_jobs
        return max(usable_cores() + 1 + jobs, 1) if jobs and jobs < 0 else jobs or None

    def _settings(self) -> Settings:
        options = {name: getattr(self, parameter) for name, parameter in PARAMETERS.items()}
        del options["dims"], options["metric"], options["init"]
        scales = options["perplexity"]
        if not isinstance(scales, str | None):  # Below 1, it is the nearest row alone, as at 1.
            options["perplexity"] = [1 if 0 < each < 1 else each for each in np.ravel(scales)]
        options |= {name: None for name in ("perplexity", "dof") if str(options[name]) == AUTO}
        if not isinstance(self.random_state, Integral):
            options["seed"] = check_random_state(self.random_state).randint(2**31)
        options |= {
            "method": "fast" if self.method == "barnes_hut" else self.method,
            "normalize": self.normalize or "none",
            "pca": self.pca or 0,
            "threads": self._threads(),
            "quiet": not self.verbose,
        }
        return settings_of(options, KEYWORDS)

    def _plan(self, options: Tsne, rows: int, is_graph: bool) -> Plan:
        dims, init, method = self.n_components, self.init, options.method
        if not (isinstance(dims, Integral) and int(dims) >= 1):
            raise ValueError(f"n_components must be a whole number from 1, not {dims!r}")
        if isinstance(init, str) and init not in NAMED_STARTS:
            raise ValueError(f"init must be 'pca', 'random' or an array, not {init!r}")
        if self.n_components > 3 and (is_graph or method == "fast"):
            raise ValueError(
                "More than 3 components need method='exact', which takes no sparse graph"
            )
        method = "fast" if is_graph else "exact" if self.n_components > 3 else method
        # A graph has no principal components.
        init = "given" if not isinstance(init, str) else "random" if is_graph else init
        # scikit-learn's kernel, (1 + d²/v)^(−(v+1)/2), is ours at α = (v+1)/2 on a wider map.
        freedom, dof = max(self.n_components - 1, 1), options.dof
        if self.dof in (AUTO, None):
            dof = (freedom + 1) / 2
            self._stretch = math.sqrt(freedom / dof)
        options = replace(options, dims=int(dims), init=init, method=method, dof=dof)
        return make_plan(options, rows, lenient=True)

    def _start(self, rows: int) -> Array | None:
        if isinstance(self.init, str):
            return None
        start: Array = check_array(self.init, dtype=FLOATS)
        if start.shape != (rows, self.n_components):
            raise ValueError(f"init has the shape {start.shape}, not {(rows, self.n_components)}")
        if not np.ptp(start, axis=0).any():
            raise ValueError("init puts every row at one point")
        return start

    def _fit(
        self,
        rows: Any,
        settings: Settings,
        plan: Plan,
        start: Array | None,
        is_graph: bool,
        progress: Progress,
    ) -> tuple[Fit, float]:
        with open_pool(settings.running.threads) as pool:
            if plan.method == "fast":
                compile_kernels(pool.threads, progress)
            if is_graph:
                space: Space = DistanceMatrix(np.empty((plan.rows, 0), np.float32), 1, pool)
            else:
                features = self._features(rows)
                self._normalizer, projection, space = preprocess(
                    features, settings.preparing, pool, progress
                )
            fitted = fit(
                space, plan, progress, start, _known_neighbors(rows, plan) if is_graph else None
            )
            if isinstance(space, Coordinates):
                self._reference = ReferenceMap(projection, space.matrix, fitted.embedding, plan.dof)
            return fitted, kl_divergence(fitted, plan.dof, pool)

    def _features(self, rows: Any) -> Features:
        names = list(getattr(self, "feature_names_in_", [""] * rows.shape[1]))
        if (metric := None if self.metric_params else METRICS.get(self.metric)) is None:
            from sklearn.metrics import pairwise_distances

            require_memory(12 * rows.shape[0] ** 2, f"The metric {self.metric}", "Use fewer rows.")
            rows = pairwise_distances(rows, metric=self.metric, **self.metric_params or {})
        if metric in (None, "precomputed"):
            _check_distances(rows)
        return Features(rows, names, metric or "precomputed")


def _check_distances(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"X should be a square distance matrix, and its shape is {matrix.shape}")
    if matrix.min() < 0:
        raise ValueError("Distances should be positive or zero, and some are negative")


def _known_neighbors(graph: Any, plan: Plan) -> NeighborGraph:
    """From a sparse matrix of the distances to each row's nearest, as `kneighbors_graph` gives."""
    _check_distances(graph)
    entries = graph.tocoo()
    others = entries.row != entries.col
    owners, columns, distances = entries.row[others], entries.col[others], entries.data[others]
    counts = np.bincount(owners, minlength=plan.rows)
    if counts.min() < plan.neighbors:
        raise ValueError(
            f"This perplexity needs {plan.neighbors} neighbours a row, and X has {counts.min()}"
        )
    firsts = np.cumsum(counts) - counts
    kept = np.lexsort((distances, owners))[firsts[:, None] + np.arange(plan.neighbors)]
    squared = np.square(distances[kept] / (distances.mean() or 1)).astype(np.float32)
    found = Neighbors(columns[kept].astype(np.uint32), squared)
    return NeighborGraph(np.arange(plan.rows, dtype=np.uint32), found)


@contextmanager
def _in_our_terms() -> Iterator[None]:
    try:
        yield
    except TsneError as error:
        raise ValueError(error.in_terms_of(PARAMETERS)) from None
