"""The map as a file: a table with the carried columns, a bare array, or a copy of the input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tsne_cli.data.cells import Notation
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.table import Column, unique_names
from tsne_cli.errors import UsageError
from tsne_cli.settings import Format

CELLS_PER_BATCH = 100_000
COPIED_FORMATS = {"h5ad": "an AnnData", "fcs": "an FCS"}

# A sign or @ alone starts ordinary labels too (-/-, +ve, @name): a formula also calls a function,
# refers to another sheet or program, or does arithmetic.
FORMULA = re.compile(
    r"""\s*(
        [=\uff1d].
        | [-+@\uff0b\uff0d\uff20] .* ([\w.]\s*\( | [|!=] .)
        | [-+]+ \s* [("]* (\$?[a-z]{1,3}\$?)? [\d.]+ [)"]* \s* [-+*/^&] \s* [\w$("]
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def check_format(format: Format, dataset: Dataset) -> None:
    """Refuse an output that cannot be made from this input."""
    if format in COPIED_FORMATS and (dataset.original is None or dataset.original.format != format):
        raise UsageError(
            f"{format} output is a copy of the input with the map added, "
            f"so it needs the rows of {COPIED_FORMATS[format]} file",
            "Write csv, tsv, npy or parquet instead.",
        )


def write_embedding(
    stream: BinaryIO,
    format: Format,
    dataset: Dataset,
    coordinates: NDArray[np.float32],
    findings: Sequence[Column] = (),
) -> None:
    """Write `rows` × dims coordinates, NaN for rows without a place, to a file or a pipe.

    `findings` follow them in every format but NPY.
    """
    check_format(format, dataset)
    coordinates = np.ascontiguousarray(coordinates, dtype=np.float32)
    if format == "npy":
        npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(coordinates))
        stream.write(coordinates.tobytes())
    elif format in ("csv", "tsv"):
        write_text(
            stream, output_columns(dataset, coordinates, findings), "," if format == "csv" else "\t"
        )
    elif format == "parquet":
        _write_parquet(stream, output_columns(dataset, coordinates, findings))
    elif dataset.original is not None:
        dataset.original.copy(stream, coordinates, dataset.chosen, findings)


def inert(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it."""
    return f"'{cell}" if FORMULA.match(cell) and Notation().read(cell) is None else cell


def output_columns(
    dataset: Dataset, coordinates: NDArray[np.float32], findings: Sequence[Column]
) -> list[Column]:
    axes = [Column(f"tsne_{axis}", numbers=values) for axis, values in enumerate(coordinates.T, 1)]
    ours = [column.name for column in (*dataset.numbering, *axes, *findings)]
    theirs = [f"input_{c.name}" if c.name in ours else c.name for c in dataset.carried]
    names = unique_names(ours + theirs)[len(ours) :]
    carried = [replace(c, name=name) for c, name in zip(dataset.carried, names, strict=True)]
    return [*dataset.numbering, *carried, *axes, *findings]


def _batches(columns: Sequence[Column]) -> Iterator[list[Column]]:
    """A few rows at a time, so that a signal is handled between them."""
    rows = len(columns[-1].cells)
    for start in range(0, rows, step := max(1, CELLS_PER_BATCH // len(columns))):
        yield [column.take(slice(start, start + step)) for column in columns]


def write_text(stream: BinaryIO, columns: list[Column], delimiter: str) -> None:
    def write(rows: Iterable[Sequence[str]]) -> None:
        stream.write(("\n".join(map(delimiter.join, rows)) + "\n").encode(errors="replace"))

    write([escaped([column.name for column in columns], delimiter)])
    for batch in _batches(columns):
        cells = [column.as_text().tolist() for column in batch]
        typed = [
            own if c.text is None else escaped(own, delimiter)
            for c, own in zip(batch, cells, strict=True)
        ]
        write(zip(*typed, strict=True))


def escaped(cells: list[str], delimiter: str) -> list[str]:
    """Inert and quoted. The csv module would leave a lone carriage return to end the line."""
    needs_quotes = re.compile(f'["\r\n{delimiter}]').search
    safe = {cell: inert(cell) for cell in set(cells)}
    safe |= {cell: '"' + s.replace('"', '""') + '"' for cell, s in safe.items() if needs_quotes(s)}
    return [safe[cell] for cell in cells]


def _write_parquet(stream: BinaryIO, columns: list[Column]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    def to_arrow(column: Column) -> object:
        if column.text is None:
            return pa.array(column.numbers, from_pandas=True)
        return pa.array(column.text.tolist(), pa.string())

    names = [column.name for column in columns]
    batches = [pa.record_batch(list(map(to_arrow, batch)), names) for batch in _batches(columns)]
    # A pipe cannot tell pyarrow its position, so the file is put together in memory.
    content = pa.BufferOutputStream()
    table = pa.Table.from_batches(batches)
    with parquet.ParquetWriter(content, table.schema) as writer:
        for start in range(0, table.num_rows, step := max(1, 20 * CELLS_PER_BATCH // len(names))):
            writer.write_table(table.slice(start, step))
    stream.write(content.getvalue())
