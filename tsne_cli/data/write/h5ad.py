"""AnnData with the map in it: a copy of the input if that is one, and otherwise a new file."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

import h5py
import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.notation import MISSING_TEXT
from tsne_cli.data.table import Column, Original, numbers_as_text, text_array, unique_names
from tsne_cli.data.vocabulary import MAP_KEY
from tsne_cli.data.write.tables import output_columns
from tsne_cli.matrices import AnyMatrix
from tsne_cli.text import natural

INDEX, CLUSTER = "_index", "tsne_cluster"


def write_h5ad(
    stream: BinaryIO, original: Original, coordinates: Array, findings: Mapping[str, Array]
) -> None:
    """The whole file, with obsm["X_tsne"] set and the findings in `obs`."""
    with original.open() as source, _written_to(stream, source) as file:
        _add_map(file, coordinates, findings)


def write_new_h5ad(
    stream: BinaryIO, metadata: Metadata, points: Array, findings: Mapping[str, Array]
) -> None:
    """The features as they were read in `X`, and all other columns in `obs`."""
    assert metadata.reread
    table, carried = metadata.reread(), {column.name for column in metadata.carried}
    used = {column.name for column in metadata.roles if column.role == "feature"}
    measured = [c for c in table.columns if c.is_numeric and c.name not in carried]
    categories = [c for c in table.columns if not c.is_numeric and c.name in used]
    beside = output_columns(metadata, points[:, :0], {}) + categories
    # A slash would make a group of its own.
    names = unique_names([INDEX, *(column.name.replace("/", "_") for column in beside)])[1:]
    obs = dict(zip(names, map(_values, beside), strict=True))
    with _written_to(stream) as file:
        _mark(file, "anndata", "0.1.0")
        _put(file, "X", table.gather(measured) if measured else np.zeros((metadata.rows, 0)))
        for key, index in (("obs", _row_names(metadata)), ("var", [c.name for c in measured])):
            frame = _mark(file.create_group(key), "dataframe", **{INDEX: INDEX})
            frame.attrs["column-order"] = np.array([], h5py.string_dtype())
            _put(frame, INDEX, text_array(index))
        found = {name: metadata.on_every_line(own) for name, own in findings.items()}
        _add_map(file, metadata.on_every_line(points), obs | found)


@contextmanager
def _written_to(stream: BinaryIO, start: IO[bytes] | None = None) -> Iterator[Any]:
    """HDF5 seeks, which a pipe cannot."""
    with tempfile.TemporaryFile() as copy:
        if start:
            shutil.copyfileobj(start, copy)
        with h5py.File(copy, "r+" if start else "w") as file:
            yield file
        copy.seek(0)
        shutil.copyfileobj(copy, stream)


def _add_map(file: Any, coordinates: Array, columns: Mapping[str, Array]) -> None:
    _put(_mark(file.require_group("obsm"), "dict", "0.1.0"), MAP_KEY, coordinates)
    for key, values in columns.items():
        order = list(file["obs"].attrs["column-order"])
        # As categories, which scanpy groups and colours by.
        _put_column(file["obs"], key, numbers_as_text(values) if key == CLUSTER else values)
        file["obs"].attrs["column-order"] = list(dict.fromkeys([*order, key]))


def _values(column: Column) -> Array:
    """Numbers, unless that would lose a cell, a leading zero or the digits of a long id."""
    if column.text is None or column.numbers is None:
        return column.cells
    is_lost = ~(abs(column.numbers) < 2**53) & ~np.isin(column.text, list(MISSING_TEXT))
    return column.text if column.zero_padded or is_lost.any() else column.numbers


def _row_names(metadata: Metadata) -> list[str]:
    """Ids if they differ, as barcodes do once their file is named. Otherwise row numbers."""
    numbers = np.arange(metadata.rows) if metadata.chosen is None else metadata.chosen
    choices = [column.as_text() for column in metadata.id_columns]
    if metadata.origins:
        files, numbers = (column.cells for column in metadata.origins)
        choices += [files + ":" + own for own in (*choices, numbers_as_text(numbers))]
    distinct = (own for own in choices if len(set(own)) == len(own))
    return list(next(distinct, numbers_as_text(numbers + 1)))


def _put_column(frame: Any, key: str, values: Array) -> None:
    if key in frame:
        del frame[key]
    found, codes = factorize(values) if values.dtype == object else ([], None)
    if codes is None or (2 * len(found) > len(values) and key != CLUSTER):
        return _put(frame, key, values)
    names = sorted(filter(None, found), key=natural)
    places = {name: place for place, name in enumerate(names)}
    node = _mark(frame.create_group(key), "categorical", ordered=False)
    _put(node, "codes", np.array([places.get(name, -1) for name in found], np.int32)[codes])
    return _put(node, "categories", text_array(names))


def _put(group: Any, key: str, values: AnyMatrix) -> None:
    if key in group:
        del group[key]
    if not isinstance(values, np.ndarray):
        node = _mark(group.create_group(key), "csr_matrix", "0.1.0", shape=values.shape)
        for part in ("data", "indices", "indptr"):
            node.create_dataset(part, data=getattr(values, part), track_times=False)
        return
    is_text = values.dtype == object
    dtype = h5py.string_dtype() if is_text else None
    node = group.create_dataset(key, data=values, dtype=dtype, track_times=False)
    _mark(node, "string-array" if is_text else "array")


def _mark(node: Any, kind: str, version: str = "0.2.0", **more: Any) -> Any:
    node.attrs.update({"encoding-type": kind, "encoding-version": version, **more})
    return node
