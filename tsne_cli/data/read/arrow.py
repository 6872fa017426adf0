"""Arrow tables, as in Feather and Parquet files, whose columns come with their types."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from tsne_cli.arrays import Array
from tsne_cli.data.read.source import Source
from tsne_cli.data.table import Column, Table, as_floats, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading


def read_feather(source: Source, reading: Reading) -> Table:
    content = source.read()
    opened = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    return saved_table(source.name, "Arrow IPC", opened(content).read_all())


def saved_table(name: str, format: str, arrow: Any, known: Mapping[str, Column] = {}) -> Table:
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    return arrow_table(name, format, arrow, index, known)


def arrow_table(
    name: str, format: str, arrow: Any, index: Sequence[str] = (), known: Mapping[str, Column] = {}
) -> Table:
    """The `index` columns stand beside the data, and are never features. `known` are not read."""
    while any(pa.types.is_struct(field.type) for field in arrow.schema):
        arrow = arrow.flatten()
    columns = [
        replace(known[field.name], name=heading)
        if field.name in known
        else _column(name, heading, values.combine_chunks())
        for heading, field, values in zip(
            unique_names(arrow.column_names), arrow.schema, arrow.columns, strict=True
        )
    ]
    columns = [replace(c, origin="metadata") if c.name in index else c for c in columns]
    return Table(name, format, arrow.num_rows, columns)


def _column(file_name: str, name: str, values: Any) -> Column:
    if _is_number(values.type):
        # As floats, which the gaps call for, long ids would lose their last digits.
        gappy_integers = values.null_count and pa.types.is_integer(values.type)
        text = _text(values) if gappy_integers or pa.types.is_decimal(values.type) else None
        return Column(name, numbers=as_numbers(values), text=text, typed=values)
    if width := vector_width(values):
        return Column(name, vectors=as_vectors(file_name, name, values, width), typed=values)
    return Column(
        name, text=_text(values), typed=values, is_nominal=pa.types.is_dictionary(values.type)
    )


def _is_number(type_: Any) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(type_) for is_kind in kinds)


def as_numbers(values: Any) -> Array:
    """The values as NumPy's, without the pandas that `to_numpy` imports."""
    if values.null_count or pa.types.is_decimal(values.type):
        batch = pa.RecordBatch.from_arrays([values.cast(pa.float64(), safe=False)], ["values"])
        return np.asarray(batch.to_tensor(null_to_nan=True)).ravel()
    return np.from_dlpack(values)


def vector_width(values: Any) -> int:
    """0 unless these are lists of numbers, nearly all of one length. Tokens are no vectors."""
    if not (hasattr(values.type, "value_field") and _is_number(values.type.value_type)):
        return 0
    lengths = (lengths := _lengths(values))[lengths > 0]
    width = int(np.median(lengths)) if len(lengths) else 0
    return width * (int((lengths != width).sum()) <= 0.1 * len(values))


def as_vectors(file_name: str, name: str, values: Any, width: int, first_row: int = 0) -> Array:
    present = (lengths := _lengths(values)) > 0
    for odd in np.flatnonzero(present & (lengths != width))[:1]:
        raise TsneError(
            f"{file_name}, row {first_row + odd + 1}, column {name!r}: "
            f"a list of {lengths[odd]:.0f} numbers where the others have {width}",
            "Fix the cell, or empty it.",
        )
    entries = as_floats(as_numbers(values.flatten())).reshape(-1, width)
    vectors = np.full((len(values), width), np.nan, entries.dtype)
    vectors[present] = entries
    return vectors


def _lengths(values: Any) -> Array:
    return np.asarray(np.nan_to_num(as_numbers(compute.list_value_length(values))))


def _text(values: Any) -> Array:
    """Each distinct value is spelled once, if Arrow can tell such values apart."""
    try:
        coded = values.dictionary_encode()
    except pa.ArrowNotImplementedError:
        return _spelled(values)
    places = np.nan_to_num(as_numbers(coded.indices), nan=-1).astype(np.intp)
    return np.asarray(np.append(_spelled(coded.dictionary), text_array([""]))[places])


def _spelled(values: Any) -> Array:
    if pa.types.is_temporal(values.type) and not pa.types.is_duration(values.type):
        values = values.cast(pa.string())
    return text_array(["" if value is None else str(value) for value in values.to_pylist()])
