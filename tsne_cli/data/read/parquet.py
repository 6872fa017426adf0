"""Parquet files and folders. If only some rows are wanted, the measurements stay on disk."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
from pyarrow import parquet

from tsne_cli.arrays import Array
from tsne_cli.data.read.arrow import as_numbers, as_vectors, saved_table, vector_width
from tsne_cli.data.read.source import Source, naming_damage
from tsne_cli.data.stored import BAND_BYTES, Stored
from tsne_cli.data.table import Column, Table, check_shape
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading
from tsne_cli.text import counted

FIRST_ROWS, BATCH_VALUES = 1000, 2**18


def read_parquet(source: Source, reading: Reading) -> Table:
    with _open(source.content) as file:
        return _table(
            source.name, "Parquet", [source.content], file.schema_arrow, file.read, reading
        )


def read_parquet_parts(folder: Path, parts: list[Path], reading: Reading) -> Table:
    """A folder named `label=a` gives its rows that value in that column."""
    from pyarrow import dataset

    paths = [path.as_posix() for path in parts]
    whole = dataset.dataset(paths, partitioning="hive", partition_base_dir=folder.as_posix())
    pieces = list(whole.get_fragments())
    for piece in pieces:
        if set(piece.physical_schema.names) != set(pieces[0].physical_schema.names):
            raise TsneError(
                f"{piece.path} and {pieces[0].path} have different columns",
                "Name one file, or map each with tsne batch.",
            )
    format = f"Parquet in {counted(len(parts), 'part')}"
    return _table(str(folder), format, parts, whole.schema, whole.to_table, reading)


def _open(content: Path | bytes, metadata: Any = None) -> Any:
    readable = pa.BufferReader(content) if isinstance(content, bytes) else content
    return parquet.ParquetFile(readable, metadata=metadata, buffer_size=2**20, pre_buffer=False)


def _table(
    name: str,
    format: str,
    parts: Sequence[Path | bytes],
    schema: Any,
    read: Callable[..., Any],
    reading: Reading,
) -> Table:
    """`read` gives these columns of all the parts."""
    files = [_open(part).metadata for part in parts]
    groups = [file.row_group(index) for file in files for index in range(file.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    rows, left = sum(file.num_rows for file in files), {}
    is_large = 4 * sum(chunk.num_values for chunk in chunks) > BAND_BYTES
    if reading.is_partial and is_large and len(set(schema.names)) == len(schema):
        left = _left_on_disk(name, parts, files, rows)
    chunks = [chunk for chunk in chunks if chunk.path_in_schema.split(".list.")[0] not in left]
    needed = sum(16 * chunk.num_values + 2 * chunk.total_uncompressed_size for chunk in chunks)
    check_shape(name, rows, files[0].num_columns, needed)
    if not left:
        return saved_table(name, format, read())
    taken = read([heading for heading in schema.names if heading not in left])
    columns = [pa.nulls(rows) if heading in left else taken[heading] for heading in schema.names]
    return saved_table(
        name, format, pa.Table.from_arrays(columns, schema.names, metadata=schema.metadata), left
    )


def _left_on_disk(
    name: str, parts: Sequence[Path | bytes], files: list[Any], rows: int
) -> dict[str, Column]:
    """The columns of floats, and of lists of numbers."""

    def batches(heading: str, size: int) -> Iterator[Any]:
        for part, metadata in zip(parts, files, strict=True):
            with naming_damage(name, "Parquet file"), _open(part, metadata) as file:
                yield from (
                    batch[0]
                    for batch in file.iter_batches(size, columns=[heading], use_threads=False)
                )

    def vectors(heading: str, width: int) -> Iterator[Array]:
        first_row = 0
        for values in batches(heading, max(BATCH_VALUES // width, 1)):
            yield as_vectors(name, heading, values, width, first_row)
            first_row += len(values)

    def numbers(heading: str) -> Iterator[Array]:
        return map(as_numbers, batches(heading, BATCH_VALUES))

    left = {}
    for field in _open(parts[0]).schema_arrow:
        heading = field.name
        if pa.types.is_floating(field.type):
            left[heading] = Column(
                heading, numbers=cast(Array, Stored((rows,), partial(numbers, heading)))
            )
        elif hasattr(field.type, "value_field") and (
            width := vector_width(next(batches(heading, FIRST_ROWS)))
        ):
            left[heading] = Column(
                heading, vectors=Stored((rows, width), partial(vectors, heading, width))
            )
    return left
