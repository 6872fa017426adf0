"""Putting the features on the scale that distances should be measured in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tsne_cli.data.counts import COMPONENTS, fit_counts, scale_rows, with_values
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.kinds import Survey, are_counts, choose_method
from tsne_cli.data.scaling import fit_scaling
from tsne_cli.data.table import Array, Matrix
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.memory import require_memory
from tsne_cli.settings import Normalization, Preparing

MASS_COFACTOR = 5.0
FLOW_COFACTOR = 150.0


@dataclass(frozen=True, eq=False)
class Normalized:
    matrix: Matrix
    method: Normalization
    reason: str
    cofactor: float | None = None
    components: int | None = None
    """How many principal components this kind of data wants, if it has a convention."""
    notes: list[str] = field(default_factory=list)


# A cell near the largest float may overflow a fence or a range, which then lies at infinity.
@np.errstate(over="ignore")
def normalize(dataset: Dataset, preparing: Preparing) -> Normalized:
    matrix = dataset.features
    method, reason = _resolve(dataset, preparing)
    if method == "none":
        is_expression = dataset.kind == "counts" and dataset.metric != "precomputed"
        return Normalized(matrix, method, reason, components=COMPONENTS if is_expression else None)
    require_memory(3 * _values(matrix).nbytes, "Normalising", "Take fewer rows with --sample.")
    if method == "log":
        return _log(dataset, reason)
    if method == "arcsinh":
        cofactor = preparing.cofactor or (
            FLOW_COFACTOR if dataset.kind == "flow" else MASS_COFACTOR
        )
        return Normalized(
            _each(matrix, lambda x: np.arcsinh(x / cofactor)), method, reason, cofactor
        )
    if method == "l2":
        return Normalized(_unit_rows(matrix), method, reason)
    return Normalized(_scale_columns(matrix, method), method, reason)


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
    return choose_method(dataset) if method is None else (method, "as asked")


def _log(dataset: Dataset, reason: str) -> Normalized:
    matrix = dataset.features
    if (lowest := _values(matrix).min(initial=0)) < 0:
        raise TsneError(
            f"--normalize log needs values from 0 up, and the lowest is {lowest:g}",
            "Try --normalize arcsinh, which takes negative values too.",
        )
    survey = Survey.of(dataset)
    if not (survey.spreads.size and (dataset.kind == "counts" or are_counts(dataset, survey))):
        return Normalized(_each(matrix, np.log1p), "log", reason)
    scaling = fit_counts(matrix)
    note = (
        f"scaled each row to {scaling.library_size:,.0f} counts, took logarithms, and kept the "
        f"{scaling.genes.size:,} most variable of {matrix.shape[1]:,} columns"
    )
    return Normalized(scaling.apply(matrix), "log", reason, components=COMPONENTS, notes=[note])


def _scale_columns(matrix: Matrix, method: Literal["standard", "minmax"]) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return fit_scaling(matrix, method).apply(matrix)
    # Shifting would fill in the zeros, and changes no distance.
    columns = matrix.tocsc()
    step = max(1, 2**22 // matrix.shape[0])
    used = np.flatnonzero(np.diff(columns.indptr))
    scale = np.ones(matrix.shape[1])
    for start in range(0, used.size, step):
        band = used[start : start + step]
        scale[band] = fit_scaling(columns[:, band].toarray(), method).scale
    return with_values(matrix, matrix.data / scale[matrix.indices])


def _unit_rows(matrix: Matrix) -> Matrix:
    # Dividing by each row's peak first keeps the squares within range.
    peaks = _each(matrix, np.abs).max(axis=1)
    peaks = np.ravel(peaks if isinstance(peaks, np.ndarray) else peaks.toarray()).astype(np.float64)
    matrix = scale_rows(matrix, 1 / np.where(peaks > 0, peaks, 1))
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return scale_rows(matrix, 1 / np.where(lengths > 0, lengths, 1))


def _each(matrix: Matrix, function: Callable[[Array], Array]) -> Matrix:
    """A function that keeps 0 at 0, applied to every value in double precision."""
    values = function(_values(matrix).astype(np.float64, copy=False))
    return values if isinstance(matrix, np.ndarray) else with_values(matrix, values)


def _values(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data
