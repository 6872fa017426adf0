"""Delimited text: CSV, TSV and their kin, and the text formats of word2vec and GloVe."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from tsne_cli.data.read.source import Source
from tsne_cli.data.read.text.dialect import (
    DELIMITER_NAMES,
    SPACES,
    Dialect,
    OpenQuoteError,
    Row,
    as_utf8,
    guess_dialect,
    lines_of,
    typed_delimiter,
)
from tsne_cli.data.read.text.grid import Grid, find_grid
from tsne_cli.data.table import Table
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Reading

SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
COUNT_LINE = re.compile(rb"(\d+) (\d+) *\r?\n([^\n]*)")
# Below this size Python has read the file before pyarrow is imported.
ARROW_FROM_BYTES = 400_000
FEWEST_GLOVE_COLUMNS = 20


def read_delimited(source: Source, reading: Reading) -> Table:
    name = source.name
    content = as_utf8(name, source.read(), reading.encoding)
    skipped = reading.skip_lines or 0
    delimiter = None if reading.delimiter is None else typed_delimiter(reading.delimiter)
    if not skipped and (declared := SEPARATOR_LINE.match(content)):
        skipped, delimiter = 1, delimiter or declared[1].decode()
    counts = COUNT_LINE.match(content)
    if counts and not skipped and len(counts[3].split()) == int(counts[2]) + 1:
        table = _read_word_vectors(name, "word2vec text", content, 1, reading)
        if table.rows < int(counts[1]):
            raise TsneError(
                f"{name} is truncated: it has {table.rows:,} of its {int(counts[1]):,} words",
                f"Copy it again, or read what is there with {option('skip_lines', 1)}.",
            )
        return table
    dialect = guess_dialect(content, skipped, delimiter, is_labels=reading.purpose == "labels")
    grid = _find_grid(name, content, dialect, skipped, reading)
    if dialect.delimiter == SPACES and _is_glove(grid):
        return _read_word_vectors(name, "GloVe text", content, skipped, reading)
    separated = DELIMITER_NAMES.get(dialect.delimiter, repr(dialect.delimiter))
    usual = {",": ["CSV"], "\t": ["TSV"], ";": ["CSV", separated]}.get(dialect.delimiter)
    description = ["text", "one column"] if grid.layout.width == 1 else usual or ["text", separated]
    return _read(grid, content, dialect, *description)


def _find_grid(name: str, content: bytes, dialect: Dialect, skipped: int, reading: Reading) -> Grid:
    def walk() -> Iterator[Row]:
        try:
            yield from dialect.split(islice(lines_of(content), skipped, None), skipped + 1)
        except OpenQuoteError as error:
            raise TsneError(
                f"{name}, {error}", "Close it, or write it twice inside quotes."
            ) from None

    return find_grid(name, walk, reading, dialect.delimiter)


def _read(grid: Grid, content: bytes, dialect: Dialect, *description: str) -> Table:
    body = None
    if len(content) >= ARROW_FROM_BYTES:
        from tsne_cli.data.read.text.arrow_csv import read_regular

        body = read_regular(grid, content, dialect)
    return grid.table(body or grid.read(), *description)


def _is_glove(grid: Grid) -> bool:
    layout = grid.layout
    return (
        layout.header is None
        and layout.width > FEWEST_GLOVE_COLUMNS
        and layout.numeric == list(range(1, layout.width))
        and len({cells[0] for cells in grid.sample}) == len(grid.sample)
        and all("." in "".join(cells[-3:]) for cells in grid.sample)
    )


def _read_word_vectors(
    name: str, format: str, content: bytes, skipped: int, reading: Reading
) -> Table:
    """A word and its numbers on each line. The word is anything: a quote, a number, # or NA."""
    dialect = Dialect(SPACES, quoting=False)
    grid = _find_grid(name, content, dialect, skipped, replace(reading, header=False))
    width, plain_walk = grid.layout.width, grid.walk

    def walk() -> Iterator[Row]:
        # A few of GloVe's words hold spaces, or are one.
        for line, cells in plain_walk():
            if len(cells) == width - 1 and grid.notation.is_number(cells[0]):
                cells = [SPACES, *cells]
            whole = len(cells) <= width
            yield line, cells if whole else [" ".join(cells[: 1 - width]), *cells[1 - width :]]

    layout = replace(grid.layout, first_line=skipped + 1, numeric=list(range(1, width)), skipped=0)
    table = _read(
        replace(grid, walk=walk, layout=layout, may_have_totals=False), content, dialect, format
    )
    word, *vector = table.columns
    columns = [replace(word, name="word", origin="names", named=True)]
    columns += [replace(column, origin="matrix") for column in vector]
    return replace(table, details=(), columns=columns, kind="embedding")
