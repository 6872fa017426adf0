"""Cells that hold no usable number: missing, unreadable, infinite, or a code for missing."""

import math
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array, slices
from tsne_cli.data.columns.donors import fill_from_donors
from tsne_cli.data.notation import Notation, denies_codes
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, dense, widened
from tsne_cli.mentions import option
from tsne_cli.settings import Reading
from tsne_cli.text import counted, listed
from tsne_cli.threads import ONE_THREAD, open_pool

CODE = re.compile(r"-?9{2,}(\.9+)?|-[1-9]0{2,}|-?(7{3,}|8{3,})|-?9{2,}[78]|-[19]|-32768|65535")
FEWEST_ORDINARY_VALUES = 5
# A row that is mostly missing gets no place, unless the usual row is within this share of it.
MOST_EXTRA_GAPS = 0.25
# Fewer are read before the threads have started.
FEWEST_SHARED_BANDS = 32


@dataclass(frozen=True)
class Filled:
    """Finite features: the rows that can be placed, of the columns that were not left out."""

    matrix: AnyMatrix
    placed: NDArray[np.bool_]
    left_out: list[Column]
    notes: list[str]
    medians: dict[int, float] = field(default_factory=dict)
    """By column, of those that had gaps."""


@dataclass(frozen=True)
class Located:
    """A matrix that knows where in the file its cells are."""

    table: Table
    columns: Sequence[Column]
    chosen: NDArray[np.intp] | None
    matrix: AnyMatrix
    medians: Array | None = None
    """A model's, which then fill the gaps, so that no row depends on those that come with it."""

    def place(self, row: int, column: int) -> str:
        in_file = row if self.chosen is None else self.chosen[row]
        return self.table.place(int(in_file), self.columns[column])


def fill_missing(features: Located, reading: Reading, threads: int | None) -> Filled:
    matrix = features.matrix
    codes = Notation.of(reading).missing_codes
    if not isinstance(matrix, np.ndarray):
        return _fill_sparse(features, codes, reading)
    if codes:
        matrix = dense(widened(matrix))
        are_amounts = np.array([not column.is_nominal for column in features.columns])
        is_code = np.isin(matrix, np.array(codes, matrix.dtype)) & are_amounts
        matrix = np.where(is_code, np.nan, matrix)
    lowest, highest = _column_extremes(matrix, threads)
    has_gaps = np.isnan(lowest).any()
    if has_gaps:
        matrix = dense(widened(matrix))
        lowest, highest = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    for column in np.flatnonzero(np.isinf(lowest) | np.isinf(highest))[:1]:
        raise _infinite(features.place(int(np.isinf(matrix[:, column]).argmax()), column))
    if not denies_codes(reading.na_values):
        _refuse_codes(features, matrix, lowest, highest)
    if not has_gaps:
        return Filled(matrix, np.ones(len(matrix), bool), [], [])
    return _fill_dense(features, matrix, reading)


def _column_extremes(matrix: Array, threads: int | None) -> tuple[Array, Array]:
    """Each column's least and greatest value, or NaN, from one pass through memory."""
    width = matrix.shape[1]
    bands = [matrix[band] for band in slices(len(matrix), 64 * max(2**12 // width, 1))]

    def extremes(band: Array) -> list[Array]:
        band = dense(widened(band))
        # NumPy is slow along short rows, so several are laid end to end.
        lines = band.reshape(-1, width * math.gcd(len(band), 64 if band.flags.c_contiguous else 1))
        return [
            each.reduce(each.reduce(lines).reshape(-1, width)) for each in (np.minimum, np.maximum)
        ]

    with (
        open_pool(threads) if len(bands) > FEWEST_SHARED_BANDS else nullcontext(ONE_THREAD) as pool
    ):
        lowest, highest = zip(*pool.map(extremes, bands), strict=True)
    return np.min(lowest, axis=0), np.max(highest, axis=0)


def _fill_dense(features: Located, matrix: Array, reading: Reading) -> Filled:
    gaps = np.isnan(matrix)
    if reading.missing == "error":
        raise _missing(features.place(*map(int, np.unravel_index(gaps.argmax(), gaps.shape))))
    measured = ~gaps.all(axis=1)
    kept = 2 * gaps[measured].sum(axis=0) <= measured.sum()
    if features.medians is not None:
        kept[:] = True
    elif not kept.any():
        kept = ~gaps.all(axis=0)
    gaps = gaps[:, kept]
    shares = gaps.mean(axis=1) if gaps.size else np.ones(len(gaps))
    placed = shares == 0 if reading.missing == "drop" else shares < 1
    if features.medians is None and placed.any():
        placed &= shares <= max(0.5, np.median(shares[placed]) + MOST_EXTRA_GAPS)
    if not measured.any() or not placed.any():
        raise TsneError(
            f"{features.table.name}: every row has missing values",
            f"Check {option('missing')} and {option('na_values')}, "
            f"or choose other {option('columns')}.",
        )
    matrix, gaps = matrix[np.ix_(placed, kept)], gaps[placed]
    are_nominal = np.array([column.is_nominal for column in features.columns])[kept]
    matrix[gaps & are_nominal] = -1
    medians, known = {}, features.medians
    for column in np.flatnonzero(gaps.any(axis=0) & ~are_nominal).tolist():
        values, absent = matrix[:, column], gaps[:, column]
        present = values[~absent] if not absent.all() else np.zeros(1)
        values[absent] = medians[column] = np.median(present) if known is None else known[column]
    donated = fill_from_donors(matrix, gaps) if known is None else 0
    left_out = list(compress(features.columns, ~kept))
    filling = "their column's median" + " in the model" * (features.medians is not None)
    filling += ", or a mix of its categories" * bool(gaps[:, are_nominal].any())
    filling += f", or in {counted(donated, 'row')} with many gaps, from the likest row" * bool(
        donated
    )
    notes = _notes(int(gaps.sum()), filling, placed, reading)
    if left_out:
        notes.append(f"left out as mostly missing: {listed([c.name for c in left_out])}")
    return Filled(matrix, placed, left_out, notes, medians)


def _fill_sparse(features: Located, codes: list[float], reading: Reading) -> Filled:
    matrix = features.matrix
    assert not isinstance(matrix, np.ndarray)
    placed = np.ones(matrix.shape[0], bool)
    gaps = np.flatnonzero(~np.isfinite(matrix.data) | np.isin(matrix.data, codes))
    if not gaps.size:
        return Filled(matrix, placed, [], [])
    rows = np.searchsorted(matrix.indptr, gaps, side="right") - 1
    for gap in np.flatnonzero(np.isinf(matrix.data[gaps]))[:1]:
        raise _infinite(features.place(rows[gap], matrix.indices[gaps[gap]]))
    if reading.missing == "error":
        raise _missing(features.place(rows[0], matrix.indices[gaps[0]]))
    matrix.data[gaps] = 0
    if reading.missing == "impute":
        return Filled(matrix, placed, [], _notes(gaps.size, "zero", placed, reading))
    placed[rows] = False
    return Filled(matrix[placed], placed, [], _notes(0, "", placed, reading))


def _notes(imputed: int, filling: str, placed: NDArray[np.bool_], reading: Reading) -> list[str]:
    notes = [f"imputed {counted(imputed, 'missing value')} with {filling}"] if imputed else []
    if unplaced := int((~placed).sum()):
        why = "missing values" if reading.missing == "drop" else "few or no measurements"
        notes.append(f"no coordinates for {counted(unplaced, 'row')} with {why}")
    return notes


def _refuse_codes(features: Located, matrix: Array, lowest: Array, highest: Array) -> None:
    """A number such as -999 may be a measurement or stand for none, and only the user knows."""
    for extremes in (lowest, highest):
        # Below 9 there is only -1, and a wide table has millions of other extremes.
        possible = extremes[(np.abs(extremes) >= 9) | (extremes == -1)]
        suspects = [value for value in set(possible) if CODE.fullmatch(f"{value:.7g}")]
        for column in np.flatnonzero(np.isin(extremes, suspects)).tolist():
            values, code = matrix[:, column], extremes[column]
            if _stands_apart(values, code):
                shown = f"{code:.7g}"
                hits = np.flatnonzero(values == code).tolist()
                raise TsneError(
                    f"{features.place(hits[0], column)}: {shown} occurs {len(hits):,} times, "
                    "far outside the other values, as a code for a missing value would",
                    f"Add {option('na_values', shown)} if it is one, "
                    f"or {option('na_values', 'none')} if it is real.",
                )


def _stands_apart(values: Array, code: float) -> bool:
    is_code = values == code
    if is_code.sum() < 2:
        return False
    others = values[~is_code & ~np.isnan(values)].astype(np.float64)
    ordinary = np.unique(others)
    if ordinary.size < (2 if code <= -99 or code >= 999 else FEWEST_ORDINARY_VALUES):
        return False
    span, gap = np.ptp(ordinary), max(ordinary[0] - code, code - ordinary[-1])
    if code > 0:
        # A pixel or a count that is mostly zero may well peak at 99.
        return bool(gap > 2 * span and (code > 255 or np.median(others) != 0))
    # Below wide positive readings, -200 is near by their range, yet far by their spacing.
    is_alone = code <= -99 and gap > max(-code / 2, 10 * np.median(np.diff(ordinary)))
    return bool(gap > 2 * span or is_alone)


def _infinite(place: str) -> TsneError:
    hint = f"Fix the cell, or add {option('na_values', 'inf,-inf')} to treat it as missing."
    return TsneError(f"{place}: the value is infinite", hint)


def _missing(place: str) -> TsneError:
    return TsneError(
        f"{place}: the value is missing",
        f"Use {option('missing', 'impute')} or {option('missing', 'drop')}.",
    )
