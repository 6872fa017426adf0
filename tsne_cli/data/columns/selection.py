"""The columns and rows that the user names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import ColumnList, Columns
from tsne_cli.text import closest


class NoRowsError(TsneError):
    """`where` leaves nothing."""


def find_column(columns: Sequence[Column], typed: str, asker: str) -> Column:
    """The column with this name, or with this number from 1."""
    found = _lookup(columns, typed)
    if not found:
        raise _unknown(columns, typed, asker)
    return found[0]


def find_columns(columns: Sequence[Column], typed: ColumnList, asker: str) -> dict[Column, bool]:
    """The columns in a list of names, numbers, ranges and globs; true for those spelled out."""
    found: dict[Column, bool] = {}
    if isinstance(typed, str):
        typed = (typed,) if _lookup(columns, typed) else tuple(filter(str.strip, typed.split(",")))
    for item in typed:
        if spelled := _lookup(columns, item):
            found |= dict.fromkeys(spelled, True)
        elif matched := _span(columns, item.strip()) or _glob(columns, item.strip()):
            found |= {column: found.get(column, False) for column in matched}
        else:
            raise _unknown(columns, item, asker)
    return found


def choose_rows(table: Table, chosen: Columns, seed: int) -> NDArray[np.intp] | None:
    """The rows that `where` and `sample` leave, in file order. None stands for all of them."""
    conditions, size = chosen.where, chosen.sample
    if not conditions and size is None:
        return None
    # Values for one column are alternatives; conditions on different columns must all hold.
    matches: dict[Column, NDArray[np.bool_]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise UsageError(f"{option('where')} takes COLUMN=VALUE, not {condition!r}")
        column = find_column(table.columns, name, "where")
        matches[column] = matches.get(column, False) | _equal(table, column, value.strip())
    rows = np.flatnonzero(np.all([np.ones(table.rows, bool), *matches.values()], axis=0))
    if not rows.size:
        raise NoRowsError(
            f"No row of {table.name} meets every {option('where')}: {', '.join(conditions)}"
        )
    if size is not None and size < rows.size:
        rows = np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    return rows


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


def _lookup(columns: Sequence[Column], typed: str) -> list[Column]:
    name = " ".join(typed.split())
    for spell in (str, str.casefold):
        wanted = spell(name)
        if found := [column for column in columns if spell(column.name) == wanted]:
            return found[:1]
        if found := [column for column in columns if wanted in map(spell, column.aliases)]:
            return found
    return [columns[int(name) - 1]] if name.isdecimal() and 1 <= int(name) <= len(columns) else []


def _span(columns: Sequence[Column], item: str) -> Sequence[Column]:
    """The columns of 2-5, 3- or first:last."""
    for mark in re.finditer(r"[-:]", item):
        first, last = item[: mark.start()], item[mark.end() :]
        ends = _lookup(columns, first or "1"), _lookup(columns, last) if last else columns[-1:]
        if all(ends):
            start, stop = sorted(columns.index(end[0]) for end in ends)
            return columns[start : stop + 1]
    return []


def _glob(columns: Sequence[Column], item: str) -> list[Column]:
    pattern = item.casefold()
    return [
        column
        for column in columns
        if any(fnmatchcase(name.casefold(), pattern) for name in column.spellings)
    ]


def _unknown(columns: Sequence[Column], typed: str, asker: str) -> UsageError:
    if re.fullmatch(r"[\d\s:-]+", typed):
        hint = f"Columns are numbered from 1 to {len(columns):,}."
    else:
        hint = closest(typed, [name for c in columns for name in c.spellings])
    return UsageError(f"{option(asker)}: there is no column {typed.strip()!r}", hint)
