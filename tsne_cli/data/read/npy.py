"""NumPy's formats: NPY, NPZ, and the NPZ that scipy makes of a sparse matrix."""

import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tsne_cli.arrays import Array
from tsne_cli.data.read.source import (
    MODEL_MARK,
    ZIP_MAGIC,
    Source,
    choose_key,
    naming_damage,
    open_source,
    other_keys,
    swapped_because,
)
from tsne_cli.data.stored import BAND_BYTES, Stored, bands_of
from tsne_cli.data.table import Column, Kind, Origin, Table, as_floats, check_shape, matrix_table
from tsne_cli.data.vocabulary import label_hint
from tsne_cli.errors import TsneError
from tsne_cli.matrices import NARROW_TYPES, AnyMatrix
from tsne_cli.settings import Reading

NUMERIC_KINDS = "biufc"
MATRIX_NAMES = ("x", "data", "features", "embeddings", "x_train", "images")


@dataclass(frozen=True)
class ArrayHeader:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def is_matrix(self) -> bool:
        return self.dtype.kind in NUMERIC_KINDS and math.prod(self.shape[1:]) > 1

    @property
    def kind(self) -> Kind | None:
        return "pixels" if len(self.shape) > 2 else None

    def __str__(self) -> str:
        return f"{' × '.join(map(str, self.shape))} {self.dtype.name}"


def read_npy(source: Source, reading: Reading) -> Table:
    with source.open() as stream:
        header = _checked_header(source.name, stream, source.size)
        is_large = source.size > BAND_BYTES and header.is_matrix and header.dtype.kind != "c"
        if not (is_large and isinstance(path := source.content, Path)):
            return array_table(source.name, "NPY", _read_array(source.name, stream, source.size))
    rows, width = header.shape[0], math.prod(header.shape[1:])
    check_shape(source.name, rows, width, 0)

    def mapped(band: slice) -> Array:
        """A map of its own each time, so that the pages of one band are let go before the next."""
        with naming_damage(source.name, "NPY file"):
            return np.asarray(np.load(path, mmap_mode="r")[band]).reshape(-1, width)

    bands = bands_of(rows, source.size)
    stored = Stored((rows, width), lambda: (as_floats(mapped(band)) for band in bands))
    is_usable = header.dtype in (np.float32, np.float64, *NARROW_TYPES * reading.stays_narrow)
    matrix = stored if reading.is_partial else mapped(slice(None)) if is_usable else stored[:]
    return matrix_table(
        source.name,
        "NPY",
        matrix,
        kind=header.kind,
        row_shape=header.shape[1:],
        details=(str(header),),
    )


def read_npz(source: Source, reading: Reading) -> Table:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:

        def header(key: str) -> ArrayHeader:
            with archive.open(f"{key}.npy") as member:
                return _read_header(member)

        array = partial(_read_member, source, archive)
        keys = [member.removesuffix(".npy") for member in source.members()]
        headers = {key: header(key) for key in keys}
        if MODEL_MARK in headers:
            raise TsneError(f"{source.name} is a model, not data", "Use it with tsne transform.")
        if {"format", "shape", "data"} <= headers.keys():
            return _read_sparse(source, {key: array(key) for key in keys})
        return bundle_table(source.name, "NPZ", headers, array, reading)


def read_arrays(path: str, format_name: str) -> dict[str, Array]:
    """Every array of an NPZ file, and none of any other file."""
    source = open_source(path)
    if not source.head().startswith(ZIP_MAGIC):
        return {}
    with (
        naming_damage(path, format_name),
        source.open() as stream,
        zipfile.ZipFile(stream) as archive,
    ):
        keys = [member[:-4] for member in source.members() if member.endswith(".npy")]
        return {key: _read_member(source, archive, key) for key in keys}


def _read_member(source: Source, archive: zipfile.ZipFile, key: str) -> Array:
    with archive.open(entry := archive.getinfo(f"{key}.npy")) as member:
        return _read_array(source.name, member, entry.file_size)


def bundle_table(
    name: str,
    format: str,
    headers: dict[str, ArrayHeader],
    array: Callable[[str], Any],
    reading: Reading,
) -> Table:
    """The likeliest of several named arrays, with those that have one value per row beside it."""
    if not (keys := list(headers)):
        raise TsneError(f"{name} holds no array")
    chosen = choose_key(name, reading.key, keys, _likeliest(headers))
    # Of x_train, y_train, x_test and y_test, only the one with the same ending belongs.
    endings = {key: key.partition("_")[2] for key in keys}
    rivals = {endings[key] for key in keys if headers[key].is_matrix} - {endings[chosen], ""}

    def fitting(rows: int) -> list[str]:
        shapes = (rows,), (rows, 1), (1, rows)
        own = [key for key in keys if key != chosen and endings[key] not in rivals]
        return [key for key in own if headers[key].shape in shapes]

    values, notes = array(chosen), other_keys(chosen, [k for k in keys if headers[k].is_matrix])
    if reading.transpose is None and values.ndim == 2 and not fitting(values.shape[0]):
        for key in list(filter(label_hint, fitting(values.shape[1])))[:1]:
            values = values.T
            notes.append(swapped_because(f"{key} has a value for each column"))
    if isinstance(values, np.ndarray):
        table = array_table(name, format, values, f"array {chosen}")
    else:
        table = matrix_table(name, format, as_csr(name, values), details=(f"array {chosen}",))
    pickled = [key for key in fitting(table.rows) if headers[key].dtype.hasobject]
    beside = [
        array_column(key, array(key).ravel(), "metadata")
        for key in fitting(table.rows)
        if key not in pickled
    ]
    notes += [f"{key} is pickled, and was not opened" for key in pickled]
    return replace(table, columns=table.columns + beside, notes=notes)


def array_table(name: str, format: str, array: Array, *details: str) -> Table:
    """An array of any shape and type, with a row for each entry of its first axis."""
    if array.ndim == 0 or not array.size:
        raise TsneError(f"{name} has no rows of data: its shape is {array.shape}")
    details += (str(header := ArrayHeader(array.shape, array.dtype)),)
    if array.dtype.names:
        fields = [array_column(field, array[field]) for field in array.dtype.names]
        return Table(name, format, len(array), fields, details=details)
    flat = array.reshape(len(array), -1)
    if flat.shape[1] == 1 or array.dtype.kind not in NUMERIC_KINDS:
        columns = [
            replace(array_column(f"column_{position}", values), named=False)
            for position, values in enumerate(flat.T, start=1)
        ]
        return Table(name, format, len(array), columns, details=details)
    if array.dtype.kind == "c":
        flat = np.hstack([flat.real, flat.imag])
    return matrix_table(
        name, format, as_floats(flat), kind=header.kind, row_shape=header.shape[1:], details=details
    )


def array_column(name: str, values: Array, origin: Origin = "table") -> Column:
    values = values.reshape(len(values))
    if values.dtype.kind in "biuf":
        typed = values if values.dtype == bool else None
        native = np.uint8 if values.dtype.kind == "b" else values.dtype.newbyteorder("=")
        return Column(name, origin, numbers=values.astype(native, copy=False), typed=typed)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8")
    text = values if values.dtype.hasobject else values.astype(str).astype(object)
    return Column(name, origin, text=text)


def as_csr(name: str, matrix: Any) -> AnyMatrix:
    """Any of scipy's sparse matrices as CSR floats, with its indices checked."""
    from scipy.sparse import csr_array

    rows, columns = matrix.shape
    check_shape(name, rows, columns, 32 * matrix.nnz + 16 * rows)
    if hasattr(matrix, "check_format"):
        # An index out of range would crash the compiled loops that trust it.
        matrix.check_format(full_check=True)
    compressed = csr_array(matrix)
    compressed.data = as_floats(compressed.data)
    compressed.sum_duplicates()
    return compressed


def _read_sparse(source: Source, parts: dict[str, Array]) -> Table:
    from scipy.sparse import load_npz

    rows, columns = parts["shape"].tolist()
    check_shape(source.name, rows, columns, 32 * parts.pop("data").size)
    parts.clear()
    with source.open() as stream:
        matrix = as_csr(source.name, load_npz(stream))
    return matrix_table(source.name, "sparse NPZ", matrix)


def _likeliest(headers: dict[str, ArrayHeader]) -> str:
    def rank(key: str) -> tuple[bool, bool, bool, int]:
        header = headers[key]
        return (
            header.is_matrix,
            key.lower() in MATRIX_NAMES,
            not label_hint(key),
            math.prod(header.shape),
        )

    return max(headers, key=rank)


def _read_header(stream: IO[bytes]) -> ArrayHeader:
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return ArrayHeader(shape, dtype)


def _checked_header(name: str, stream: IO[bytes], size: int) -> ArrayHeader:
    header = _read_header(stream)
    if header.dtype.hasobject:
        raise TsneError(
            f"{name} holds pickled Python objects, which can run code when they are opened",
            "Save it with a numeric or string dtype, as in array.astype(float).",
        )
    cells = math.prod(header.shape)
    if (claimed := cells * header.dtype.itemsize) > size - stream.tell():
        raise EOFError(f"its shape {header.shape} needs {claimed:,} bytes, and it has {size:,}")
    stream.seek(0)
    return header


def _read_array(name: str, stream: IO[bytes], size: int) -> Array:
    header = _checked_header(name, stream, size)
    converted = 0 if header.dtype in (np.float32, np.float64) else 4
    needed = math.prod(header.shape) * (header.dtype.itemsize + converted)
    rows = header.shape[0] if header.shape else 1
    if len(header.shape) > 1:
        check_shape(name, rows, math.prod(header.shape[1:]), needed)
    else:
        check_shape(name, 1, 1, needed)
    return npy.read_array(stream, allow_pickle=False)
