"""The map as a table, with the carried columns before it, and that table as CSV or TSV."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from tsne_cli.arrays import Array, slices
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.notation import inert
from tsne_cli.data.table import Column, column_of, numbers_as_text, unique_names

CELLS_PER_BATCH = 100_000
# Arrow spells numbers five times as fast, which from here on pays for importing it.
FEWEST_ARROW_ROWS = 50_000


def output_columns(
    metadata: Metadata, points: Array, findings: Mapping[str, Array]
) -> list[Column]:
    """From the points and findings of the placed rows, with a cell for every line."""
    added = {f"tsne_{axis}": values for axis, values in enumerate(points.T, 1)} | dict(findings)
    chosen = metadata.chosen
    numbering = metadata.origins if chosen is None else [Column("row", numbers=chosen + 1)]
    ours = [*(column.name for column in numbering), *added]
    theirs = [f"input_{c.name}" if c.name in ours else c.name for c in metadata.carried]
    names = unique_names(ours + theirs)[len(ours) :]
    carried = [replace(c, name=name) for c, name in zip(metadata.carried, names, strict=True)]
    found = [column_of(name, metadata.on_every_line(values)) for name, values in added.items()]
    return [*numbering, *carried, *found]


def write_text(stream: BinaryIO, columns: list[Column], delimiter: str) -> None:
    def write(rows: Iterable[Sequence[str]]) -> None:
        stream.write(("\n".join(map(delimiter.join, rows)) + "\n").encode(errors="replace"))

    spell = _spelled_by_arrow if len(columns[-1].cells) >= FEWEST_ARROW_ROWS else _spelled
    write([escaped([column.name for column in columns], delimiter)])
    # A few rows at a time, so that a signal is handled between them.
    for rows in slices(len(columns[-1].cells), max(1, CELLS_PER_BATCH // len(columns))):
        batch = [column.take(rows) for column in columns]
        typed = [
            spell(c.cells) if c.text is None else escaped(c.text.tolist(), delimiter) for c in batch
        ]
        write(zip(*typed, strict=True))


def escaped(cells: list[str], delimiter: str) -> list[str]:
    """Inert and quoted. The csv module would leave a lone carriage return to end the line."""
    needs_quotes = re.compile(f'["\r\n{delimiter}]').search
    safe = {cell: inert(cell) for cell in set(cells)}
    safe |= {cell: '"' + s.replace('"', '""') + '"' for cell, s in safe.items() if needs_quotes(s)}
    return [safe[cell] for cell in cells]


def _spelled(numbers: Array) -> list[str]:
    return list(numbers_as_text(numbers).tolist())


def _spelled_by_arrow(numbers: Array) -> list[str]:
    import pyarrow as pa
    from pyarrow import csv

    if numbers.dtype.kind not in "iuf" or numbers.dtype == np.float16:
        return _spelled(numbers)
    # From a buffer, since `pa.array` imports pandas.
    buffer, lines = pa.py_buffer(np.ascontiguousarray(numbers)), pa.BufferOutputStream()
    values = pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])
    csv.write_csv(
        pa.RecordBatch.from_arrays([values], [""]), lines, csv.WriteOptions(include_header=False)
    )
    cells: list[str] = lines.getvalue().to_pybytes().decode().splitlines()
    if numbers.dtype.kind == "f":
        # NumPy and Arrow turn to exponents at different sizes, and the file must not show which.
        odd = np.flatnonzero(~((abs(numbers) > 1e-3) & (abs(numbers) < 1e5)))
        for row, cell in zip(odd.tolist(), _spelled(numbers[odd]), strict=True):
            cells[row] = cell
    return cells
