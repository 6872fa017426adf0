"""Putting the features on the scale that distances should be measured in."""

from dataclasses import dataclass, field

import numpy as np

from tsne_cli.data.counts import COMPONENTS, CountScaling, fit_counts
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.kinds import Survey, are_counts, choose_method
from tsne_cli.data.scaling import Scaling, fit_scaling
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.matrices import AnyMatrix, each_value, unit_rows, values_of
from tsne_cli.memory import require_memory
from tsne_cli.settings import ANGULAR_METRICS, Normalization, Preparing

MASS_COFACTOR = 5.0
FLOW_COFACTOR = 150.0


@dataclass(frozen=True, eq=False)
class Normalizer:
    """A method with all that it learned from one table, so that later rows get the same."""

    method: Normalization
    cofactor: float | None = None
    scaling: Scaling | None = None
    counts: CountScaling | None = None

    # A cell near the largest float may overflow, and is then clipped.
    @np.errstate(over="ignore")
    def apply(self, matrix: AnyMatrix) -> AnyMatrix:
        if self.method == "log":
            _refuse_negatives(matrix)
            return self.counts.apply(matrix) if self.counts else each_value(matrix, np.log1p)
        if cofactor := self.cofactor:
            return each_value(matrix, lambda x: np.arcsinh(x / cofactor))
        if self.scaling:
            return self.scaling.apply(matrix)
        return unit_rows(matrix) if self.method == "l2" else matrix


@dataclass(frozen=True, eq=False)
class Normalized:
    matrix: AnyMatrix
    normalizer: Normalizer
    reason: str
    components: int | None = None
    """How many principal components this kind of data wants, if it has a convention."""
    notes: list[str] = field(default_factory=list)

    @property
    def method(self) -> Normalization:
        return self.normalizer.method


# A cell near the largest float may overflow a fence or a range, which then lies at infinity.
@np.errstate(over="ignore")
def normalize(dataset: Dataset, preparing: Preparing) -> Normalized:
    matrix = dataset.features
    method, reason = _resolve(dataset, preparing)
    if method != "none":
        require_memory(
            3 * values_of(matrix).nbytes, "Normalising", "Take fewer rows with --sample."
        )
    normalizer = _fit(dataset, method, preparing.cofactor)
    notes = []
    if counts := normalizer.counts:
        notes.append(
            f"scaled each row to {counts.library_size:,.0f} counts, took logarithms, and kept the "
            f"{counts.genes.size:,} most variable of {matrix.shape[1]:,} columns"
        )
    is_expression = counts or (method == "none" and dataset.kind == "counts")
    components = COMPONENTS if is_expression else None
    return Normalized(normalizer.apply(matrix), normalizer, reason, components, notes)


def _resolve(dataset: Dataset, preparing: Preparing) -> tuple[Normalization, str]:
    method = preparing.normalize
    if preparing.cofactor is not None:
        if method not in (None, "arcsinh") or not preparing.cofactor > 0:
            raise UsageError("--cofactor takes a positive number, for --normalize arcsinh")
        method = "arcsinh"
    if dataset.metric == "precomputed":
        if method not in (None, "none"):
            raise UsageError(
                f"--normalize {method} would change what the distances mean",
                "Leave it out, or add --metric euclidean to embed the rows as features.",
            )
        return "none", "distances"
    if method is not None:
        return method, "as asked"
    method, reason = choose_method(dataset)
    if method == "standard" and dataset.metric in ANGULAR_METRICS:
        return "none", f"shifting the columns would change each row's {dataset.metric}"
    return method, reason


def _fit(dataset: Dataset, method: Normalization, cofactor: float | None) -> Normalizer:
    if method == "arcsinh":
        usual = FLOW_COFACTOR if dataset.kind == "flow" else MASS_COFACTOR
        return Normalizer(method, cofactor or usual)
    if method in ("standard", "minmax"):
        return Normalizer(method, scaling=fit_scaling(dataset.features, method))
    if method == "log":
        _refuse_negatives(dataset.features)
        survey = Survey.of(dataset)
        if survey.spreads.size and (dataset.kind == "counts" or are_counts(dataset, survey)):
            return Normalizer(method, counts=fit_counts(dataset.features))
    return Normalizer(method)


def _refuse_negatives(matrix: AnyMatrix) -> None:
    if (lowest := values_of(matrix).min(initial=0)) < 0:
        raise TsneError(
            f"--normalize log needs values from 0 up, and the lowest is {lowest:g}",
            "Try --normalize arcsinh, which takes negative values too.",
        )
