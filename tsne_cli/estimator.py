"""`TSNE`: the engine behind scikit-learn's interface."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, get_args

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from tsne_cli import data
from tsne_cli.data.readers.arrays import as_csr
from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.nearest import Neighbors
from tsne_cli.engine.placing import Atlas
from tsne_cli.engine.plan import FEWEST_ROWS, Plan, make_plan
from tsne_cli.engine.pool import Pool, open_pool, usable_cores
from tsne_cli.engine.remembered import RememberedSearch
from tsne_cli.engine.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.errors import TsneError
from tsne_cli.jobs import stages
from tsne_cli.jobs.progress import Progress
from tsne_cli.memory import require_memory
from tsne_cli.settings import DEFAULT_PERPLEXITY, Metric, Normalization, Preparing, Settings, Tsne

METRICS: dict[Any, Metric] = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
METRICS |= {name: name for name in get_args(Metric)}
METHODS: dict[str, Any] = {"auto": None, "exact": "exact", "fast": "fast", "barnes_hut": "fast"}
FLAG = re.compile(r"--[a-z-]+")
FLOATS = [np.float64, np.float32]
POSITIVE = Interval(Real, 0, None, closed="neither")


class TSNE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """t-SNE with the parameters of `sklearn.manifold.TSNE`, and a `transform` for new rows.

    `exaggeration`, `dof`, `normalize` and `pca` are as on the command line, but that nothing is
    normalised or narrowed unless asked for. `perplexity` may be a list, for one map at several
    scales. `n_iter_without_progress`, `min_grad_norm`, `angle` and `verbose` are accepted and
    have no effect.

    After `fit`, `embedding_` is the map, `kl_divergence_` its loss, `n_iter_` the steps taken, and
    `learning_rate_` the rate.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "perplexity": [POSITIVE, "array-like"],
        "early_exaggeration": [Interval(Real, 1, None, closed="left")],
        "learning_rate": [StrOptions({"auto"}), POSITIVE],
        "max_iter": [None, Interval(Integral, 1, None, closed="left")],
        "metric": [str, callable],
        "metric_params": [dict, None],
        "init": [StrOptions({"pca", "random"}), "array-like"],
        "random_state": ["random_state"],
        "method": [StrOptions(set(METHODS))],
        "n_jobs": [None, Integral],
        "exaggeration": [POSITIVE],
        "dof": [Interval(Real, 0.1, 100, closed="both")],
        "normalize": [None, StrOptions({"auto", *get_args(Normalization)})],
        "pca": [None, StrOptions({"auto"}), Interval(Integral, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: Any = DEFAULT_PERPLEXITY,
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
        dof: float = 1.0,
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
        self._validate_params()
        rows = self._checked(X, ensure_min_samples=FEWEST_ROWS)
        self._normalizer: data.Normalizer | None = None
        self._atlas: Atlas | None = None
        with _as_value_errors(), open_pool(self._threads()) as pool:
            plan, search = self._plan(rows.shape[0]), None
            if self.metric == "precomputed" and sparse.issparse(rows):
                plan = replace(plan, method="fast", init="random")
                search = _known_neighbors(rows, plan)
                space: Space = DistanceMatrix(np.empty((plan.rows, 0), np.float32), 1, pool)
            else:
                space = self._space(rows, plan, pool)
            result = stages.optimize(space, plan, Progress(), self._start(plan), search)
            self.embedding_, self.kl_divergence_ = result.embedding, result.kl()
        if self._atlas:
            self._atlas = replace(self._atlas, embedding=result.embedding.copy())
        self.n_iter_, self.learning_rate_ = plan.iterations, plan.learning_rate
        self._n_features_out = plan.dims
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        return self.fit(X).embedding_

    def transform(self, X: Any) -> Matrix:
        """Places for new rows, each on its own. A row that was fitted lands on its own point."""
        check_is_fitted(self, "embedding_")
        if self._atlas is None or self._normalizer is None:
            raise ValueError(
                "transform needs the metric euclidean, cosine, correlation or manhattan"
            )
        rows = self._checked(X, reset=False)
        with _as_value_errors(), open_pool(self._threads()) as pool:
            return self._atlas.place(self._normalizer.apply(rows), pool).points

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
        return max(usable_cores() + 1 + jobs, 1) if jobs and jobs < 0 else jobs

    def _plan(self, rows: int) -> Plan:
        scales = tuple(np.ravel(self.perplexity).astype(float).tolist())
        if not scales or min(scales) <= 0:
            raise ValueError("Each perplexity must be positive")
        if self.n_components > 3 and METHODS[self.method] == "fast":
            raise ValueError("More than 3 components need method='exact'")
        is_seed = isinstance(self.random_state, Integral)
        options = Tsne(
            perplexity=() if scales == (DEFAULT_PERPLEXITY,) else scales,
            learning_rate=None if self.learning_rate == "auto" else float(self.learning_rate),
            iterations=self.max_iter,
            early_exaggeration=float(self.early_exaggeration),
            exaggeration=float(self.exaggeration),
            dof=float(self.dof),
            dims=self.n_components,
            init=self.init if isinstance(self.init, str) else "given",
            method="exact" if self.n_components > 3 else METHODS[self.method],
            seed=self.random_state
            if is_seed
            else check_random_state(self.random_state).randint(2**31),
        )
        # scikit-learn takes any perplexity below the row count, so programs written for it may.
        return make_plan(options, rows, largest=rows - 1)

    def _start(self, plan: Plan) -> Array | None:
        if isinstance(self.init, str):
            return None
        start: Array = check_array(self.init, dtype=FLOATS)
        if start.shape != (plan.rows, plan.dims):
            raise ValueError(f"init has the shape {start.shape}, not {(plan.rows, plan.dims)}")
        if not np.ptp(start, axis=0).any():
            raise ValueError("init puts every row at one point")
        return start

    def _space(self, rows: Any, plan: Plan, pool: Pool) -> Space:
        metric = None if self.metric_params else METRICS.get(self.metric)
        if metric is None:
            from sklearn.metrics import pairwise_distances

            require_memory(12 * plan.rows**2, f"The metric {self.metric}", "Use fewer rows.")
            rows = pairwise_distances(rows, metric=self.metric, **self.metric_params or {})
            metric = "precomputed"
        if metric == "precomputed":
            check_non_negative(rows, "TSNE with precomputed distances")
            if rows.shape[0] != rows.shape[1]:
                raise ValueError("X should be a square distance matrix")
        preparing = Preparing(
            normalize=None if self.normalize == "auto" else self.normalize or "none",
            pca=None if self.pca == "auto" else self.pca or 0,
        )
        names = list(getattr(self, "feature_names_in_", [""] * rows.shape[1]))
        dataset = data.Dataset(rows, names, np.ones(plan.rows, bool), metric, plan.rows)
        settings = Settings(preparing=preparing)
        _, normalized, prepared = stages.make_ready(dataset, "X", settings, plan, pool, Progress())
        if isinstance(prepared.space, Coordinates):
            self._normalizer = normalized.normalizer
            self._atlas = Atlas(prepared.projection, prepared.space.matrix, dof=plan.dof)
        return prepared.space


def _known_neighbors(graph: Any, plan: Plan) -> RememberedSearch:
    """From a sparse matrix of the distances to each row's nearest, as `kneighbors_graph` gives."""
    check_non_negative(graph, "TSNE with precomputed distances")
    entries = graph.tocoo()
    others = entries.row != entries.col
    owners, columns, distances = entries.row[others], entries.col[others], entries.data[others]
    counts = np.bincount(owners, minlength=plan.rows)
    if graph.shape[1] != plan.rows or counts.min() < plan.neighbors:
        raise ValueError(
            f"X should be square, with the distances to {plan.neighbors} neighbours a row"
        )
    firsts = np.cumsum(counts) - counts
    kept = np.lexsort((distances, owners))[firsts[:, None] + np.arange(plan.neighbors)]
    squared = np.square(distances[kept] / (distances.mean() or 1)).astype(np.float32)
    found = Neighbors(columns[kept].astype(np.uint32), squared)
    return RememberedSearch(np.arange(plan.rows, dtype=np.uint32), found)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except TsneError as error:
        flags = {flag: flag[2:].replace("-", "_") for flag in FLAG.findall(error.in_one_line())}
        # Advice that names an option with no parameter is of no use here.
        has_parameters = all(name in TSNE._parameter_constraints for name in flags.values())
        text = error.in_one_line() if has_parameters else error.message
        raise ValueError(FLAG.sub(lambda flag: flags[flag[0]], text)) from None
