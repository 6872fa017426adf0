"""Parquet, Feather and Arrow tables, whose columns come with their types."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from tsne_cli.arrays import Array
from tsne_cli.data.read.source import Source
from tsne_cli.data.table import Column, Table, as_floats, check_shape, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading
from tsne_cli.text import counted


def read_parquet(source: Source, reading: Reading) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(pa.BufferReader(source.read())) as file:
        _check_size(source.name, [file.metadata])
        return _stored_table(source.name, "Parquet", file.read())


def read_parquet_parts(folder: Path, parts: list[Path]) -> Table:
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
    _check_size(str(folder), [piece.metadata for piece in pieces])
    return _stored_table(str(folder), f"Parquet in {counted(len(parts), 'part')}", whole.to_table())


def read_feather(source: Source, reading: Reading) -> Table:
    content = source.read()
    opened = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    return _stored_table(source.name, "Arrow IPC", opened(content).read_all())


def _check_size(name: str, files: list[Any]) -> None:
    groups = [file.row_group(index) for file in files for index in range(file.num_row_groups)]
    cells = sum(g.column(index).num_values for g in groups for index in range(g.num_columns))
    needed = 16 * cells + 2 * sum(group.total_byte_size for group in groups)
    check_shape(name, sum(file.num_rows for file in files), files[0].num_columns, needed)


def _stored_table(name: str, format: str, arrow: Any) -> Table:
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    return arrow_table(name, format, arrow, index)


def arrow_table(name: str, format: str, arrow: Any, index: Sequence[str] = ()) -> Table:
    """The `index` columns stand beside the data, and are never features."""
    while any(pa.types.is_struct(field.type) for field in arrow.schema):
        arrow = arrow.flatten()
    columns = [
        _column(name, heading, values.combine_chunks())
        for heading, values in zip(unique_names(arrow.column_names), arrow.columns, strict=True)
    ]
    columns = [replace(c, origin="metadata") if c.name in index else c for c in columns]
    return Table(name, format, arrow.num_rows, columns)


def _column(file_name: str, name: str, values: Any) -> Column:
    if _is_number(values.type):
        # As floats, which the gaps call for, long ids would lose their last digits.
        gappy_integers = values.null_count and pa.types.is_integer(values.type)
        text = _text(values) if gappy_integers or pa.types.is_decimal(values.type) else None
        return Column(name, numbers=_numbers(values), text=text, typed=values)
    is_list = hasattr(values.type, "value_field") and _is_number(values.type.value_type)
    if is_list and (vectors := _vectors(file_name, name, values)) is not None:
        return Column(name, vectors=vectors, typed=values)
    return Column(
        name, text=_text(values), typed=values, is_nominal=pa.types.is_dictionary(values.type)
    )


def _is_number(type_: Any) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(type_) for is_kind in kinds)


def _numbers(values: Any) -> Array:
    """The values as NumPy's, without the pandas that `to_numpy` imports."""
    if values.null_count or pa.types.is_decimal(values.type):
        batch = pa.RecordBatch.from_arrays([values.cast(pa.float64(), safe=False)], ["values"])
        return np.asarray(batch.to_tensor(null_to_nan=True)).ravel()
    return np.from_dlpack(values)


def _vectors(file_name: str, name: str, values: Any) -> Array | None:
    """Lists of one length as a matrix. Lists of many lengths, such as tokens, are no vectors."""
    lengths = np.nan_to_num(_numbers(compute.list_value_length(values)))
    present = lengths > 0
    if not present.any():
        return None
    width = int(np.median(lengths[present]))
    if (odd := np.flatnonzero(present & (lengths != width))).size > 0.1 * len(values):
        return None
    if odd.size:
        raise TsneError(
            f"{file_name}, row {odd[0] + 1}, column {name!r}: "
            f"a list of {lengths[odd[0]]:.0f} numbers where the others have {width}",
            "Fix the cell, or empty it.",
        )
    entries = as_floats(_numbers(values.flatten())).reshape(-1, width)
    vectors = np.full((len(values), width), np.nan, entries.dtype)
    vectors[present] = entries
    return vectors


def _text(values: Any) -> Array:
    """Each distinct value is spelled once, if Arrow can tell such values apart."""
    try:
        coded = values.dictionary_encode()
    except pa.ArrowNotImplementedError:
        return _spelled(values)
    places = np.nan_to_num(_numbers(coded.indices), nan=-1).astype(np.intp)
    return np.asarray(np.append(_spelled(coded.dictionary), text_array([""]))[places])


def _spelled(values: Any) -> Array:
    if pa.types.is_temporal(values.type) and not pa.types.is_duration(values.type):
        values = values.cast(pa.string())
    return text_array(["" if value is None else str(value) for value in values.to_pylist()])
