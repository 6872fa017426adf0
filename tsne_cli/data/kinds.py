"""What kind of numbers a matrix holds, and the normalising that this kind wants."""

from dataclasses import dataclass

import numpy as np

from tsne_cli.data import names
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.scaling import deviation, without_gulfs, without_wild
from tsne_cli.data.table import Array, dense, spread_sample
from tsne_cli.settings import Normalization

ROWS_SAMPLED = 2000
COLUMNS_SAMPLED = 300
FEWEST_GENES = 100
WIDE = 50
# Neither a logarithm nor an arcsinh of a real measurement goes past this.
TRANSFORMED_REACH = 20


@dataclass(frozen=True)
class Survey:
    """A sample of the matrix, less its constant columns, and their ranges and spreads."""

    sample: Array
    lows: Array
    highs: Array
    spreads: Array
    width: int

    @classmethod
    def of(cls, dataset: Dataset) -> "Survey":
        matrix = dataset.features
        rows = spread_sample(matrix.shape[0], ROWS_SAMPLED)
        if isinstance(matrix, np.ndarray):
            sample = matrix[np.ix_(rows, spread_sample(matrix.shape[1], COLUMNS_SAMPLED))]
        else:
            band = matrix[rows]
            used = np.unique(band.indices)
            sample = dense(band[:, used[spread_sample(used.size, COLUMNS_SAMPLED)]])
        sample = sample[:, (sample != sample[0]).any(axis=0)].astype(np.float64)
        bulks = [without_wild(column) for column in np.sort(sample.T)]
        return cls(
            sample,
            np.array([bulk[0] for bulk in bulks]),
            np.array([bulk[-1] for bulk in bulks]),
            np.array([deviation(without_gulfs(bulk)) for bulk in bulks]),
            matrix.shape[1],
        )

    @property
    def are_naturals(self) -> bool:
        return bool((self.sample >= 0).all() and (self.sample % 1 == 0).all())

    @property
    def zeros(self) -> float:
        return float((self.sample == 0).mean())

    @property
    def share_one_range(self) -> bool:
        """Whether the columns start at one floor and many reach one ceiling, as pixels do."""
        floor, ceiling = self.lows.min(), self.highs.max()
        margin = 0.2 * (ceiling - floor)
        reaching = (self.highs >= ceiling - margin).mean()
        return bool((self.lows <= floor + margin).mean() >= 0.8 and reaching >= 0.3)

    def spread_ratio(self, trimmed: float = 0) -> float:
        low, high = np.quantile(self.spreads, [trimmed, 1 - trimmed])
        return float(high / low) if low else np.inf


def choose_method(dataset: Dataset) -> tuple[Normalization, str]:
    """The method for `--normalize auto`, and why."""
    if dataset.kind in ("embedding", "pixels"):
        return "none", f"{'pixels' if dataset.kind == 'pixels' else 'coordinates'} share one scale"
    survey = Survey.of(dataset)
    if not survey.spreads.size:
        is_tiny = isinstance(dataset.features, np.ndarray)
        return ("standard" if is_tiny else "none"), "nearly constant columns"
    if dataset.kind in ("flow", "mass"):
        if _is_raw_cytometry(survey, dataset.kind == "mass"):
            return "arcsinh", f"raw {dataset.kind} cytometry"
        return "none", "cytometry that is already transformed"
    if are_counts(dataset, survey):
        return "log", "raw counts"
    if (
        dataset.kind == "counts"
        and survey.sample.min() >= 0
        and survey.highs.max() > 5 * TRANSFORMED_REACH
    ):
        return "log", "expression on a linear scale"
    if dataset.kind == "counts":
        return "none", "expression that is already transformed"
    if not isinstance(dataset.features, np.ndarray):
        return "none", "sparse values share one scale"
    if reason := _shared_scale(dataset, survey):
        return "none", reason
    return "standard", "columns of mixed units"


def are_counts(dataset: Dataset, survey: Survey) -> bool:
    """Whole numbers from zero, with no common ceiling: genes, words, species."""
    if not survey.spreads.size or not survey.are_naturals:
        return False
    if dataset.kind == "counts":
        return True
    if dataset.kind or survey.width < FEWEST_GENES or survey.share_one_range:
        return False
    means = survey.sample.mean(axis=0)
    is_bulk_expression = survey.width >= 5 * FEWEST_GENES and means.mean() > 2 * np.median(means)
    return survey.zeros > 0.3 or bool(is_bulk_expression)


def _is_raw_cytometry(survey: Survey, is_mass: bool) -> bool:
    peak = np.quantile(survey.sample, 0.999, axis=0).max()
    # FlowJo exports transformed values as channel numbers, from 0 to 1023 or 4095.
    are_channels = (
        not is_mass
        and survey.sample.min() >= 0
        and survey.sample.max() <= (4096 if survey.are_naturals else 1024)
    )
    return bool(peak > TRANSFORMED_REACH and not are_channels)


def _shared_scale(dataset: Dataset, survey: Survey) -> str | None:
    if all(map(names.COMPONENT.fullmatch, dataset.feature_names)) or _are_scores(survey):
        return "principal components share one scale"
    if survey.width >= 16 and survey.share_one_range:
        return "the columns share one range, as pixels do"
    is_compressed = survey.sample.min() >= 0 and survey.highs.max() <= TRANSFORMED_REACH
    if survey.width >= FEWEST_GENES and is_compressed and survey.zeros > 0.3:
        return "values that are already transformed"
    typical = np.median(survey.spreads)
    if (
        survey.width >= WIDE
        and survey.spread_ratio(0.1) <= 4
        and survey.spreads.max() <= 20 * typical
    ):
        return "the columns share one scale, as an embedding's do"
    if survey.spread_ratio() <= 5:
        return "the columns share one scale"
    return None


def _are_scores(survey: Survey) -> bool:
    """Centred, uncorrelated and in order of spread, as principal components are."""
    spreads = survey.spreads[:20]
    if spreads.size < 3 or not spreads.all():
        return False
    scores = np.clip(survey.sample[:, :20], survey.lows[:20], survey.highs[:20]) / spreads
    if np.abs(scores.mean(axis=0)).max() > 0.25 or (spreads[1:] > 1.2 * spreads[:-1]).any():
        return False
    correlations = np.einsum("ri,rj->ij", scores, scores) / len(scores)
    return bool(np.abs(np.triu(correlations, 1)).max() < 0.3)
