"""A table with a row for each file of a batch: its condition, donor and the like."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.combine.sidecar import named_apart, read_side
from tsne_cli.data.read.filenames import COMPRESSION_SUFFIXES, DATA_SUFFIXES
from tsne_cli.data.read.source import open_source
from tsne_cli.data.table import Column, Table
from tsne_cli.data.vocabulary import Hint, label_hint, words_in
from tsne_cli.errors import TsneError
from tsne_cli.settings import Columns, Reading
from tsne_cli.text import listed, quoted

HINT_ORDER = [Hint.CLASS, Hint.GROUP, None, Hint.DESIGN]
KEY_WORDS = {"file", "files", "filename", "path", "sample", "samples", "name", "id", "fcs"}
# A table that names each file this often has a row for each of their rows instead.
MOST_MENTIONS = 3


@dataclass(frozen=True)
class SampleSheet:
    """Its columns have a row for each file, in the files' order."""

    columns: list[Column]
    condition: Column
    note: str

    def has(self, name: str) -> bool:
        return any(column.name.casefold() == name.strip().casefold() for column in self.columns)

    def beside(self, table: Table, owners: Array) -> list[Column]:
        return named_apart(table.columns, [column.take(owners) for column in self.columns])


class Key(NamedTuple):
    """A column, and for each file the rows in which it names that file."""

    column: Column
    rows: list[list[int]]
    looseness: int

    @property
    def doubt(self) -> tuple[int, bool, int]:
        is_named_so = self.column.named and KEY_WORDS.intersection(words_in(self.column.name))
        return self.rows.count([]), not is_named_so, self.looseness


def read_sample_sheet(sources: dict[str, str], typed: Columns, encoding: str) -> SampleSheet | None:
    """The file of `labels`, if one of its columns names the files."""
    if not isinstance(typed.labels, str):
        return None
    source = open_source(typed.labels)
    reading = Reading(encoding=encoding)
    sheet = read_side(source, reading)
    if len(sheet.columns) < 2 or sheet.rows > 20 * len(sources) + 1000:
        return None
    key = _keys(sources, sheet)[0]
    if not any(key.rows) or np.median(list(map(len, key.rows))) >= MOST_MENTIONS:
        return None
    # Among words alone, only the files' names tell a header from a first row.
    first = key.column.name if key.column.named else key.column.as_text()[0]
    is_header = not any(_key(sources, Column("", text=np.array([first]))).rows)
    if is_header != key.column.named:
        sheet = read_side(source, replace(reading, header=is_header))

    key, *rivals = _keys(sources, sheet)
    for rival in (rival for rival in rivals if rival.doubt == key.doubt and rival.rows != key.rows):
        raise TsneError(
            f"{sheet.name} names the files in both {key.column.name!r} and {rival.column.name!r}",
            "Call the right one `file`.",
        )
    for fault, count in (("no row", 0), ("several rows", 2)):
        if files := [
            quoted(n) for n, own in zip(sources, key.rows, strict=True) if len(own[:2]) == count
        ]:
            raise TsneError(
                f"{sheet.name} has {fault} for {listed(files)}",
                f"Its column {key.column.name!r} needs one for each file: the path, name or stem.",
            )
    order = np.array([own[0] for own in key.rows])
    columns = [column.take(order) for column in sheet.columns if column is not key.column]
    condition = _condition(columns, typed.label)
    note = f"{sheet.name} names the files in {key.column.name}; the panels are by {condition.name}"
    return SampleSheet(columns, condition, note)


def _condition(columns: list[Column], label: str | None) -> Column:
    def unlikeliness(column: Column) -> tuple[bool, bool, int, int]:
        count = len(set(column.as_text().tolist()))
        is_other = column.name.casefold() != (label or "").casefold()
        return is_other, count == 1, HINT_ORDER.index(label_hint(column.name)), count

    return min(columns, key=unlikeliness)


def _keys(sources: dict[str, str], sheet: Table) -> list[Key]:
    return sorted((_key(sources, column) for column in sheet.columns), key=lambda key: key.doubt)


def _key(sources: dict[str, str], column: Column) -> Key:
    """Each file goes by the fullest of its spellings that the column has."""
    whole: dict[str, list[int]] = {}
    stems: dict[str, list[int]] = {}
    for row, cell in enumerate(map(_spelled, column.as_text().tolist())):
        whole.setdefault(cell, []).append(row)
        stems.setdefault(_stem(cell), []).append(row)

    def find(name: str, path: str) -> tuple[list[int], int]:
        own = PurePosixPath(_spelled(name))
        spellings = [
            _spelled(path),
            str(own),
            str(own.with_name(_stem(own.name) or own.name)),
            own.name,
        ]
        # Last come its folders: Cell Ranger gives every sample's matrix the same name.
        tries = [whole.get(spelling) for spelling in spellings] + [stems.get(_stem(own.name))]
        tries += [whole.get(folder) for folder in own.parts[:-1]]
        return next(((rows, rank) for rank, rows in enumerate(tries) if rows), ([], 0))

    found = [find(name, path) for name, path in sources.items()]
    return Key(column, [rows for rows, _ in found], sum(rank for _, rank in found))


def _spelled(name: str) -> str:
    return name.strip().replace("\\", "/").removeprefix("./").casefold()


def _stem(name: str) -> str:
    """Without folders, suffixes, GEO's `_matrix`, or the zeros that a spreadsheet drops."""
    path = PurePosixPath(name)
    while path.suffix in DATA_SUFFIXES or path.suffix in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    return re.sub(r"[_.-]matrix$|^0+(?=\d+$)", "", path.name)
