"""What kind of numbers a matrix holds, and the normalising that this kind wants."""

from dataclasses import dataclass

import numpy as np

from tsne_cli.arrays import Array, sample_rows, standardized
from tsne_cli.data.cytometry import TRANSFORMED_REACH, are_raw
from tsne_cli.data.dataset import Features
from tsne_cli.data.normalize.scaling import deviation, without_outliers, without_wide_gaps
from tsne_cli.data.table import FEWEST_GENES
from tsne_cli.data.vocabulary import COMPONENT
from tsne_cli.matrices import dense, widened
from tsne_cli.settings import Normalization

ROWS_SAMPLED = 2000
COLUMNS_SAMPLED = 300
# From this many columns, a few odd ones say nothing about the units of the rest.
MANY_COLUMNS = 50
# Counts of genes or words are zero at least this often. Dense measurements hardly ever are.
SPARSE_ZEROS = 0.3
# Pixels nearly all touch the floor, and some of them the ceiling, to within a fifth of the range.
# Among fewer columns than a 4 × 4 image has, that could be chance.
AT_FLOOR, AT_CEILING, RANGE_MARGIN, FEWEST_PIXELS = 0.8, 0.3, 0.2, 16
# Many columns share a unit if their spreads lie within 4-fold, bar a tenth at each end, and none
# of them is far wider than the rest and a large part of the distances.
MANY_SPREAD_RATIO, TRIMMED_SHARE, RULING_SHARE = 4, 0.1, 0.1
# Among few columns a wider one could be noise, so it may lead only if another bears it out
# and all share some of its range. Whole numbers beside fractions are in another unit.
FEW_SPREAD_RATIO, BORNE_OUT_RATIO, BEARING_CORRELATION = 1.5, 5, 0.8
# How far some rows of principal components may be from centred, ordered and uncorrelated.
OFF_CENTRE, OUT_OF_ORDER, STRAY_CORRELATION = 0.25, 1.2, 0.3


@dataclass(frozen=True)
class ColumnSample:
    """A sample of the matrix, less its constant columns, and their ranges and spreads."""

    sample: Array
    lows: Array
    highs: Array
    spreads: Array
    width: int

    @classmethod
    def of(cls, features: Features) -> ColumnSample:
        matrix = features.matrix
        rows = sample_rows(matrix.shape[0], ROWS_SAMPLED)
        if isinstance(matrix, np.ndarray):
            columns = sample_rows(matrix.shape[1], COLUMNS_SAMPLED)
            if len(columns) < matrix.shape[1]:  # One wide column among many must not be missed.
                some = matrix[sample_rows(len(matrix), max(2**18 // matrix.shape[1], 8))]
                columns = np.union1d(columns, np.ptp(dense(widened(some)), axis=0).argmax())
            sample = matrix[rows[:, None], columns.astype(np.intp)]
        else:
            band = matrix[rows]
            used = np.unique(band.indices)
            sample = dense(band[:, used[sample_rows(used.size, COLUMNS_SAMPLED)]])
        sample = sample[:, (sample != sample[0]).any(axis=0)].astype(np.float64)
        bulks = [without_outliers(column) for column in np.sort(sample.T)]
        return cls(
            sample,
            np.array([bulk[0] for bulk in bulks]),
            np.array([bulk[-1] for bulk in bulks]),
            np.array([deviation(without_wide_gaps(bulk)) for bulk in bulks]),
            matrix.shape[1],
        )

    @property
    def winsorized(self) -> Array:
        """The sample with its outliers pulled in."""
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
        margin = RANGE_MARGIN * (ceiling - floor)
        reaching = (self.highs >= ceiling - margin).mean()
        return bool((self.lows <= floor + margin).mean() >= AT_FLOOR and reaching >= AT_CEILING)

    @property
    def is_ruled(self) -> bool:
        """Whether a column reaches far beyond nearly all others, and is much of the distances."""
        if self.spreads.size < FEWEST_PIXELS or not self.spreads.max():
            return False
        ranges, variances = self.highs - self.lows, np.square(self.spreads / self.spreads.max())
        are_wide = ranges > MANY_SPREAD_RATIO * np.quantile(ranges, 1 - TRIMMED_SHARE)
        rest = variances[~are_wide].sum() * max(self.width / COLUMNS_SAMPLED, 1)
        return bool(variances[are_wide].sum() > RULING_SHARE * rest)

    def spread_ratio(self, trimmed: float = 0) -> float:
        low, high = np.quantile(self.spreads, [trimmed, 1 - trimmed])
        return float(high / low) if low else np.inf


def choose_method(features: Features) -> tuple[Normalization, str]:
    """The method for `auto`, and why."""
    if features.kind in ("embedding", "pixels"):
        return "none", f"{'pixels' if features.kind == 'pixels' else 'coordinates'} share one scale"
    sampled = ColumnSample.of(features)
    if not sampled.spreads.size:
        return "none", "nearly constant columns"
    if features.kind in ("flow", "mass"):
        if are_raw(sampled.sample, features.stated, features.kind == "mass"):
            return "arcsinh", f"raw {features.kind} cytometry"
        return "none", "cytometry that is already transformed"
    if are_counts(features, sampled):
        return "log", "raw counts"
    if features.kind == "counts":
        if sampled.highs.max() <= 5 * TRANSFORMED_REACH:
            return "none", "expression that is already transformed"
        if features.matrix.min() >= 0:
            return "log", "expression on a linear scale"
        return "standard", "expression on a linear scale, with negative values"
    if not isinstance(features.matrix, np.ndarray):
        return "none", "sparse values share one scale"
    if reason := _shared_scale(features, sampled):
        return "none", reason
    return "standard", "columns of mixed units"


def are_counts(features: Features, sampled: ColumnSample) -> bool:
    """Whole numbers from zero, with no common ceiling: genes, words, species."""
    if not sampled.spreads.size or not sampled.are_naturals:
        return False
    if features.kind == "counts":
        return True
    if features.kind or sampled.width < FEWEST_GENES or sampled.share_one_range:
        return False
    means = sampled.sample.mean(axis=0)
    is_bulk_expression = sampled.width >= 5 * FEWEST_GENES and means.mean() > 2 * np.median(means)
    return sampled.zeros > SPARSE_ZEROS or bool(is_bulk_expression)


def _shared_scale(features: Features, sampled: ColumnSample) -> str | None:
    """Why the columns look like one unit, if they do."""
    if all(map(COMPONENT.fullmatch, features.names)) or _are_scores(sampled):
        return "principal components share one scale"
    if sampled.is_ruled:
        return None
    if sampled.width >= FEWEST_PIXELS and sampled.share_one_range:
        return "the columns share one range"
    is_compressed = sampled.sample.min() >= 0 and sampled.highs.max() <= TRANSFORMED_REACH
    if sampled.width >= FEWEST_GENES and is_compressed and sampled.zeros > SPARSE_ZEROS:
        return "values that are already transformed"
    if sampled.width >= MANY_COLUMNS:
        is_shared = sampled.spread_ratio(TRIMMED_SHARE) <= MANY_SPREAD_RATIO
    else:
        widest = sampled.spreads.argmax()
        ties = np.sort(np.abs(_correlations(sampled.winsorized)[widest]))[:-1]
        overlap = (sampled.lows < sampled.highs[widest]) & (sampled.highs > sampled.lows[widest])
        are_alike = overlap.all() and np.unique((sampled.sample % 1).any(axis=0)).size == 1
        is_borne_out = ties.max(initial=0) > BEARING_CORRELATION and are_alike
        is_shared = sampled.spread_ratio() <= (
            BORNE_OUT_RATIO if is_borne_out else FEW_SPREAD_RATIO
        )
    return "the columns share one scale" if is_shared else None


def _are_scores(sampled: ColumnSample) -> bool:
    """Centred, uncorrelated and in order of spread, as principal components are."""
    spreads, scores = sampled.spreads[:20], sampled.winsorized[:, :20]
    is_centred = (np.abs(scores.mean(axis=0)) < OFF_CENTRE * spreads).all()
    is_ordered = (spreads[1:] < OUT_OF_ORDER * spreads[:-1]).all()
    if spreads.size < 3 or not (is_centred and is_ordered):
        return False
    return bool(np.abs(np.triu(_correlations(scores), 1)).max() < STRAY_CORRELATION)


def _correlations(sample: Array) -> Array:
    # einsum keeps clear of BLAS, whose sums depend on the number of threads.
    scores = standardized(sample)
    return np.asarray(np.einsum("ri,rj->ij", scores, scores) / len(scores))
