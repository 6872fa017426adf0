"""What kind of numbers a matrix holds, and the normalising that this kind wants."""

from dataclasses import dataclass

import numpy as np

from tsne_cli.data import names
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.scaling import deviation, without_gulfs, without_wild
from tsne_cli.data.table import FEWEST_GENES
from tsne_cli.matrices import Array, dense
from tsne_cli.sampling import sample_rows
from tsne_cli.settings import Normalization

ROWS_SAMPLED = 2000
COLUMNS_SAMPLED = 300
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
        rows = sample_rows(matrix.shape[0], ROWS_SAMPLED)
        if isinstance(matrix, np.ndarray):
            sample = matrix[np.ix_(rows, sample_rows(matrix.shape[1], COLUMNS_SAMPLED))]
        else:
            band = matrix[rows]
            used = np.unique(band.indices)
            sample = dense(band[:, used[sample_rows(used.size, COLUMNS_SAMPLED)]])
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
    def tamed(self) -> Array:
        """The sample with its wild cells pulled in."""
        return np.asarray(np.clip(self.sample, self.lows, self.highs))

    @property
    def are_naturals(self) -> bool:
        # Past 2**53 every float is whole, whatever it measures.
        is_countable = (self.sample >= 0).all() and np.median(self.highs) < 2**53
        return bool(is_countable and (self.sample % 1 == 0).all())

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
        return "none", "nearly constant columns"
    if dataset.kind in ("flow", "mass"):
        if _is_raw_cytometry(survey, dataset.kind == "mass"):
            return "arcsinh", f"raw {dataset.kind} cytometry"
        return "none", "cytometry that is already transformed"
    if are_counts(dataset, survey):
        return "log", "raw counts"
    if dataset.kind == "counts":
        if dataset.features.min() >= 0 and survey.highs.max() > 5 * TRANSFORMED_REACH:
            return "log", "expression on a linear scale"
        return "none", "expression that is already transformed"
    if not isinstance(dataset.features, np.ndarray):
        return "none", "sparse values share one scale"
    if _grow_together(survey):
        return "l2", "measurements that grow together, so the map shows shape and not size"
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
    last_channel = 4096 if survey.are_naturals else 1024
    are_channels = survey.sample.min() >= 0 and survey.sample.max() <= last_channel
    return bool(peak > TRANSFORMED_REACH and (is_mass or not are_channels))


def _grow_together(survey: Survey) -> bool:
    """Parts of one body: in proportion, on a smooth range of sizes that would hide their shapes."""
    rows, width = survey.sample.shape
    if not 4 <= width < WIDE or rows < 50 or survey.sample.min() <= 0:
        return False
    logs = np.log(survey.sample)
    sizes, spreads = logs.mean(axis=1), logs.std(axis=0)
    are_parts = np.ptp(logs.mean(axis=0)) > 0.3 and spreads.max() < 1.5 * spreads.min()
    if not are_parts or _correlations(logs).min() < 0.85:
        return False
    is_smooth = np.diff(np.sort(sizes)[rows // 20 : -rows // 20]).max() < 0.3 * sizes.std()
    # What is left without size must be more than noise, whose columns hardly correlate.
    shapes = logs - sizes[:, None]
    has_shapes = shapes.std() > 0.01 and np.abs(np.triu(_correlations(shapes), 1)).max() > 0.6
    return bool(is_smooth and has_shapes)


def _shared_scale(dataset: Dataset, survey: Survey) -> str | None:
    """Why the columns look like one unit, if they do."""
    if all(map(names.COMPONENT.fullmatch, dataset.feature_names)) or _are_scores(survey):
        return "principal components share one scale"
    if survey.width >= 16 and survey.share_one_range:
        return "the columns share one range"
    is_compressed = survey.sample.min() >= 0 and survey.highs.max() <= TRANSFORMED_REACH
    if survey.width >= FEWEST_GENES and is_compressed and survey.zeros > 0.3:
        return "values that are already transformed"
    if survey.width >= WIDE:
        is_dwarfed = survey.spreads.max() > 20 * np.median(survey.spreads)
        is_shared = survey.spread_ratio(trimmed=0.1) <= 4 and not is_dwarfed
    else:
        # A somewhat wider column may lead only if another bears it out: it could be noise.
        ties = np.sort(np.abs(_correlations(survey.tamed)[survey.spreads.argmax()]))[:-1]
        is_shared = survey.spread_ratio() <= (5 if ties.max(initial=0) > 0.8 else 1.5)
    return "the columns share one scale" if is_shared else None


def _are_scores(survey: Survey) -> bool:
    """Centred, uncorrelated and in order of spread, as principal components are."""
    spreads, scores = survey.spreads[:20], survey.tamed[:, :20]
    is_centred = (np.abs(scores.mean(axis=0)) < 0.25 * spreads).all()
    is_ordered = (spreads[1:] < 1.2 * spreads[:-1]).all()
    if spreads.size < 3 or not (is_centred and is_ordered):
        return False
    return bool(np.abs(np.triu(_correlations(scores), 1)).max() < 0.3)


def _correlations(sample: Array) -> Array:
    # einsum keeps clear of BLAS, whose sums depend on the number of threads.
    scores = (sample - sample.mean(axis=0)) / [deviation(column) or 1 for column in sample.T]
    return np.asarray(np.einsum("ri,rj->ij", scores, scores) / len(scores))
