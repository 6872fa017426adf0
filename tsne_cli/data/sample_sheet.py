"""A table with a row for each file of a batch: its condition, donor and the like."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from tsne_cli.data import names
from tsne_cli.data.sidecar import named_apart, read_side
from tsne_cli.data.source import open_source, output_stem
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError
from tsne_cli.matrices import Array
from tsne_cli.settings import Reading, Settings
from tsne_cli.text import listed, quoted

HINT_ORDER = [names.Hint.CLASS, names.Hint.GROUP, None, names.Hint.DESIGN]


@dataclass(frozen=True)
class SampleSheet:
    """Its columns have a row for each file, in the files' order."""

    columns: list[Column]
    condition: Column

    def has(self, name: str) -> bool:
        return any(column.name.casefold() == name.strip().casefold() for column in self.columns)

    def beside(self, table: Table, owners: Array) -> list[Column]:
        return named_apart(table, [column.take(owners) for column in self.columns])


def read_sample_sheet(sources: dict[str, str], settings: Settings) -> SampleSheet | None:
    """The file of `--labels`, if one of its columns names the files."""
    if settings.columns.labels is None:
        return None
    source, reading = (
        open_source(settings.columns.labels),
        Reading(encoding=settings.reading.encoding),
    )
    sheet = read_side(source, reading)
    rows = {column: _rows_of(sources, column) for column in sheet.columns}
    key = min(rows, key=lambda column: rows[column].count([]))
    if not any(rows[key]) or len(sheet.columns) < 2 or sheet.rows > 20 * len(sources) + 1000:
        return None
    if not key.named and [0] not in rows[key] and any(map(_is_heading, sheet.columns)):
        position = sheet.columns.index(key)
        sheet = read_side(source, replace(reading, header=True))
        key = sheet.columns[position]
    found = dict(zip(sources, _rows_of(sources, key), strict=True))
    for fault, count in (("no row", 0), ("several rows", 2)):
        if files := [quoted(name) for name, own in found.items() if len(own[:2]) == count]:
            raise TsneError(
                f"{sheet.name} has {fault} for {listed(files)}",
                f"Its column {key.name!r} needs one for each file: the path, name or stem.",
            )
    order = np.array([own[0] for own in found.values()])
    columns = [column.take(order) for column in sheet.columns if column is not key]
    typed = (settings.columns.label or "").casefold()

    def unlikeliness(column: Column) -> tuple[bool, int, int]:
        count = len(set(column.as_text().tolist()))
        hint = HINT_ORDER.index(names.label_hint(column.name))
        return column.name.casefold() != typed, hint + 4 * (count == 1), count

    return SampleSheet(columns, min(columns, key=unlikeliness))


def _is_heading(column: Column) -> bool:
    first, *rest = column.as_text().tolist()
    return first not in rest


def _rows_of(sources: dict[str, str], column: Column) -> list[list[int]]:
    """For each file the rows that name it, by the fullest spelling that any does."""
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(column.as_text().tolist()):
        rows.setdefault(_spelled(cell), []).append(row)
    by_name: dict[str, list[int]] = {}
    for cell, own in rows.items():
        by_name.setdefault(PurePosixPath(cell).name, []).extend(own)

    def find(name: str, path: str) -> list[int]:
        stem = output_stem(path)
        spellings = path, name, str(Path(name).with_name(stem)), Path(path).name, stem
        found = (rows.get(_spelled(spelling)) for spelling in spellings)
        return next(filter(None, found), by_name.get(_spelled(Path(path).name), []))

    return [find(name, path) for name, path in sources.items()]


def _spelled(name: str) -> str:
    return name.strip().replace("\\", "/").removeprefix("./").casefold()
