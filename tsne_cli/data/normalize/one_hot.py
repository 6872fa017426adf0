"""A column for each level of a category, weighed so that it counts as one measurement."""

from dataclasses import dataclass

import numpy as np

from tsne_cli.arrays import Array, offsets_of
from tsne_cli.data.dataset import Features
from tsne_cli.data.normalize.scaling import deviation, without_outliers
from tsne_cli.matrices import dense
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option

# Two rows differ in a category this often at least, as far as its weight goes. A rarer level would
# otherwise set its rows further apart than any measurement could.
LEAST_DIVERSITY = 0.1


@dataclass(frozen=True)
class OneHot:
    places: list[int]
    """The categories' columns among the features."""
    shares: list[Array]
    """Of each one's levels. A missing value is this mix of them."""
    variance: float
    """That of a normalised measurement, on average."""

    @staticmethod
    def fit(features: Features, normalized: Array) -> OneHot:
        """`normalized` is a sample of the measurements."""
        shares = []
        for place, levels in features.levels.items():
            codes = dense(features.matrix[:, [place]])[:, 0].astype(np.intp)
            counts = np.bincount(codes[codes >= 0], minlength=len(levels))
            shares.append(counts / max(int(counts.sum()), 1))
        spreads = [deviation(without_outliers(np.sort(column))) for column in normalized.T]
        varied = np.square([spread for spread in spreads if spread] or [1])
        return OneHot(list(features.levels), shares, float(varied.mean()))

    @property
    def widths(self) -> list[int]:
        return list(map(len, self.shares))

    def beside(self, measurements: Array, matrix: Array) -> Array:
        """The normalised measurements, then the levels. A new level is none of them."""
        edges = offsets_of([measurements.shape[1], *self.widths])
        hint = f"Choose categories with fewer levels, with {option('categorical')}."
        require_memory(16 * len(matrix) * int(edges[-1]), f"{sum(self.widths):,} levels", hint)
        whole = np.zeros((len(matrix), edges[-1]), np.result_type(measurements, np.float32))
        whole[:, : edges[1]] = measurements
        for place, shares, start in zip(self.places, self.shares, edges[1:], strict=False):
            codes = matrix[:, place].astype(np.intp)
            weight = np.sqrt(self.variance / max(1 - np.square(shares).sum(), LEAST_DIVERSITY))
            known = np.flatnonzero((codes >= 0) & (codes < len(shares)))
            whole[known, start + codes[known]] = weight
            whole[codes < 0, start : start + len(shares)] = weight * shares
        return whole
