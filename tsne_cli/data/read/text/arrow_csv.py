"""Large delimited files, through pyarrow. Whatever it cannot take goes to `Grid.read`."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tsne_cli.arrays import Array
from tsne_cli.data.notation import MISSING_TEXT
from tsne_cli.data.read.text.dialect import SPACES, Dialect, lines_of
from tsne_cli.data.read.text.grid import Body, Grid
from tsne_cli.data.read.text.layout import COMMENT_MARKS
from tsne_cli.data.table import check_shape, text_array

SMALL_WHOLE = re.compile(r"-?\d{0,4}")
WIDE = 100
# Each column of each block has a fixed cost, so wide files want large blocks.
BLOCK_BYTES_PER_COLUMN = 4096
SMALLEST_BLOCK, LARGEST_BLOCK = 2**20, 2**27


def read_regular(grid: Grid, content: bytes, dialect: Dialect) -> Body | None:
    """The body of a file whose rows are all alike and whose numbers are plain, or else None."""
    if not dialect.delimiter.isascii() or not grid.layout.numeric:
        return None
    parser = Parser(grid, content, dialect)
    numeric = grid.layout.numeric
    # Labels and ids stand at the edges. Reading them as typed saves a wide file a second pass.
    inner = slice(2, len(numeric) - 1) if len(numeric) > WIDE else slice(None)
    distinct = {cells[index] for cells in grid.sample for index in numeric[inner]}
    small = all(SMALL_WHOLE.fullmatch(cell) for cell in distinct)
    for number_type in (pa.int16(), pa.float64()) if small else (pa.float64(),):
        try:
            return _read(parser, inner, number_type)
        except pa.ArrowInvalid:
            continue
    return None


class Parser:
    """pyarrow's reader, set up for the lines of data in one file."""

    def __init__(self, grid: Grid, content: bytes, dialect: Dialect) -> None:
        self.grid, self.dialect = grid, dialect
        *above, first = islice(lines_of(content), grid.layout.first_line)
        start, end = sum(len(line.encode()) for line in above), len(content)
        blank = b" \t\r\n" + dialect.delimiter.encode()
        while (cut := content.rfind(b"\n", start, end)) > 0 and not content[cut:end].strip(blank):
            end = cut
        self.lines = pa.py_buffer(content)[start:end]
        self.has_quotes = dialect.quoting and content.find(b'"', start) >= 0
        self.rows_estimate = (end - start) // max(len(first), 2 * grid.layout.width)
        ends_with_space = dialect.delimiter == SPACES and first.rstrip("\r\n").endswith(SPACES)
        self.width = grid.layout.width + ends_with_space

    def parse(self, types: dict[int, Any]) -> Any:
        """These columns, in this order, as an Arrow table."""
        notation = self.grid.notation
        block_size = min(max(BLOCK_BYTES_PER_COLUMN * self.width, SMALLEST_BLOCK), LARGEST_BLOCK)
        return csv.read_csv(
            pa.BufferReader(self.lines),
            csv.ReadOptions(column_names=list(map(str, range(self.width))), block_size=block_size),
            csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char='"' if self.has_quotes else False,
                newlines_in_values=self.has_quotes,
            ),
            csv.ConvertOptions(
                column_types={str(index): type_ for index, type_ in types.items()},
                include_columns=list(map(str, types)),
                null_values=sorted(MISSING_TEXT | notation.extra_missing),
                decimal_point=notation.decimal,
            ),
        )

    def retype(self, slots: Sequence[int]) -> list[Array]:
        table = self.parse({self.grid.layout.numeric[slot]: pa.string() for slot in slots})
        return list(map(_text, table.columns))


def _read(parser: Parser, inner: slice, number_type: Any) -> Body | None:
    grid = parser.grid
    numeric, width = grid.layout.numeric, grid.layout.width
    plain = numeric[inner]
    worded = sorted(set(range(width)) - set(plain))
    cell_bytes = 3 * number_type.byte_width
    check_shape(grid.name, 1, width, cell_bytes * parser.rows_estimate * width)
    table = parser.parse(dict.fromkeys(plain, number_type) | dict.fromkeys(worded, pa.string()))
    check_shape(grid.name, table.num_rows, width, cell_bytes * table.num_rows * width)
    text = {index: _text(table[str(index)]) for index in worded}
    if parser.has_quotes and any("\n" in "".join(cells) for cells in text.values()):
        return None  # A quote may have been left open.
    edges = {
        index: grid.notation.read_all(text[index].tolist()) for index in numeric if index in text
    }
    fits_float32 = number_type == pa.int16() and all(
        np.array_equal(numbers, np.clip(np.rint(numbers), -(2**24), 2**24), equal_nan=True)
        for numbers, _ in edges.values()
    )
    block = np.empty((table.num_rows, len(numeric)), np.float32 if fits_float32 else np.float64)
    fill_block(block[:, inner], table.select(range(len(plain))))
    for index, (numbers, _) in edges.items():
        block[:, numeric.index(index)] = numbers
    del table
    pa.default_memory_pool().release_unused()
    blank = np.flatnonzero(np.isnan(block[:, 0]))
    blank = blank[np.isnan(block[blank]).all(axis=1)]
    may_end_in_prose = len(block) - 1 in blank
    if may_end_in_prose or any(_may_be_no_row([c[row] for c in text.values()]) for row in blank):
        return None
    unreadable = {index: rows for index, (_, rows) in edges.items() if rows}
    return Body(block, text, unreadable, parser.retype)


def fill_block(block: Array, table: Any) -> None:
    """Copy an Arrow table of numbers into a matrix, without the pandas that `to_numpy` imports."""
    batches = [batch for batch in table.to_batches(max_chunksize=4096) if batch.num_rows]

    def copy(batch: Any, end: int) -> None:
        tensor = batch.to_tensor(null_to_nan=True, row_major=False)
        block[end - batch.num_rows : end] = np.asarray(tensor)

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        list(threads.map(copy, batches, accumulate(batch.num_rows for batch in batches)))


def _may_be_no_row(words: list[str]) -> bool:
    """Whether a line without numbers could be empty or a comment, which only its text can tell."""
    joined = "".join(words).strip()
    return not joined or joined.startswith(COMMENT_MARKS)


def _text(column: Any) -> Array:
    # Python's reader drops the spaces after a delimiter.
    return text_array([cell.lstrip(" ") for cell in column.to_pylist()])
