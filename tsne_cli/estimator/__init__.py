"""`TSNE`: the engine behind scikit-learn's interface."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsne_cli.analysis.scores import kl_divergence
from tsne_cli.api.options import progress_for, warn_of
from tsne_cli.api.pipeline import preprocess
from tsne_cli.arrays import Array
from tsne_cli.data.read.npy import as_csr
from tsne_cli.engine.fit import fit
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.engine.plan import Plan, make_plan
from tsne_cli.engine.prepare import compile_for
from tsne_cli.engine.preprocess.centering import IdenticalRowsError
from tsne_cli.estimator.inputs import FLOATS, check_graph, features_of, given_start
from tsne_cli.estimator.parameters import (
    as_parameter,
    errors_naming_parameters,
    is_auto,
    settings_for,
    sklearn_kernel,
    threads_for,
)
from tsne_cli.settings import Settings
from tsne_cli.threads import open_pool


class TSNE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """t-SNE with the parameters of `sklearn.manifold.TSNE`, and a `transform` for new rows.

    `exaggeration`, `dof`, `normalize`, `pca` and `global_weight` are as on the command line, except
    that nothing is normalised or reduced unless asked for. `perplexity` may be a list, for one map
    at several scales. `n_iter_without_progress`, `min_grad_norm` and `angle` have no effect.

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
        global_weight: float = 0.0,
        device: str = "cpu",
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
        self.global_weight = global_weight
        self.device = device

    def fit(self, X: Any, y: Any = None) -> TSNE:
        rows = self._checked(X, ensure_min_samples=2)
        with errors_naming_parameters():
            settings = settings_for(self.get_params(deep=False), self._is_graph(rows))
            plan = make_plan(settings.tsne, rows.shape[0], lenient=True)
            self._reference: ReferenceMap | None = None
            self._stretch = sklearn_kernel(plan.dims)[1] if is_auto(self.dof) else 1.0
            try:
                points, self.kl_divergence_, problems = self._fit(rows, settings, plan)
            except IdenticalRowsError:
                points, self.kl_divergence_ = np.zeros((plan.rows, plan.dims), np.float32), 0.0
                problems = ["all rows are identical, so the map is a single point"]
        self.embedding_, self._n_features_out = points * self._stretch, plan.dims
        self.n_iter_, self.learning_rate_ = plan.iterations, plan.learning_rate
        warn_of(problems, as_parameter)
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
        with errors_naming_parameters(), open_pool(threads_for(self.n_jobs)) as pool:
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

    def _is_graph(self, rows: Any) -> bool:
        return self.metric == "precomputed" and not isinstance(rows, np.ndarray)

    def _fit(self, rows: Any, settings: Settings, plan: Plan) -> tuple[Array, float, list[str]]:
        start = given_start(self.init, plan)
        threads = settings.running.threads
        with progress_for(settings, stderr=False) as progress, open_pool(threads) as pool:
            if plan.method == "fast":
                compile_for(plan.rows, pool, progress)
            names = list(getattr(self, "feature_names_in_", [""] * rows.shape[1]))
            features = features_of(rows, names, self.metric, self.metric_params)
            if self._is_graph(rows):
                check_graph(rows, plan)
            self._normalizer, projection, space, _ = preprocess(
                features, settings.preparing, pool, progress
            )
            fitted = fit(space, plan, progress, start)
            if space.metric != "precomputed":
                self._reference = ReferenceMap(projection, space.matrix, fitted.embedding, plan.dof)
            return fitted.embedding, kl_divergence(fitted, plan.dof, pool), fitted.warnings
