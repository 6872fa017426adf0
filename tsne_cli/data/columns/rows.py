"""The rows that `where` and `sample` choose."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array
from tsne_cli.data.columns.schema import as_numeric
from tsne_cli.data.columns.selection import find_column
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns
from tsne_cli.text import closest

OPERATOR = re.compile(r"<=|>=|!=|[=<>]")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class NoRowsError(TsneError):
    """`where` leaves nothing."""


class Condition(NamedTuple):
    column: Column
    operator: str
    value: str


def choose_rows(
    table: Table, chosen: Columns, seed: int, notation: Notation
) -> NDArray[np.intp] | None:
    """In file order. None stands for all of them."""
    conditions, size = chosen.where, chosen.sample
    if not conditions and size is None:
        return None
    rows = np.flatnonzero(rows_meeting(table, conditions, notation))
    if size is not None and size < rows.size:
        rows = np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    return rows


def rows_meeting(table: Table, conditions: Sequence[str], notation: Notation) -> Array:
    """The values that one column may equal are alternatives. All else must hold together."""
    meets = np.ones(table.rows, bool)
    alternatives: dict[Column, Array] = {}
    for column, sign, value in (parse_condition(table.columns, each) for each in conditions):
        if sign == "=":
            alternatives[column] = alternatives.get(column, False) | _equal(table, column, value)
        elif sign == "!=":
            with suppress(NoRowsError):
                meets &= ~_equal(table, column, value)
        else:
            meets &= _compared(table, Condition(column, sign, value), notation)
    if not (meets := np.all([meets, *alternatives.values()], axis=0)).any():
        raise NoRowsError(
            f"No row of {table.name} meets every {option('where')}: {', '.join(conditions)}"
        )
    return np.asarray(meets)


def parse_condition(columns: Sequence[Column], typed: str) -> Condition:
    """Names and values may hold such signs too, as in `age>50=yes` or `income=<=50K`."""
    splits = [
        (typed[: m.start()], m[0], typed[m.end() :].strip()) for m in OPERATOR.finditer(typed)
    ]
    if not splits:
        raise UsageError(f"{option('where')} takes COLUMN=VALUE or COLUMN<NUMBER, not {typed!r}")
    for name, sign, value in reversed(splits[1:]):
        with suppress(UsageError):
            return Condition(find_column(columns, name, "where"), sign, value)
    return Condition(find_column(columns, splits[0][0], "where"), *splits[0][1:])


def _compared(table: Table, condition: Condition, notation: Notation) -> Array:
    """A missing value is neither above nor below anything."""
    column, sign, value = condition
    if (bound := Notation().read(value)) is None or np.isnan(bound):
        raise UsageError(f"{option('where')}: {sign} needs a number, not {value!r}")
    column = as_numeric(column, notation)
    table.check_readable([column])
    numbers = table.numbers(column)
    with np.errstate(over="ignore"):
        holds = COMPARISONS[sign](numbers, bound)
    return np.asarray(holds & ~np.isin(numbers, notation.missing_codes))


def _equal(table: Table, column: Column, value: str) -> NDArray[np.bool_]:
    cells = [cell.strip() for cell in table.detach([column])[0].as_text().tolist()]
    equal = np.array([cell == value for cell in cells])
    if not equal.any() and column.is_numeric and (number := Notation().read(value)) is not None:
        equal = table.numbers(column) == number
    if not equal.any():
        raise NoRowsError(
            f"No row of {table.name} has {column.name} = {value!r}",
            closest(value, list(dict.fromkeys(cells))[:10_000]),
        )
    return equal
