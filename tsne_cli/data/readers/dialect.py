"""How a text file separates its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from tsne_cli.data.cells import Notation
from tsne_cli.errors import TsneError, UsageError

SPACES = " "
DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}
SPELLED_DELIMITERS = {"\\t": "\t"} | {name[:-1]: mark for mark, name in DELIMITER_NAMES.items()}
SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?![^ \t\r\n])|([^ \t\r\n]+)')
LINES_SAMPLED = 100
CHARACTERS_SAMPLED = 300_000
CELLS_SAMPLED = 40

# One cell may hold a whole vector or document.
csv.field_size_limit(2**30)

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoting: bool = True

    def split(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        if self.delimiter == SPACES:
            yield from enumerate(map(self._split_spaces, lines), start=first_line)
            return
        quote = '"' if self.quoting else None
        reader = csv.reader(lines, delimiter=self.delimiter, quotechar=quote, skipinitialspace=True)
        line = first_line
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num

    def _split_spaces(self, line: str) -> list[str]:
        if self.quoting and '"' in line:
            return [bare or inner.replace('""', '"') for inner, bare in SPACED_CELL.findall(line)]
        # str.split would also break at the no-break spaces that some words hold.
        return line.split() if line.isascii() else re.findall(r"[^ \t\r\n]+", line)


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def as_utf8(name: str, content: bytes, encoding: str) -> bytes:
    """The file decoded once, in the encoding that the parsers read."""
    try:
        if not (encoding.startswith("utf-8") and content.isascii()):
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}", "Try cp1252, utf-16 or gbk.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TsneError(
            f"{name}, line {line}: this is not {encoding.removesuffix('-sig').upper()} text",
            "If it is a text file, name its encoding: --encoding cp1252, utf-16 or gbk.",
        ) from None
    if (position := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, position) + 1
        raise TsneError(
            f"{name}, line {line}: a NUL byte, so the file is corrupt, binary or not UTF-8 text",
            "If it is UTF-16, add --encoding utf-16-le.",
        )
    return content


def typed_delimiter(typed: str) -> str:
    delimiter = SPELLED_DELIMITERS.get(typed.lower(), typed)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise UsageError(f"--delimiter takes one character, tab or space, not {typed!r}")
    return delimiter


def guess_dialect(content: bytes, skipped: int, delimiter: str | None, narrow: bool) -> Dialect:
    """The delimiter that cuts the first lines into the most regular table of numbers.

    `narrow` expects a list of labels, in which spaces separate words and not cells.
    """
    if delimiter is None:
        lines = list(first_lines(islice(lines_of(content), skipped, None)))
        delimiter = max(DELIMITER_NAMES, key=lambda mark: _fit(Dialect(mark), lines))
        regularity, numbers = _fit(Dialect(delimiter), lines)
        if not regularity or (narrow and (regularity < 1 or (delimiter == SPACES and not numbers))):
            delimiter = "\t"
    dialect = Dialect(delimiter)
    return replace(dialect, quoting=False) if _has_bare_quotes(content, delimiter) else dialect


def first_lines(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for count, line in enumerate(islice(lines, LINES_SAMPLED)):
        yield line
        size += len(line)
        if size > CHARACTERS_SAMPLED and count > 10:
            return


def _fit(dialect: Dialect, lines: list[str]) -> tuple[float, float]:
    """How regular the later rows are under a dialect, and the share of numbers in their cells."""
    rows = [cells for _, cells in dialect.split(lines) if "".join(cells).strip()]
    rows = [cells for cells in rows if not cells[0].startswith("#")] or rows
    body = rows[len(rows) // 2 :]
    if not body:
        return 0, 0
    width, count = Counter(map(len, body)).most_common(1)[0]
    # Decimal commas cut the rows regularly too, but they leave a header whole.
    has_whole_header = dialect.delimiter == "," and len(rows[0]) == 1 and width == 2
    if width == 1 or (has_whole_header and _all_decimal_commas(body)):
        return 0, 0
    cells = [cell for row in body[:10] for cell in row[:CELLS_SAMPLED] if cell]
    notations = Notation("."), Notation(",")
    numbers = sum(any(notation.is_number(cell) for notation in notations) for cell in cells)
    share = numbers / max(len(cells), 1)
    if dialect.delimiter == SPACES and any(cell.endswith((",", ";")) for cell in cells[1:3]):
        share = 0
    # A few ragged rows are an error to report, not a reason to prefer another delimiter.
    regularity = 1 if count >= 0.8 * len(body) else count / len(body)
    return regularity, share


def _all_decimal_commas(rows: list[list[str]]) -> bool:
    return all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(cells)) for cells in rows)


def _has_bare_quotes(content: bytes, delimiter: str) -> bool:
    """Whether quotes are plain characters, as in a vocabulary: unpaired, in regular lines."""
    if delimiter != "\t" or b'"' not in content:
        return False
    lines = [line for line in content.splitlines() if line]
    regular = len({line.count(b"\t") for line in lines[1:]}) == 1
    return regular and any(line.count(b'"') % 2 for line in lines)
