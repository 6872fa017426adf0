"""A finished map from any tool, and which of its lines belongs to which row of the data."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.combine.joining import find_keys, id_columns, rows_by_key
from tsne_cli.data.dataset import FILE, Metadata
from tsne_cli.data.notation import Notation
from tsne_cli.data.read import read_table
from tsne_cli.data.read.vectors import unpack_vectors
from tsne_cli.data.table import Column, Table
from tsne_cli.data.vocabulary import COORDINATE
from tsne_cli.errors import TsneError
from tsne_cli.matrices import dense
from tsne_cli.mentions import mentioned
from tsne_cli.settings import Data, Reading
from tsne_cli.text import counted, listed

OUR_AXIS = re.compile(r"tsne_[0-3]")
PLAIN_AXIS = re.compile(r"(?i)(x|v|dim|axis)[-_. ]?[0-3]|[xyz]")


@dataclass(frozen=True, eq=False)
class Map:
    coordinates: Array
    """NaN for a row that has no place."""
    axes: list[str]
    table: Table
    """The other columns."""

    @property
    def placed(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.coordinates).all(axis=1))


def read_map(path: Data, reading: Reading | None = None) -> Map:
    """Without `reading`, as ours are written: a job's reading options describe its data."""
    chosen = replace(reading or Reading(), purpose="map")
    try:
        table = unpack_vectors(read_table(path, chosen), [chosen.key])
    except TsneError as error:
        if reading is None and mentioned(error.hint):
            error.hint = "Save the map as plain CSV in UTF-8, or as NPY."
        raise
    axes = _axes(table, Notation.of(chosen))
    if not 1 <= len(axes) <= 3:
        raise TsneError(
            f"{table.name} is no map: it has {counted(len(axes), 'column')} of numbers"
            + (f" ({listed([c.name for c in axes])})" if axes else ""),
            "A map has 1 to 3, or names them as in tsne_1, tsne_2. To make one, use tsne embed.",
        )
    table.check_readable(axes)
    coordinates = dense(table.gather(axes)).astype(np.float64)
    if not np.isfinite(coordinates).all(axis=1).any():
        raise TsneError(f"{table.name} has no row with coordinates")
    others = [column for column in table.columns if column not in axes]
    return Map(coordinates, [column.name for column in axes], replace(table, columns=others))


def coordinates_for(metadata: Metadata, map: Map) -> tuple[Array, str]:
    """The map's coordinates for each placed row of a dataset or NaN, and how they were matched."""
    data = Table(metadata.source, "", metadata.rows, metadata.carried)
    numbers = np.arange(metadata.rows) if metadata.chosen is None else metadata.chosen
    if metadata.origins and (theirs := origins_in(map.table)):
        keys = [
            Column(FILE, text=file.as_text() + ":" + row.as_text())
            for file, row in (metadata.origins, theirs)
        ]
        lines, how = rows_by_key(keys[0], map.table, keys[1]), "by file and row"
    else:
        lines, how = _lines_of(data, metadata.id_columns, numbers, metadata.input_rows, map.table)
    coordinates = np.where((lines >= 0)[:, None], map.coordinates[lines], np.nan)
    return coordinates[metadata.placed], how


def origins_in(map: Table) -> list[Column]:
    """A joint map's `file` and `row`."""
    columns = {column.name: column for column in map.columns}
    if FILE not in columns or not ("row" in columns and columns["row"].is_numeric):
        return []
    return map.detach([columns[FILE], columns["row"]])


def rows_behind(map: Map, data: Table) -> NDArray[np.intp]:
    """For each line of the map its row in a table, or -1."""
    ids = id_columns(data, Notation())
    lines = _lines_of(data, ids, np.arange(data.rows), data.rows, map.table)[0]
    rows = np.full(map.table.rows, -1)
    rows[lines[lines >= 0]] = np.flatnonzero(lines >= 0)
    return rows


def _lines_of(
    data: Table, ids: list[Column], numbers: Array, input_rows: int, map: Table
) -> tuple[NDArray[np.intp], str]:
    """For each row, which has this number in a file of `input_rows`, its line of the map or -1."""
    map = replace(map, columns=map.detach([c for c in map.columns if c.origin != "matrix"]))
    columns = {column.name: column for column in map.columns}
    is_carried = "input_row" not in columns and any(c.name == "row" for c in data.columns)
    numbering = None if is_carried else columns.get("row")
    if numbering and numbering.numbers is not None and _are_row_numbers(numbering.numbers, 1):
        if numbering.numbers.max() > input_rows:
            raise TsneError(
                f"{map.name} has a row {numbering.numbers.max():.0f}, and {data.name} ends at "
                f"{input_rows:,}",
                "Give the file that the map was made from.",
            )
        return rows_by_key(Column("row", numbers=numbers + 1), map, numbering), "by row number"
    if keys := find_keys(data, ids, map, Notation(), "remove that column from the map"):
        return rows_by_key(keys[0], map, keys[1]), f"by {keys[0].name}"
    index = map.columns[0] if map.columns else None
    if index and not index.named and index.numbers is not None:
        is_in_order = (np.diff(index.numbers) > 0).all() and map.rows in (data.rows, input_rows)
        if _are_row_numbers(index.numbers, 0) and not is_in_order:
            raise TsneError(
                f"{map.name} has an index that skips or shuffles rows, and {data.name} has none",
                "Name it `row` and count from 1 to match by it, or remove it to match by position.",
            )
    if map.rows not in (data.rows, input_rows):
        raise TsneError(
            f"{map.name} has {counted(map.rows, 'row')} and {data.name} has {input_rows:,}",
            "The map needs a row for each, in the same order, or an id that both files have.",
        )
    return numbers if map.rows == input_rows else np.arange(data.rows), "by position"


def _are_row_numbers(numbers: Array, first: int) -> bool:
    is_whole = (numbers % 1 == 0).all() and numbers.min() >= first
    return bool(is_whole and len(np.unique(numbers)) == len(numbers))


def _axes(table: Table, notation: Notation) -> list[Column]:
    """Ours, else the last map that some tool named, else x and y, else the plain numbers."""
    numeric = [column for column in table.columns if column.is_numeric]
    if ours := [column for column in numeric if OUR_AXIS.fullmatch(column.name)]:
        return sorted(ours, key=lambda column: column.name)
    named = [(c, m[1].casefold()) for c in numeric if (m := COORDINATE.search(c.name))]
    if named:
        return [column for column, tool in named if tool == named[-1][1]]
    plain = [(c, m[1] and m[1].casefold()) for c in numeric if (m := PLAIN_AXIS.fullmatch(c.name))]
    for _, family in plain:
        if len(axes := [column for column, own in plain if own == family]) > 1:
            return axes
    verdicts = judge_with_outcome(table, notation)
    return [column for column in numeric if verdicts[column].role == "feature"]
