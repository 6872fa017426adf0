"""Where the table is among a file's first rows: its header, its first line of data, its width."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from tsne_cli.data import names
from tsne_cli.data.cells import Notation
from tsne_cli.data.readers.dialect import Row
from tsne_cli.errors import TsneError

COMMENT_MARKS = ("#", "%", "//")
ZERO_PADDED = re.compile(r"0\d+")
MOST_COLUMNS_JUDGED = 200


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
        return _is_marked(cells) and (
            len(cells) != self.width
            or (
                self.width > 1
                and not any(map(notation.is_number, cells[1:]))
                and bool(self.numeric)
            )
        )


def find_layout(name: str, rows: list[Row], notation: Notation, has_header: bool | None) -> Layout:
    """Judge the first rows by the later ones, which are surely data. `rows` has no empty row."""
    cells = [row for _, row in rows]
    body = [row for row in cells if not _is_marked(row)] or cells
    body = body[len(body) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    read = cache(notation.read)
    columns = list(zip(*body, strict=True))
    numeric = [index for index, column in enumerate(columns) if _mostly_numbers(column, notation)]
    judged = numeric[:MOST_COLUMNS_JUDGED]

    def tally(row: list[str]) -> tuple[int, int]:
        """How many of the cells in numeric columns are numbers, and how many are text."""
        values = [read(row[index]) for index in judged if index < len(row)]
        text = values.count(None)
        return sum(value is not None and not math.isnan(value) for value in values), text

    def is_data(row: list[str]) -> bool:
        numbers, text = tally(row)
        if (_is_marked(row) and (text or len(row) != width)) or 2 * len(row) <= width:
            return False
        return numbers > text and (2 * _filled(row) > _filled(body[0]) or not text)

    def is_header_like(row: list[str]) -> bool:
        fits = width - 1 <= len(row) and _filled(row[width + 1 :]) == 0
        covers = len(row) >= len(_trimmed(body[0])) and _filled(row[width:]) == 0
        return (fits or covers) and 2 * _filled(row) > _filled(body[0]) - (width == 2)

    if judged:
        start = next((index for index, row in enumerate(cells) if is_data(row)), len(cells))
        # Padded lines such as "Year,2024,,," come before a header; data does not.
        for index in range(start + 1, min(len(cells), start + 10)):
            sparse = all(2 * _filled(row) <= _filled(body[0]) for row in cells[start:index])
            if sparse and is_header_like(cells[index]) and tally(cells[index]) == (0, len(judged)):
                start = next((i for i in range(index, len(cells)) if is_data(cells[i])), len(cells))
                break
    else:
        start = next((i for i, row in enumerate(cells) if is_header_like(row)), 0)
        while width > 1 and start + 1 < len(cells) and _is_marked(cells[start]):
            start += 1
    above = [index for index in range(start) if is_header_like(_unmarked(cells[index]))]
    # A row whose measurements are all missing is data, though it holds no number.
    above = [index for index in above if tally(_unmarked(cells[index]))[1]]
    heading = max(above, key=lambda index: _header_rank(cells[index]), default=None)
    if heading is not None and _is_marked(cells[heading]) and not _names_all(cells[heading], width):
        heading = None
    if heading is None and start < len(cells):
        if has_header or (has_header is None and _heads(cells[start:], judged, notation)):
            heading, start = start, start + 1
    floor = 0 if heading is None else heading + 1
    while start > floor and len(cells[start - 1]) == width and not _is_marked(cells[start - 1]):
        numbers, text = tally(cells[start - 1])
        is_title = heading is None and _filled(cells[start - 1]) <= max(1, width // 2 - 1)
        if is_title or (text > 1 and not numbers):
            break
        start -= 1
    if has_header is False and heading is not None:
        heading, start = None, heading
    if start == len(cells):
        raise TsneError(f"{name} has a header but no rows of data")
    header = None if heading is None else _fit_header(_unmarked(cells[heading]), width, body)
    padded = [i for i in numeric if any(ZERO_PADDED.fullmatch(cell) for cell in columns[i])]
    return Layout(
        header=header,
        first_line=rows[start][0],
        width=width,
        numeric=numeric,
        zero_padded=frozenset(padded if 2 * len(padded) <= len(numeric) else ()),
        skipped=start - (heading is not None),
    )


def _mostly_numbers(cells: tuple[str, ...], notation: Notation) -> bool:
    numbers, text = notation.read_all(cells)
    return int((numbers == numbers).sum()) > len(text)


def _heads(rows: list[list[str]], numeric: list[int], notation: Notation) -> bool:
    """Whether the first row is a header, though it has numbers where the data has them."""
    first, later = rows[0], [row for row in rows[1:] if len(row) >= len(rows[0])]
    if not later:
        return False
    if len(later[0]) == len(first) + 1 and not notation.is_number(later[0][0]):
        return True
    words = [i for i in range(len(first)) if not notation.is_number(first[i])]
    unrepeated = [i for i in words if all(row[i] != first[i] for row in later)]
    if any(names.is_heading(first[index]) for index in unrepeated):
        return True
    if not numeric:
        return len(unrepeated) == len(first) > 1
    if len(first) > 2 and not first[0].strip() and all(row[0].strip() for row in later):
        if len({row[0] for row in later}) == len(later) and not any("." in r[0] for r in later):
            return True
    numeric = [index for index in numeric if index < len(first) and index not in words]
    top, *below = ([notation.read(row[i]) or 0.0 for i in numeric] for row in [first, *later[:5]])
    return _is_axis(top, below)


def _is_axis(top: list[float], below: list[list[float]]) -> bool:
    """Whether numbers name their columns: 0, 1, 2 from pandas, years, or wavelengths."""
    is_distance_matrix = not any(row[i] for i, row in enumerate([top, *below][: len(top)]))
    if not top or is_distance_matrix or any(map(_is_monotonic, below)) and len(top) >= 8:
        return False
    fractions = any(value % 1 for row in below for value in row)
    counting = all(after - before == 1 for before, after in pairwise(top))
    if counting and top[0] == 0:
        return fractions or len(top) >= 5
    if counting and (top[0] == 1 or 1800 <= top[0] <= 2100) and len(top) >= 3:
        return fractions or (len(top) >= 5 and not any(map(_is_monotonic, below)))
    return len(top) >= 10 and _is_monotonic(top)


def _is_monotonic(values: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _header_rank(row: list[str]) -> tuple[bool, int]:
    """Names differ from one another, as the units below them and the groups above them do not."""
    return not _is_marked(row), len({cell for cell in row if cell.strip()})


def _names_all(comment: list[str], width: int) -> bool:
    """Whether a comment is a header, as NumPy writes one."""
    return len(_unmarked(comment)) == width and (width > 1 or " " not in _unmarked(comment)[0])


def _fit_header(header: list[str], width: int, body: list[list[str]]) -> list[str]:
    ends_empty = not any(row[-1].strip() for row in body)
    if len(header) == width - 1 and not ends_empty:
        # R writes no name above its row names.
        return ["", *header]
    return (header + [""] * width)[:width]


def _is_marked(row: list[str]) -> bool:
    return row[0].lstrip().startswith(COMMENT_MARKS)


def _unmarked(row: list[str]) -> list[str]:
    if not row[0].startswith("#"):
        return row
    first = row[0].lstrip("# ")
    return [first or row[0], *row[1:]]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)]
