"""Whether whole numbers are codes for classes, or amounts. A telling name relaxes the limits."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array


class Limits(NamedTuple):
    most: float
    share_of_rows: float
    """Codes repeat, so there are far fewer of them than rows."""
    span_per_code: float
    """Codes lie close together."""
    first: tuple[float, float] = (-np.inf, np.inf)
    spare_codes: int = 0
    spare_span: int = 0


FEW_CLASSES = 12
# Small numbers from about 0, under any name.
UNNAMED_CODES = Limits(50, 0.4, 2, first=(-1, 3))
# Under a name such as `cluster` or `quality`, which could also be an amount's.
NAMED_CODES = Limits(100, 0.5, 3, spare_codes=1, spare_span=10)
# Under such a name and counted from 0 or 1, however many.
NUMBERED_CODES = Limits(np.inf, 0.5, 1.2, first=(0, 1))


def are_codes(distinct: Array, rows: int, limits: Limits) -> bool:
    """Of the distinct whole numbers of a column, ascending."""
    count, lowest, highest = len(distinct), float(distinct[0]), float(distinct[-1])
    is_few = count <= min(limits.most, limits.share_of_rows * rows + limits.spare_codes)
    is_close = highest - lowest <= limits.span_per_code * count + limits.spare_span
    return is_few and is_close and limits.first[0] <= lowest <= limits.first[1]
