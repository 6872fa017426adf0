"""Codes among measurements that would cut the map into an island for each of their values."""

import numpy as np

from tsne_cli.arrays import Array, sample_rows, standardized
from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.rules import WIDE
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.matrices import squared_lengths

ROWS_SEARCHED, PROBES_PER_VALUE, NEIGHBORS = 2000, 40, 10
# Where this share of the columns are codes, as in a survey, they are the data.
CODED_SHARE = 1 / 3
# A code cuts the map if it leaves a third of the neighbours that had another value, and few in all.
CUT_RATIO, FEW_CROSSING = 3, 0.15


def island_codes(
    table: Table, numeric: list[Column], categories: int, notation: Notation
) -> list[Column]:
    """Of the numeric features. `categories` counts the other features."""
    if len(numeric) > WIDE or table.rows < 5 * NEIGHBORS:
        return []
    rows = sample_rows(table.rows, ROWS_SEARCHED)
    profiles = {column: Profile(column.take(rows), notation) for column in numeric}
    if not (codes := [column for column, profile in profiles.items() if profile.is_enumeration]):
        return []
    varied = [profile for profile in profiles.values() if profile.span]
    if sum(p.is_few for p in varied) + categories >= CODED_SHARE * (len(varied) + categories):
        return []
    # On a grid of whole numbers, products are exact, and so the same on any number of threads.
    numbers = np.column_stack([profile.numbers for profile in profiles.values()])
    grid = np.rint(
        256 * standardized(np.where(np.isin(numbers, notation.missing_codes), np.nan, numbers))
    )
    measurements = grid[:, [column not in codes for column in numeric]]
    return [code for code in codes if _cuts(grid[:, numeric.index(code)], measurements)]


def _cuts(code: Array, measurements: Array) -> bool:
    """By the share of neighbours with another value, without the code and with it."""
    groups = [np.flatnonzero(code == value) for value in np.unique(code)]
    groups = [
        rows[sample_rows(len(rows), PROBES_PER_VALUE)] for rows in groups if len(rows) > NEIGHBORS
    ]
    if len(groups) < 2:
        return False
    probes = np.concatenate(groups)
    apart = squared_lengths(measurements) - 2 * measurements[probes] @ measurements.T
    apart[np.arange(len(probes)), probes] = np.inf
    offsets = np.square(code[probes, None] - code)
    without, beside = (
        np.take_along_axis(offsets > 0, np.argpartition(each, NEIGHBORS)[:, :NEIGHBORS], 1).mean()
        for each in (apart, apart + offsets)
    )
    return bool(beside < FEW_CROSSING and without > max(CUT_RATIO * beside, FEW_CROSSING))
