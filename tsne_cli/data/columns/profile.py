"""The facts about a numeric column that the rules ask for, each worked out when first needed."""

from functools import cached_property

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.codes import UNNAMED_CODES, are_codes
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column

ROWS_SAMPLED = 5000
# Past this, every float is whole, whatever it measures.
LARGEST_WHOLE = 2.0**64


class Profile:
    def __init__(self, column: Column, notation: Notation) -> None:
        assert column.numbers is not None
        self.column, self.numbers, self.notation = column, column.numbers, notation

    @cached_property
    def values(self) -> Array:
        """The numbers that are not missing."""
        present = np.isfinite(self.numbers) & ~np.isin(self.numbers, self.notation.missing_codes)
        return self.numbers if present.all() else self.numbers[present]

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values)

    @cached_property
    def whole(self) -> bool:
        first = self.numbers[:100]
        if (first[np.isfinite(first)] % 1).any():
            return False
        if not self.values.size or max(-self.lowest, self.highest) > LARGEST_WHOLE:
            return False
        return not (self.distinct % 1).any()

    @property
    def lowest(self) -> float:
        return float(self.distinct[0])

    @property
    def highest(self) -> float:
        return float(self.distinct[-1])

    @property
    def span(self) -> float:
        return self.highest - self.lowest if self.values.size else 0

    @cached_property
    def typical(self) -> float:
        """The usual magnitude of a value."""
        first = self.values[:ROWS_SAMPLED].astype(np.float64)
        return float(np.median(np.abs(first))) if first.size else 0

    @property
    def is_code(self) -> bool:
        """Whether it holds a few small whole numbers, each of them several times."""
        is_varied = self.whole and self.span > 0
        return is_varied and are_codes(self.distinct, self.values.size, UNNAMED_CODES)

    def lies_within(self, low: float, high: float) -> bool:
        return self.whole and low <= self.lowest and self.highest <= high
