"""Data that is in memory already. It is told by its methods, so no library is imported to ask."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.anndata import MATRIX_GROUPS, MatrixReader, anndata_table, is_anndata
from tsne_cli.data.read.npy import array_table, as_csr
from tsne_cli.data.table import Column, Table, as_floats, matrix_table, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix
from tsne_cli.settings import InMemory, Reading


def read_object(data: InMemory, reading: Reading) -> Table:
    name, value = data.name, data.value
    if is_anndata(data):
        return _read_anndata(name, value, reading)
    if hasattr(value, "tocsr"):
        rows = value.reshape(value.shape[0], -1) if value.ndim != 2 else value
        return matrix_table(name, "sparse matrix", _matrix(name, rows))
    if hasattr(value, "iloc"):
        return _read_frame(name, value)
    if hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns"):
        import pyarrow as pa

        from tsne_cli.data.read.arrow import arrow_table

        return arrow_table(name, "Arrow table", pa.table(value))
    return array_table(name, "array", _array(name, value))


def _array(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise TsneError(f"{name} is no table: its rows differ in length") from error
    if array.dtype == object and not array.ndim:
        hint = "Give a path, an array, a sparse matrix, a DataFrame or an AnnData object."
        raise TsneError(f"{name} is a {type(value).__name__}, which cannot be read", hint)
    if getattr(value, "mask", None) is not None and np.any(value.mask):
        array = np.where(value.mask, np.nan if array.dtype.kind in "biuf" else "", array)
    if array.dtype == object:
        cells = ["" if cell is None else str(cell) for cell in array.flat]
        return text_array(cells).reshape(array.shape)
    return array


def _matrix(name: str, value: Any) -> AnyMatrix:
    """A sparse matrix is copied, since its gaps are filled in place."""
    value = value.to_memory() if hasattr(value, "to_memory") else value
    return as_csr(name, value.copy()) if hasattr(value, "tocsr") else as_floats(np.asarray(value))


def _read_frame(name: str, frame: Any) -> Table:
    """A pandas DataFrame or Series. Its index is a column too, unless it only numbers the rows."""
    import pyarrow as pa

    from tsne_cli.data.read.arrow import arrow_table

    def to_arrow(cells: Any) -> Any:
        """What Arrow has no type for, such as numbers mixed with text or bins, becomes text."""
        with suppress(pa.ArrowException, TypeError, OverflowError):
            typed = pa.array(cells, from_pandas=True)
            if not isinstance(getattr(typed.type, "value_type", typed.type), pa.BaseExtensionType):
                return typed
        return pa.array(list(map(str, cells)), mask=np.asarray(cells.isna()))

    index = frame.index
    if frame.ndim == 1:
        table = arrow_table(name, "Series", pa.table([to_arrow(frame)], [str(frame.name or "")]))
        return replace(
            table, columns=[replace(table.columns[0], named=bool(frame.name))], index=index
        )
    is_numbering = index.name is None and index.dtype.kind in "iu"
    levels = [] if is_numbering else list(map(index.get_level_values, range(index.nlevels)))
    columns = [*((level.name or "index", level) for level in levels), *frame.items()]
    headings = unique_names(str(heading) for heading, _ in columns)
    arrow = pa.table([to_arrow(cells) for _, cells in columns], headings)
    return replace(arrow_table(name, "DataFrame", arrow, headings[: len(levels)]), index=index)


def _columns(name: str, frame: Any) -> list[Column]:
    return _read_frame(name, frame.reset_index(drop=True)).columns


def _read_anndata(name: str, cells: Any, reading: Reading) -> Table:
    stored = {"X": cells.X, "raw/X": cells.raw.X if cells.raw is not None else None}
    for group in MATRIX_GROUPS:
        stored |= {f"{group}/{key}": part for key, part in getattr(cells, group).items() if key}
    matrices: dict[str, MatrixReader] = {
        path: partial(_columns if hasattr(part, "iloc") else _matrix, name, part)
        for path, part in stored.items()
        if len(getattr(part, "shape", ())) == 2
    }
    named = cells.obs.rename_axis(cells.obs.index.name or "obs_names")
    first, *rest = _read_frame(name, named).columns
    obs = [replace(first, origin="names"), *(replace(c, origin="metadata") for c in rest)]

    def genes(part: str) -> Sequence[str]:
        return list((cells if part == "var" else cells.raw).var_names)

    again = partial(_read_anndata, name, cells)
    return replace(anndata_table(name, matrices, obs, genes, reading, again), index=cells.obs.index)
