"""How a text file separates its cells."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec, module_from_spec
from itertools import dropwhile, islice, tee
from typing import Any, NamedTuple

from tsne_cli.data.notation import Notation
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option

SPACES = " "
DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}
SPELLED_DELIMITERS = {"\\t": "\t"} | {name[:-1]: mark for mark, name in DELIMITER_NAMES.items()}
SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?![^ \t\r\n])|([^ \t\r\n]+)')
LIST_PIECE = re.compile(r'-?\d*\.\d+[,;]|.*"\[(-?\d*\.\d.*)?|.*\.\d+(e.\d+)?\]"')
LINES_SAMPLED = 100
CHARACTERS_SAMPLED = 300_000
CELLS_SAMPLED = 40


def _own_csv_parser() -> Any:
    """One cell may hold a whole vector or document. `csv` has one limit for the whole program."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(parser := module_from_spec(spec))
    parser.field_size_limit(2**30)
    return parser


csv = _own_csv_parser()

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


class OpenQuoteError(ValueError):
    """A quoted cell that runs on over other rows."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoting: bool = True
    aligned: bool = True
    """Whether a run of spaces is one delimiter, and not several around empty cells."""

    def split(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        if self.delimiter == SPACES and self.aligned:
            yield from enumerate(map(self._split_spaces, lines), start=first_line)
            return
        quote = '"' if self.quoting else None
        parse = partial(
            csv.reader, delimiter=self.delimiter, quotechar=quote, skipinitialspace=self.aligned
        )
        lines, again = tee(lines)
        reader, line = parse(lines), first_line
        for cells in reader:
            record = list(islice(again, first_line + reader.line_num - line))
            if len(record) > 1:
                # A stray quote would swallow the rows below it. True quoting is well-formed.
                try:
                    next(parse(record, strict=True))
                except csv.Error:
                    raise OpenQuoteError(f"line {line}: a quote is left open") from None
            yield line, cells
            line += len(record)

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
            f"If it is a text file, name its encoding: {option('encoding', 'cp1252')}, "
            "utf-16 or gbk.",
        ) from None
    if (position := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, position) + 1
        raise TsneError(
            f"{name}, line {line}: a NUL byte, so the file is corrupt, binary or not UTF-8 text",
            f"If it is UTF-16, add {option('encoding', 'utf-16-le')}.",
        )
    return content


def typed_delimiter(typed: str) -> str:
    delimiter = SPELLED_DELIMITERS.get(typed.lower(), typed)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise UsageError(f"{option('delimiter')} takes one character, tab or space, not {typed!r}")
    return delimiter


def guess_dialect(content: bytes, skipped: int, delimiter: str | None, is_labels: bool) -> Dialect:
    """The delimiter that cuts the first lines into the most regular table of numbers.

    `is_labels` expects a list of labels, in which spaces separate words and not cells.
    """
    lines = list(_first_lines(islice(lines_of(content), skipped, None)))
    spaced = max(
        Dialect(SPACES), Dialect(SPACES, aligned=False), key=lambda d: _suitability(d, lines)[:2]
    )
    if delimiter is None:
        fits = {mark: _suitability(Dialect(mark), lines) for mark in "\t;,|"}
        fits[SPACES] = _suitability(spaced, lines)
        if fits["\t"][:2] >= fits[SPACES][:2]:
            # Spaces split at tabs too, and would find a further number in "Sample 7".
            del fits[SPACES]
        delimiter = max(fits, key=fits.__getitem__)
        fit = fits[delimiter]
        is_prose = fit.regularity < 1 or (delimiter == SPACES and (fit.misfits or not fit.digits))
        if not fit.regularity or (is_labels and is_prose):
            delimiter = "\t"
    if delimiter == SPACES:
        return spaced
    is_tabbed = delimiter == "\t" and (is_labels or b"\t" in content)
    return Dialect(delimiter, quoting=not (is_tabbed and _has_bare_quotes(content)))


def _first_lines(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for count, line in enumerate(islice(dropwhile(_is_remark, lines), LINES_SAMPLED)):
        yield line
        size += len(line)
        if size > CHARACTERS_SAMPLED and count > 10:
            return


def _is_remark(line: str) -> bool:
    return line.startswith(("# ", "##")) or line.strip() in ("", "#")


class Suitability(NamedTuple):
    """How well a dialect suits some lines. The fields compare in this order."""

    regularity: float = 0
    misfits: int = 0
    """Minus the number of rows of another width, but for R's short header."""
    digits: int = 0
    """How many of the first rows' digits fall into cells that are numbers."""


def _suitability(dialect: Dialect, lines: list[str]) -> Suitability:
    rows = []
    # The sample may end in the middle of a quoted cell.
    with suppress(OpenQuoteError):
        for _, cells in dialect.split(lines):
            if "".join(cells).strip():
                rows.append(cells)
    rows = [cells for cells in rows if not cells[0].startswith("#")] or rows
    if not (body := rows[len(rows) // 2 :]):
        return Suitability()
    width, count = Counter(map(len, body)).most_common(1)[0]
    if width == 1 or _cuts_cells(dialect.delimiter, rows[0], body):
        return Suitability()
    point, comma = Notation("."), Notation(",")
    cells = [cell for row in body[:10] for cell in row[:CELLS_SAMPLED]]
    numbers = "".join(cell for cell in cells if point.is_number(cell) or comma.is_number(cell))
    return Suitability(
        # A few ragged rows are an error to report, not a reason to prefer another delimiter.
        regularity=1 if count >= 0.8 * len(body) else count / len(body),
        misfits=-sum(len(row) != width for row in rows) + (1 < len(rows[0]) == width - 1),
        digits=sum(map(str.isdigit, numbers)),
    )


def _cuts_cells(delimiter: str, first: list[str], body: list[list[str]]) -> bool:
    """Whether a delimiter cuts regularly, but through lists or a column of decimal commas."""
    if delimiter == SPACES:
        return any(LIST_PIECE.fullmatch(cell) for row in body for cell in row[:CELLS_SAMPLED])
    is_one_column = delimiter == "," and len(first) == 1
    return is_one_column and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in body)


def _has_bare_quotes(content: bytes) -> bool:
    """Whether quotes are plain characters, as in a vocabulary: unpaired, in regular lines."""
    if b'"' not in content:
        return False
    lines = [line for line in content.splitlines() if line]
    regular = len({line.count(b"\t") for line in lines[1:]}) == 1
    return regular and any(line.count(b'"') % 2 for line in lines)
