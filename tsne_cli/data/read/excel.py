"""Workbooks: xlsx, xls, xlsb and ods. A sheet is read as the text file it would be saved as."""

import re
import zipfile
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from tsne_cli.data.notation import Notation
from tsne_cli.data.read.source import ZIP_MAGIC, Source, choose_key, other_keys
from tsne_cli.data.read.text.grid import find_grid
from tsne_cli.data.table import Table, check_shape
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading

FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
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
        for member in source.members():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                continue
            rows, letters = 0, set()
            for cell in FILLED_CELL.finditer(archive.read(member)):
                rows = max(rows, int(cell[2]))
                letters.add(cell[1])
            columns = max(map(_column_number, letters), default=0)
            if rows * columns > MOST_CELLS:
                raise TsneError(
                    f"{source.name} has a sheet that spans {rows:,} rows and {columns:,} columns",
                    f"The limit is {MOST_CELLS:,} cells. Delete stray cells, or save it as CSV.",
                )
            check_shape(source.name, rows, columns, BYTES_PER_CELL * rows * columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
