"""The facts about a numeric column that the rules ask for, each worked out when first needed."""

from functools import cached_property

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.codes import FEW_CLASSES, UNNAMED_CODES, are_codes
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column
from tsne_cli.data.vocabulary import is_count_name

ROWS_SAMPLED = 5000
# Of the share that each value would have if all were as common.
RARE_SHARE = 0.2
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

    @property
    def is_few(self) -> bool:
        """Whether it holds a few whole numbers: codes, ratings or small counts."""
        return self.whole and 1 < self.distinct.size <= min(FEW_CLASSES, 0.4 * self.values.size)

    @property
    def is_enumeration(self) -> bool:
        """Whether it is a flag, or numbers its few values in turn, under no name for a count."""
        if not self.is_few or is_count_name(self.column.name):
            return False
        # From 2 or 3 they count something. From 100 on they are years or room numbers.
        is_in_turn = self.span + 1 == self.distinct.size and not 1 < self.lowest < 100
        # A count of four or more values trails off into rare ones.
        rarest = np.unique(self.values, return_counts=True)[1].min() / self.values.size
        trails_off = self.distinct.size > 3 and rarest * self.distinct.size < RARE_SHARE
        return self.distinct.size == 2 or (is_in_turn and not trails_off)

    def lies_within(self, low: float, high: float) -> bool:
        return self.whole and low <= self.lowest and self.highest <= high
