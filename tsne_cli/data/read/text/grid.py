"""From rows of typed cells, as text files and spreadsheets have them, to a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.notation import Notation, guess_decimal
from tsne_cli.data.read.text.dialect import Row
from tsne_cli.data.read.text.layout import Layout, find_layout, is_marked, is_prose
from tsne_cli.data.table import Column, Table, check_shape, text_array, unique_names
from tsne_cli.data.vocabulary import UNNAMED
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import Reading
from tsne_cli.text import counted

ROWS_SAMPLED = 200
FEWEST_ROWS_SAMPLED = 12
MOST_COMMENT_LINES = 5000
CELLS_PER_ROW = 40
CELLS_SAMPLED = 30_000
CELLS_PER_BATCH = 200_000
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Body:
    """The cells below the header. The numeric columns of the layout are the slots of `block`."""

    block: Array
    text: dict[int, Array]
    unreadable: dict[int, list[int]]
    retype: Callable[[Sequence[int]], list[Array]]


@dataclass(frozen=True)
class Grid:
    """Rows of cells that can be walked more than once, and where the table is among them."""

    name: str
    walk: Callable[[], Iterator[Row]]
    reading: Reading
    notation: Notation
    layout: Layout
    sample: list[list[str]]
    may_have_totals: bool = True

    def data(self) -> Iterator[Row]:
        """The rows of data, each as wide as the table."""
        layout, header = self.layout, self.layout.header
        if header and not self.notation.read_all([header[index] for index in layout.numeric])[1]:
            header = None
        rows = filter(_has_content, self.walk())
        for line, cells in _without_footnotes(rows) if layout.numeric else rows:
            if line < layout.first_line or layout.is_comment(cells, self.notation):
                continue
            if len(cells) != layout.width:
                cells = self._fit(line, cells)
            # Files that were joined end to end repeat their header.
            if cells != header:
                yield line, cells

    def read(self) -> Body:
        """Every cell, by way of Python: slower than pyarrow, but it takes any spelling."""
        numeric, width = self.layout.numeric, self.layout.width
        words: dict[int, list[str]] = {i: [] for i in sorted(set(range(width)) - set(numeric))}
        unreadable: dict[int, list[int]] = {}
        blocks, count, rows = [], 0, self.data()
        while batch := [cells for _, cells in islice(rows, max(20, CELLS_PER_BATCH // width))]:
            check_shape(self.name, count + len(batch), width, 16 * (count + len(batch)) * width)
            columns = list(zip(*batch, strict=True))
            blocks.append(block := np.empty((len(batch), len(numeric))))
            for slot, index in enumerate(numeric):
                block[:, slot], text = self.notation.read_all(columns[index])
                if text:
                    unreadable.setdefault(index, []).extend(count + row for row in text)
            for index, cells in words.items():
                cells.extend(columns[index])
            count += len(batch)
        if not blocks:
            raise TsneError(f"{self.name} has no rows of data")
        typed = {index: text_array(cells) for index, cells in words.items()}
        return Body(np.concatenate(blocks), typed, unreadable, self._retype)

    def table(self, body: Body, format: str, *details: str) -> Table:
        layout = self.layout
        header = [_name(cell) for cell in layout.header or [""] * layout.width]
        slots = {index: slot for slot, index in enumerate(layout.numeric)}
        rows = len(body.block) - (self.may_have_totals and _ends_with_totals(body))
        columns = [
            Column(
                name,
                numbers=body.block[:rows, slots[index]] if index in slots else None,
                text=body.text[index][:rows] if index in body.text else None,
                slot=slots.get(index),
                unreadable=tuple(row for row in body.unreadable.get(index, ()) if row < rows),
                named=bool(header[index]),
                zero_padded=index in layout.zero_padded,
            )
            for index, name in enumerate(unique_names(header))
        ]
        notes = [f"skipped {counted(layout.skipped, 'line')} above the data"] * bool(layout.skipped)
        notes += ["skipped the last line, which holds totals"] * (rows < len(body.block))
        found = ["decimal commas"] * (self.notation.decimal == ",")
        found += ["no header"] * (layout.header is None)
        return Table(
            self.name,
            format,
            rows,
            columns,
            body.block[:rows],
            details=(*details, *found),
            notes=notes,
            retype=lambda chosen: [cells[:rows] for cells in body.retype(chosen)],
            line_of=lambda row: next(islice(self.data(), row, None))[0],
            turn=lambda: self._turned(format, *details),
            decimal=self.notation.decimal,
        )

    def _turned(self, *description: str) -> Table:
        width = self.layout.width
        rows = [
            [""] * (width - len(cells)) + cells[:width]
            for _, cells in filter(_has_content, self.walk())
            if len(cells) >= width - 1 and not self.layout.is_comment(cells, self.notation)
        ]
        turned = list(enumerate(map(list, zip(*rows, strict=True)), start=1))
        reading = replace(self.reading, decimal=self.notation.decimal)
        grid = find_grid(self.name, lambda: iter(turned), reading)
        return replace(grid.table(grid.read(), *description, "transposed"), line_of=None)

    def _retype(self, slots: Sequence[int]) -> list[Array]:
        indices = [self.layout.numeric[slot] for slot in slots]
        rows = [[cells[index] for index in indices] for _, cells in self.data()]
        return [text_array(cells) for cells in zip(*rows, strict=True)]

    def _fit(self, line: int, cells: list[str]) -> list[str]:
        """A row that differs from the rest only by empty cells at its end."""
        width, count = self.layout.width, len(cells)
        spare = cells[width:] or [cell for row in self.sample for cell in row[count:]]
        if "".join(spare).strip():
            raise TsneError(
                f"{self.name}, line {line}: {counted(count, 'cell')} where the others have {width}",
                "The file may be truncated or corrupt. Fix the line, "
                f"or check {option('delimiter')}.",
            )
        return (cells + [""] * width)[:width]


def find_grid(
    name: str, walk: Callable[[], Iterator[Row]], reading: Reading, delimiter: str | None = None
) -> Grid:
    """Work out the notation and the layout from the first rows."""
    if not (rows := _first_rows(name, walk())):
        raise TsneError(f"{name} has no rows of data")
    if reading.decimal not in (None, ".", ","):
        raise UsageError(f"{option('decimal')} takes . or , and not {reading.decimal!r}")
    later = [cell for _, cells in rows[len(rows) // 4 :] for cell in cells[:CELLS_PER_ROW]]
    notation = Notation.of(reading, reading.decimal or guess_decimal(name, later, delimiter))
    layout = find_layout(name, rows, notation, reading.header)
    sample = [c for line, c in rows if line >= layout.first_line and len(c) == layout.width]
    return Grid(name, walk, reading, notation, layout, sample)


def _first_rows(name: str, walk: Iterator[Row]) -> list[Row]:
    """Enough rows to judge by, however many comments come first."""
    rows, count, size = [], 0, 0
    for line, cells in islice(filter(_has_content, walk), MOST_COMMENT_LINES):
        check_shape(name, 1, len(cells))
        rows.append((line, cells))
        count, size = count + (not is_marked(cells)), size + len(cells)
        if count == ROWS_SAMPLED or (size > CELLS_SAMPLED and count >= FEWEST_ROWS_SAMPLED):
            break
    return rows


def _without_footnotes(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows, less the lines of prose that stand apart below them."""
    held: list[Row] = []
    previous = 0
    for line, cells in rows:
        if (held or line > previous + 1) and is_prose(cells):
            held.append((line, cells))
        else:
            yield from held
            held.clear()
            yield line, cells
        previous = line


def _has_content(row: Row) -> bool:
    return any(cell.strip() for cell in row[1])


def _name(cell: str) -> str:
    return "" if UNNAMED.fullmatch(cell) else " ".join(cell.split())


def _ends_with_totals(body: Body) -> bool:
    """Whether the last row is a spreadsheet's line of sums, which is no observation."""
    last = len(body.block) - 1
    worded = list(body.text.values())
    if any(rows[-1] == last for rows in body.unreadable.values()):
        worded += body.retype([0])
    is_named_so = last > 2 and any(
        TOTAL.fullmatch(cells[-1].strip()) and cells[-1] not in cells[:-1] for cells in worded
    )
    if not is_named_so or not (body.block[-1] < 0).any():
        return is_named_so
    # Signed values may be the vector of the word "total", unless they add up.
    filled = ~np.isnan(body.block[-1])
    adds_up = np.isclose(body.block[-1], np.nansum(body.block[:-1], axis=0), rtol=0.01)
    return bool(3 * adds_up.sum() >= filled.sum())
