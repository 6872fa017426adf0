"""Where the table is among a file's first rows: its header, its first line of data, its width."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tsne_cli.data.notation import Notation
from tsne_cli.data.read.text.dialect import Row
from tsne_cli.data.read.text.headers import is_disguised_header
from tsne_cli.errors import TsneError

COMMENT_MARKS = ("#", "%", "//", "```")
ZERO_PADDED = re.compile(r"0\d+")
RULE = re.compile(r"[-=_: ]{2,}")
MOST_COLUMNS_JUDGED = 200
MOST_METADATA_LINES = 20


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    first_line: int
    width: int
    numeric: list[int]
    """The columns whose first cells are mostly numbers."""
    zero_padded: frozenset[int]
    skipped: int
    """The lines of text above the data that are not the header."""

    def is_comment(self, cells: list[str], notation: Notation) -> bool:
        """A value may start with # too, but then its row has the table's shape."""
        if not is_marked(cells):
            return False
        if len(cells) != self.width:
            return True
        if self.numeric[:1] == [0]:
            return notation.read(cells[0]) is None and not any(map(notation.is_number, cells))
        return bool(self.numeric) and _filled(cells) == 1


def find_layout(name: str, rows: list[Row], notation: Notation, has_header: bool | None) -> Layout:
    """The layout of a file that starts with these rows, none of which is empty."""
    top = Top([cells for _, cells in rows], notation)
    start = top.first_data()
    heading = top.heading_above(start)
    if heading is None:
        start = top.first_after_titles(start)
        is_open = has_header is None and start < len(rows)
        if has_header or (is_open and is_disguised_header(top.rows[start:], top.judged, notation)):
            heading = start
    if heading is not None:
        start = heading if has_header is False else top.first_below(heading)
    is_lone_header = len(rows) == 1 and top.width > 1 and not top.numeric and has_header is None
    if start >= len(rows) or is_lone_header:
        raise TsneError(f"{name} has a header but no rows of data")
    header = None if heading is None or has_header is False else top.header(heading)
    return Layout(
        header=header,
        first_line=rows[start][0],
        width=top.width,
        numeric=top.numeric,
        zero_padded=top.zero_padded(),
        skipped=start - (header is not None),
    )


class Top:
    """A file's first rows. The later half is surely data, and the earlier is judged by it."""

    def __init__(self, rows: list[list[str]], notation: Notation) -> None:
        self.rows, self.notation = rows, notation
        later = [row for row in rows if not is_marked(row)] or rows
        later = later[len(later) // 2 :]
        self.width = Counter(map(len, later)).most_common(1)[0][0]
        self.columns = list(zip(*(row for row in later if len(row) == self.width), strict=True))
        self.numeric = [i for i, cells in enumerate(self.columns) if self._mostly_numbers(cells)]
        self.judged = self.numeric[:MOST_COLUMNS_JUDGED]
        self.used = [i for i, cells in enumerate(self.columns) if "".join(cells).strip()]

    def first_data(self) -> int:
        """The first row that is plainly data or, in a table of text, may be."""
        if not self.judged:
            fits = (i for i, row in enumerate(self.rows) if self._spans_table(row))
            return next((i for i in fits if self.width == 1 or not is_marked(self.rows[i])), 0)
        data = [index for index, row in enumerate(self.rows) if self._is_data(row)]
        # A padded line such as "Year,2024,,," comes before a header, as data never does.
        for index, row in enumerate(self.rows[:MOST_METADATA_LINES]):
            if self._spans_table(row):
                if self._count_in_row(row) == (0, len(self.judged)):
                    data = [later for later in data if later > index]
                break
        return data[0] if data else len(self.rows)

    def heading_above(self, start: int) -> int | None:
        """Names differ from one another, as the units below and the groups above them do not."""
        candidates = [
            (not is_marked(row), len(set(filter(str.strip, cells))), -index)
            for index, row in enumerate(self.rows[:start])
            if self._spans_table(cells := _unmarked(row))
            and self._count_in_row(cells)[1]
            # NumPy writes its header as a comment, with a name for every column.
            and not (is_marked(row) and (len(cells) != self.width or self.width == 1))
        ]
        return -max(candidates)[2] if candidates else None

    def first_after_titles(self, start: int) -> int:
        """Rows whose measurements are all missing hold no number, yet they are data."""
        while start and len(row := self.rows[start - 1]) == self.width and not is_marked(row):
            if self._count_in_row(row)[1] or (row[0].strip() and _filled(row) == 1 < self.width):
                break
            start -= 1
        return start

    def first_below(self, heading: int) -> int:
        """The first row under the header that is no comment, rule or line of units."""
        for index, row in enumerate(self.rows[heading + 1 :], start=heading + 1):
            numbers, text = self._count_in_row(row)
            is_rule = bool(RULE.fullmatch("".join(row)))
            if numbers or not (is_rule or text > 1 or (is_marked(row) and self.judged)):
                return index
        return len(self.rows)

    def header(self, heading: int) -> list[str]:
        header = _unmarked(self.rows[heading])
        if len(header) == self.width - 1 and self.used[-1] == self.width - 1:
            # R writes no name above its row names.
            return ["", *header]
        return (header + [""] * self.width)[: self.width]

    def zero_padded(self) -> frozenset[int]:
        """The columns of codes such as 007, unless padding is how the file writes all numbers."""
        padded = [i for i in self.numeric if any(map(ZERO_PADDED.fullmatch, self.columns[i]))]
        return frozenset(padded if 2 * len(padded) <= len(self.numeric) else ())

    def _count(self, cells: tuple[str, ...] | list[str]) -> tuple[int, int]:
        numbers, text = self.notation.read_all(cells)
        return int((~np.isnan(numbers)).sum()), len(text)

    def _mostly_numbers(self, cells: tuple[str, ...]) -> bool:
        numbers, text = self._count(cells)
        return numbers > text

    def _count_in_row(self, row: list[str]) -> tuple[int, int]:
        """How many of a row's cells in numeric columns are numbers, and how many are text."""
        return self._count([row[index] for index in self.judged if index < len(row)])

    def _is_data(self, row: list[str]) -> bool:
        numbers, text = self._count_in_row(row)
        if is_marked(row) and (text or len(row) != self.width):
            return False
        return numbers > text and 2 * len(row) > self.width and (self._spans_table(row) or not text)

    def _spans_table(self, row: list[str]) -> bool:
        """Whether a row is as wide as the data and mostly filled, as a title is not."""
        is_as_wide = len(row) >= self.used[-1] and not _filled(row[self.width + 1 :])
        is_index_and_one = self.width == 2 and not row[0].strip()
        return is_as_wide and (2 * _filled(row) > len(self.used) or is_index_and_one)


def is_marked(row: list[str]) -> bool:
    return row[0].lstrip().startswith(COMMENT_MARKS)


def is_prose(row: list[str]) -> bool:
    """Whether a row is a few words in its first cell, as a footnote is."""
    return bool(re.search(r"[^\W\d]\S* +\S", row[0])) and _filled(row) == 1


def _unmarked(row: list[str]) -> list[str]:
    return [row[0].lstrip("# ") or row[0], *row[1:]] if row[0].startswith("#") else row


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
