"""The columns that the user names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from tsne_cli.data.table import Column, Table
from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import ColumnList, Columns
from tsne_cli.text import closest


def find_column(columns: Sequence[Column], typed: str, asker: str) -> Column:
    """The column with this name, or with this number from 1."""
    found = _lookup(columns, typed)
    if not found:
        raise _unknown(columns, typed, asker)
    return found[0]


def find_columns(columns: Sequence[Column], typed: ColumnList, asker: str) -> dict[Column, bool]:
    """The columns in a list of names, numbers, ranges and globs; true for those spelled out."""
    found: dict[Column, bool] = {}
    for item in _items(columns, typed):
        if spelled := _lookup(columns, item):
            found |= dict.fromkeys(spelled, True)
        elif matched := _span(columns, item.strip()) or _glob(columns, item.strip()):
            found |= {column: found.get(column, False) for column in matched}
        else:
            raise _unknown(columns, item, asker)
    return found


def names_any(columns: Sequence[Column], typed: ColumnList) -> bool:
    items = _items(columns, typed)
    return any(find(columns, item.strip()) for item in items for find in (_lookup, _span, _glob))


def without_spent(typed: Columns, table: Table) -> Columns:
    spent: dict[str, Any] = dict.fromkeys(table.spent)
    return replace(typed, **spent)


def _items(columns: Sequence[Column], typed: ColumnList) -> tuple[str, ...]:
    if not isinstance(typed, str):
        return typed
    return (typed,) if _lookup(columns, typed) else tuple(filter(str.strip, typed.split(",")))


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
