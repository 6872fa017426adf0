"""HDF5: AnnData's .h5ad, 10x's .h5, Loom, and plain arrays.

h5py reads just the matrix that is wanted, where anndata would load the whole file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import h5py
import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.anndata import MATRIX_GROUPS, MatrixReader, anndata_table
from tsne_cli.data.read.foreign import HDF5_PATHS, refuse_by_part
from tsne_cli.data.read.mtx import GENE_EXPRESSION, cells_table
from tsne_cli.data.read.npy import ArrayHeader, array_column, as_csr, bundle_table
from tsne_cli.data.read.source import Source, choose_key, naming_damage, other_keys
from tsne_cli.data.stored import BAND_BYTES, Stored, bands_of
from tsne_cli.data.table import (
    Column,
    Original,
    Table,
    as_floats,
    check_shape,
    expression_kind,
    matrix_table,
    text_array,
)
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix
from tsne_cli.settings import Reading


def read_hdf5(source: Source, reading: Reading) -> Table:
    name, key = source.name, reading.key
    with source.open() as stream, h5py.File(stream, "r") as file:
        groups = {path: node for path, node in file.items() if isinstance(node, h5py.Group)}
        inner = (f"{path}/{part}" for path, group in groups.items() for part in group)
        refuse_by_part(name, chain(file, inner), HDF5_PATHS)
        if {"matrix", "row_attrs", "col_attrs"} <= file.keys():
            return _read_loom(name, file, key)
        if "obs" in file and "var" in file:
            original = Original("h5ad", source.open)
            return replace(_read_anndata(source, file, reading), original=original)
        if genomes := {path: group for path, group in groups.items() if "barcodes" in group}:
            return _read_10x(name, genomes, key)
        paths: list[str] = []
        file.visit(paths.append)
        arrays = {path: file[path] for path in paths if isinstance(file[path], h5py.Dataset)}
        headers = {
            path: ArrayHeader(node.shape, np.dtype(str) if _is_text(node) else node.dtype)
            for path, node in arrays.items()
        }
        return bundle_table(name, "HDF5", headers, lambda path: _array(name, arrays[path]), reading)


def _read_10x(name: str, genomes: dict[str, Any], key: str | None) -> Table:
    group, notes = next(iter(genomes.values())), []
    if "features" in group:
        genes, types = (_array(name, group["features"][part]) for part in ("name", "feature_type"))
    else:
        # Before version 3, each genome had a group of its own.
        genome = choose_key(name, key, list(genomes), next(iter(genomes)))
        group, key, notes = genomes[genome], None, other_keys(genome, list(genomes))
        genes = _array(name, group["gene_names"])
        types = np.full(len(genes), GENE_EXPRESSION)
    counts = _sparse(name, group, "csr", _array(name, group["shape"])[::-1])
    barcodes = _array(name, group["barcodes"]).tolist()
    table = cells_table(name, "10x HDF5", counts, barcodes, genes.tolist(), types.tolist(), key)
    return replace(table, notes=notes + table.notes)


def _read_loom(name: str, file: Any, key: str | None) -> Table:
    """Loom stores genes by cells."""

    def attributes(group: Any) -> list[Column]:
        flat = {key: node for key, node in group.items() if getattr(node, "ndim", 0) == 1}
        return [array_column(key, _array(name, node), "metadata") for key, node in flat.items()]

    choices = ["matrix", *(f"layers/{layer}" for layer in file.get("layers", ()))]
    chosen = choose_key(name, key, choices, "matrix")
    matrix = as_floats(_array(name, file[chosen])).T
    names = [column for column in attributes(file["row_attrs"]) if column.text is not None]
    names.sort(key=lambda column: column.name not in ("Gene", "var_names"))
    return matrix_table(
        name,
        "Loom",
        matrix,
        feature_names=names[0].as_text().tolist() if names else None,
        beside=attributes(file["col_attrs"]),
        kind=expression_kind(matrix.shape[1]),
        notes=other_keys(chosen, choices),
    )


def _read_anndata(source: Source, file: Any, reading: Reading) -> Table:
    name = source.name
    if not isinstance(file["obs"], h5py.Group):
        raise TsneError(
            f"{name} was written before anndata 0.7",
            "Read it with anndata and write it again.",
        )
    choices = [path for path in ("X", "raw/X") if path in file]
    choices += [f"{group}/{part}" for group in MATRIX_GROUPS for part in file.get(group, ())]
    matrices: dict[str, MatrixReader] = {
        path: partial(_matrix, source, node, reading)
        if _is_matrix(node)
        else partial(_frame, name, node)
        for path in choices
        if _is_matrix(node := file[path]) or "column-order" in node.attrs
    }

    def genes(part: str) -> Sequence[str]:
        return list(_column(name, file[part], file[part].attrs["_index"]).as_text())

    def again(other: Reading) -> Table:
        with naming_damage(name, "HDF5 file"):
            return read_hdf5(source, other)

    return anndata_table(name, matrices, _annotations(name, file["obs"]), genes, reading, again)


def _annotations(name: str, obs: Any) -> list[Column]:
    index = obs.attrs["_index"]
    row_names = _column(name, obs, index)
    return [
        replace(row_names, name="obs_names" if index == "_index" else index, origin="names"),
        *(_column(name, obs, key) for key in obs.attrs["column-order"] if key != index),
    ]


def _frame(name: str, frame: Any) -> list[Column]:
    return _annotations(name, frame)[1:]


def _column(name: str, frame: Any, key: str) -> Column:
    node = frame[key]
    if isinstance(node, h5py.Dataset) and "categories" not in node.attrs:
        values = _array(name, node)
        if values.dtype == bool:
            return replace(array_column(key, values.astype(str), "metadata"), typed=values)
        return array_column(key, values, "metadata")
    if isinstance(node, h5py.Group) and "mask" in node:
        text = np.where(_array(name, node["mask"]), "", _column(name, node, "values").as_text())
        return Column(key, "metadata", text=text)
    if isinstance(node, h5py.Group):
        codes, categories = node["codes"], _column(name, node, "categories")
    else:
        codes, categories = node, _column(name, frame["__categories"], key)
    # The code -1, for a missing value, picks the empty text at the end.
    words = text_array([*categories.as_text().tolist(), ""])
    return Column(key, "metadata", text=words[_array(name, codes)])


def _is_matrix(node: Any) -> bool:
    return bool(node.ndim == 2) if isinstance(node, h5py.Dataset) else "indptr" in node


def _matrix(source: Source, node: Any, reading: Reading) -> AnyMatrix | Stored:
    name, path, is_dense = source.name, node.name, isinstance(node, h5py.Dataset)
    layout = "" if is_dense else node.attrs.get("encoding-type") or node.attrs["h5sparse_format"]
    shape = node.shape if is_dense else node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    (rows, columns), size = map(int, shape), (node if is_dense else node["data"]).nbytes

    def part(node: Any, band: slice | None) -> AnyMatrix:
        return (
            as_floats(_array(name, node, band))
            if is_dense
            else _sparse(name, node, layout, shape, band)
        )

    def bands() -> Iterator[AnyMatrix]:
        with naming_damage(name, "HDF5 file"), source.open() as stream, h5py.File(stream) as file:
            yield from (part(file[path], band) for band in bands_of(rows, size))

    if not (reading.is_partial and size > BAND_BYTES) or layout.startswith("csc"):
        return part(node, None)
    check_shape(name, rows, columns, 0)
    return Stored((rows, columns), bands)


def _sparse(
    name: str, group: Any, layout: str, shape: Array, band: slice | None = None
) -> AnyMatrix:
    """`band` takes some rows of CSR."""
    from scipy.sparse import csc_array, csr_array

    rows, columns = shape.tolist()
    starts, entries = _array(name, group["indptr"], band and slice(band.start, band.stop + 1)), None
    if band:
        rows, entries, starts = len(starts) - 1, slice(starts[0], starts[-1]), starts - starts[0]
    check_shape(name, rows, columns, 24 * int(starts[-1] if band else group["data"].size))
    values, indices = (_array(name, group[part], entries) for part in ("data", "indices"))
    compressed = csr_array if layout.startswith("csr") else csc_array
    return as_csr(name, compressed((values, indices, starts), shape=(rows, columns)))


def _is_text(node: Any) -> bool:
    return h5py.check_string_dtype(node.dtype) is not None


def _array(name: str, node: Any, band: slice | None = None) -> Array:
    if node.external or node.is_virtual:
        raise TsneError(f"{name}: {node.name} points to other files", "Save it as one file.")
    rows = node.shape[0] if node.ndim > 1 else 1
    columns = node.size // max(rows, 1) if node.ndim > 1 else 1
    cells = node.size * len(range(len(node))[band]) // max(len(node), 1) if band else node.size
    check_shape(name, rows, columns, cells * (80 if _is_text(node) else 2 * node.dtype.itemsize))
    return np.asarray((node.asstr("utf-8") if _is_text(node) else node)[band or ()])
