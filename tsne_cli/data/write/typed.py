"""A table whose columns keep their types: as Parquet, or as a pandas DataFrame."""

from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from tsne_cli.arrays import slices
from tsne_cli.data.notation import MISSING_TEXT
from tsne_cli.data.table import Column

CELLS_PER_ROW_GROUP = 2_000_000
TRUTHS = ("true", "false")


def write_parquet(stream: BinaryIO, columns: list[Column]) -> None:
    from pyarrow import parquet

    # A pipe cannot tell pyarrow its position, so the file is put together in memory.
    content, table = pa.BufferOutputStream(), _as_arrow(columns)
    with parquet.ParquetWriter(content, table.schema) as writer:
        for rows in slices(table.num_rows, max(1, CELLS_PER_ROW_GROUP // len(columns))):
            writer.write_table(table[rows])
    stream.write(content.getvalue())


def as_frame(columns: list[Column]) -> Any:
    """Whole numbers and flags with gaps get pandas' nullable types, so that no id is rounded."""
    import pandas as pd

    def series(cells: Any) -> Any:
        is_exact = pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)
        if is_exact and cells.null_count:
            return pd.array(cells.to_pylist())
        return cells.to_pandas()

    table = _as_arrow(columns)
    return pd.DataFrame(dict(zip(table.column_names, map(series, table.columns), strict=True)))


def _as_arrow(columns: list[Column]) -> Any:
    return pa.table({column.name: _typed_cells(column) for column in columns})


def _typed_cells(column: Column) -> Any:
    if column.typed is not None:
        return column.typed
    if column.text is None:
        return pa.array(column.numbers, from_pandas=True)
    text = pa.array(column.text, pa.string())
    if column.text[0].lower() in TRUTHS and {cell.lower() for cell in set(column.text)} <= {
        *TRUTHS,
        "",
    }:
        return pa.array(column.text, pa.string(), mask=column.text == "").cast(pa.bool_())
    if column.numbers is not None and not column.zero_padded:
        # Text becomes numbers only if that loses nothing, such as the digits of a long id.
        gaps = np.fromiter(map(MISSING_TEXT.__contains__, column.text), bool, len(column.text))
        known = pa.array(column.text, pa.string(), mask=gaps)
        with suppress(pa.ArrowInvalid):
            whole = known.cast(pa.int64())
            return whole if whole.cast(pa.string()).equals(known) else text
        with suppress(pa.ArrowInvalid):
            return text if (abs(column.numbers) > 2**53).any() else known.cast(pa.float64())
    return text
