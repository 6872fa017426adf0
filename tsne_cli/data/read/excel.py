"""Workbooks: xlsx, xls, xlsb and ods. A sheet is read as the text file it would be saved as."""

import re
import zipfile
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from tsne_cli.data.notation import Notation
from tsne_cli.data.read.source import ZIP_MAGIC, Source, choose_key, other_keys
from tsne_cli.data.read.text.grid import find_grid
from tsne_cli.data.table import Table
from tsne_cli.errors import TsneError
from tsne_cli.memory import require_memory
from tsne_cli.settings import Reading

FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
ODS_PART = re.compile(rb"<table:(?:covered-)?table-(row|cell)((?:\s[^>]*)?)/?>")
ODS_REPEATS = re.compile(rb"""-repeated=["'](\d+)""")
BYTES_PER_CELL = 100
MOST_CELLS = 100_000_000


def read_workbook(source: Source, reading: Reading) -> Table:
    if source.head().startswith(ZIP_MAGIC):
        _check_extent(source)
    try:
        with source.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError:
        raise TsneError(f"{source.name} is encrypted", "Save it without a password.") from None
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    read = [choose_key(source.name, reading.key, titles, "")] if reading.key else visible or titles
    opened = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in read}
    cells = {title: sheet.to_python(skip_empty_area=False) for title, sheet in opened.items()}
    title = max(cells, key=lambda title: _estimate_numbers(cells[title]))
    decimal = reading.decimal or "."
    rows = [
        (line, [_typed(value, decimal) for value in row])
        for line, row in enumerate(cells[title], 1)
    ]
    rows = rows[reading.skip_lines or 0 :]
    grid = find_grid(source.name, lambda: iter(rows), reading)
    table = grid.table(grid.read(), "Excel", f"sheet {title}")
    return replace(table, notes=table.notes + other_keys(title, titles))


def _typed(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(value)


def _estimate_numbers(rows: list[list[Any]]) -> float:
    """The data is on the sheet with the most numbers, wherever notes and summaries are."""
    sample = rows[:50]
    numbers = sum(Notation().is_number(str(value)) for row in sample for value in row[:200])
    return numbers * len(rows) / max(len(sample), 1)


def _check_extent(source: Source) -> None:
    """calamine fills the rectangle around all cells, so a far one could take all memory."""
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        members = source.members()
        sheets = [name for name in members if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        extents = [_xlsx_extent(archive.read(sheet)) for sheet in sheets]
        if "content.xml" in members:
            extents += map(_ods_extent, archive.read("content.xml").split(b"</table:table>"))
    for rows, columns in extents:
        if rows * columns > MOST_CELLS:
            raise TsneError(
                f"{source.name} has a sheet that spans {rows:,} rows and {columns:,} columns",
                f"The limit is {MOST_CELLS:,} cells. Delete stray cells, or save it as CSV.",
            )
        hint = "Delete any stray cells far from the table, or save it as CSV."
        purpose = f"The sheet of {rows:,} rows and {columns:,} columns in {source.name}"
        require_memory(BYTES_PER_CELL * rows * columns, purpose, hint)


def _xlsx_extent(sheet: bytes) -> tuple[int, int]:
    rows, letters = 0, set()
    for cell in FILLED_CELL.finditer(sheet):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    return rows, max(map(_column_number, letters), default=0)


def _ods_extent(sheet: bytes) -> tuple[int, int]:
    """A row or cell may stand for many like it. Only those up to the last value count."""
    row = column = rows = columns = 0
    for kind, attributes in ODS_PART.findall(sheet):
        repeats = int(found[1]) if (found := ODS_REPEATS.search(attributes)) else 1
        row, column = (row + repeats, 0) if kind == b"row" else (row, column + repeats)
        if b"value" in attributes:
            rows, columns = row, max(columns, column)
    return rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
