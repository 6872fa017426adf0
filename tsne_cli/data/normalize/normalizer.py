"""Fitting a normalising method to one table, and applying it to that one and to later rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.dataset import Features
from tsne_cli.data.normalize.auto import ColumnSample, are_counts, choose_method
from tsne_cli.data.normalize.counts import COMPONENTS, CountScaling, depth_factors, fit_counts
from tsne_cli.data.normalize.one_hot import OneHot
from tsne_cli.data.normalize.scaling import Scaling, fit_scaling
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.matrices import (
    AnyMatrix,
    dense,
    each_value,
    resident_bytes,
    unit_rows,
    values_of,
    widened,
)
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option
from tsne_cli.settings import ANGULAR_METRICS, Normalization, Preparing
from tsne_cli.threads import ONE_THREAD, Pool

# The cofactors that each field uses by convention.
MASS_COFACTOR = 5.0
FLOW_COFACTOR = 150.0
WEIGHED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Normalizer:
    """A method with all that it learned from one table, so that later rows get the same."""

    method: Normalization
    cofactor: float | None = None
    scaling: Scaling | None = None
    counts: CountScaling | None = None
    one_hot: OneHot | None = None
    reason: str = ""
    components: int | None = None
    """How many principal components this kind of data wants, if it has a convention."""
    notes: tuple[str, ...] = ()

    def apply(self, matrix: AnyMatrix, pool: Pool = ONE_THREAD) -> AnyMatrix:
        if not self.one_hot:
            return self._scale(matrix, pool)
        measurements = np.delete(matrix := dense(matrix), self.one_hot.places, axis=1)
        scaled = dense(self._scale(measurements, pool)) if measurements.size else measurements
        return self.one_hot.beside(scaled, matrix)

    def owners(self, width: int) -> Array:
        """For each column that `apply` gives, the feature that it comes from."""
        places, widths = (self.one_hot.places, self.one_hot.widths) if self.one_hot else ([], [])
        measured = np.delete(np.arange(width), places)
        measured = measured[self.counts.genes] if self.counts else measured
        return np.concatenate([measured, np.repeat(places, widths)]).astype(np.intp)

    def narrowed(self, places: Array) -> Normalizer:
        """For rows that have only these features, of which none is a category."""
        counts, scaling = self.counts and self.counts.narrowed(places), self.scaling
        if scaling:
            scaling = replace(scaling, offset=scaling.offset[places], scale=scaling.scale[places])
        return replace(self, counts=counts, scaling=scaling)

    def compression(self, matrix: AnyMatrix) -> Callable[[Array], Array]:
        """What `log` or `arcsinh` does to any column of the matrix, even a gene not kept."""
        if cofactor := self.cofactor:
            return lambda values: np.arcsinh(values / cofactor)
        factors = depth_factors(matrix) if self.counts else 1
        return lambda values: np.log1p(values * factors)

    # A cell near the largest float may overflow, and is then clipped.
    @np.errstate(over="ignore")
    def _scale(self, matrix: AnyMatrix, pool: Pool) -> AnyMatrix:
        matrix = matrix if self.method == "none" else widened(matrix)
        if self.method == "log":
            _refuse_negatives(matrix)
            return self.counts.apply(matrix) if self.counts else each_value(matrix, np.log1p)
        if cofactor := self.cofactor:
            return each_value(matrix, lambda x: np.arcsinh(x / cofactor))
        if self.scaling:
            return self.scaling.apply(matrix, pool)
        return unit_rows(matrix) if self.method == "l2" else matrix


def fit_normalizer(features: Features, preparing: Preparing, pool: Pool = ONE_THREAD) -> Normalizer:
    if not features.levels:
        return _fit_measurements(features, preparing, pool)
    measurements = features.measurements()
    sample = dense(measurements.matrix[sample_rows(features.matrix.shape[0], WEIGHED_ROWS)])
    normalizer = Normalizer("none", reason="categories alone")
    if measurements.names:
        normalizer = _fit_measurements(measurements, preparing, pool)
        sample = dense(normalizer.apply(sample))
    return replace(normalizer, one_hot=OneHot.fit(features, sample))


@np.errstate(over="ignore")
def fit_compression(features: Features, preparing: Preparing) -> Normalizer:
    """Only `log` and `arcsinh`, which change what a single column looks like."""
    method = _resolve(features, preparing)[0]
    method = method if method in ("log", "arcsinh") else "none"
    return _fit(features, method, preparing.cofactor, ONE_THREAD)


# A cell near the largest float may overflow a fence or a range, which then lies at infinity.
@np.errstate(over="ignore")
def _fit_measurements(features: Features, preparing: Preparing, pool: Pool) -> Normalizer:
    matrix = features.matrix
    method, reason = _resolve(features, preparing)
    if method != "none":
        size = values_of(matrix).size * max(matrix.dtype.itemsize, 4)
        require_memory(2 * size + resident_bytes(matrix), "Normalising")
        features = replace(features, matrix=widened(matrix))
    normalizer = _fit(features, method, preparing.cofactor, pool)
    notes = []
    if counts := normalizer.counts:
        notes.append(
            f"scaled each row to {counts.library_size:,.0f} counts, took logarithms, and kept the "
            f"{counts.genes.size:,} most variable of {matrix.shape[1]:,} columns"
        )
    is_expression = counts or (method == "none" and features.kind == "counts")
    components = COMPONENTS if is_expression else None
    return replace(normalizer, reason=reason, components=components, notes=tuple(notes))


def _resolve(features: Features, preparing: Preparing) -> tuple[Normalization, str]:
    method = preparing.normalize
    if preparing.cofactor is not None:
        if method not in (None, "arcsinh"):
            raise UsageError(
                f"{option('cofactor')} goes with {option('normalize', 'arcsinh')} only"
            )
        method = "arcsinh"
    if features.metric == "precomputed":
        if method not in (None, "none"):
            raise UsageError(
                f"{option('normalize', method)} would change what the distances mean",
                f"Leave it out, or add {option('metric', 'euclidean')} to embed the rows as "
                "features.",
            )
        return "none", "distances"
    if method is not None:
        return method, "as asked"
    if preparing.batch_method:
        return preparing.batch_method, "as for other files with these columns"
    method, reason = choose_method(features)
    if method == "standard" and features.metric in ANGULAR_METRICS:
        return "none", f"shifting the columns would change each row's {features.metric}"
    return method, reason


def _fit(
    features: Features, method: Normalization, cofactor: float | None, pool: Pool
) -> Normalizer:
    if method == "arcsinh":
        usual = FLOW_COFACTOR if features.kind == "flow" else MASS_COFACTOR
        return Normalizer(method, cofactor or features.stated.cofactor or usual)
    if method in ("standard", "minmax"):
        return Normalizer(method, scaling=fit_scaling(features.matrix, method, pool))
    if method == "log":
        _refuse_negatives(features.matrix)
        sampled = ColumnSample.of(features)
        if sampled.spreads.size and (features.kind == "counts" or are_counts(features, sampled)):
            return Normalizer(method, counts=fit_counts(features.matrix))
    return Normalizer(method)


def _refuse_negatives(matrix: AnyMatrix) -> None:
    if (lowest := values_of(matrix).min(initial=0)) < 0:
        raise TsneError(
            f"{option('normalize', 'log')} needs values from 0 up, and the lowest is {lowest:g}",
            f"Try {option('normalize', 'arcsinh')}, which takes negative values too.",
        )
