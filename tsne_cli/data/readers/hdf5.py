"""HDF5: AnnData's .h5ad, 10x's .h5, and plain arrays.

h5py reads just the matrix that is wanted, where anndata would load the whole file.
"""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import h5py
import numpy as np
from numpy.typing import NDArray

from tsne_cli.data import names
from tsne_cli.data.readers.arrays import Header, array_column, as_csr, bundle_table
from tsne_cli.data.readers.market import GENE_EXPRESSION, cells_table
from tsne_cli.data.source import Source, choose_key, other_keys
from tsne_cli.data.table import (
    FEWEST_GENES,
    Column,
    Kind,
    Original,
    Table,
    as_floats,
    check_shape,
    matrix_table,
    scattered,
    text_array,
)
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, Array
from tsne_cli.settings import Reading, Settings


def read_hdf5(source: Source, settings: Settings) -> Table:
    name, key = source.name, settings.reading.key
    with source.open() as stream, h5py.File(stream, "r") as file:
        if "obs" in file and "var" in file:
            original = Original("h5ad", partial(_copy_with_map, source))
            return replace(_read_anndata(name, file, settings.reading), original=original)
        groups = [g for g in file.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if groups:
            return _read_10x(name, groups, key)
        paths: list[str] = []
        file.visit(paths.append)
        arrays = {path: file[path] for path in paths if isinstance(file[path], h5py.Dataset)}
        if not arrays:
            raise TsneError(f"{name} holds no array")
        headers = {
            path: Header(node.shape, np.dtype(str) if _is_text(node) else node.dtype)
            for path, node in arrays.items()
        }
        return bundle_table(name, "HDF5", headers, lambda path: _array(name, arrays[path]), key)


def _read_10x(name: str, groups: list[Any], key: str | None) -> Table:
    group = groups[0]
    if "features" in group:
        genes, types = (_array(name, group["features"][part]) for part in ("name", "feature_type"))
    else:
        # Before version 3, each genome had a group of its own.
        genomes = {group.name.lstrip("/"): group for group in groups}
        group, key = genomes[choose_key(name, key, list(genomes), next(iter(genomes)))], None
        genes = _array(name, group["gene_names"])
        types = np.full(len(genes), GENE_EXPRESSION)
    counts = _sparse(name, group, "csr", _array(name, group["shape"])[::-1])
    barcodes = _array(name, group["barcodes"]).tolist()
    return cells_table(name, "10x HDF5", counts, barcodes, genes.tolist(), types.tolist(), key)


def _read_anndata(name: str, file: Any, reading: Reading) -> Table:
    if not isinstance(file["obs"], h5py.Group):
        raise TsneError(
            f"{name} was written before anndata 0.7",
            "Read it with anndata and write it again.",
        )
    choices = [path for path in ("X", "raw/X") if path in file]
    choices += [f"{group}/{part}" for group in ("layers", "obsm") for part in file.get(group, ())]
    choices = [path for path in choices if _is_matrix(file[path])]
    if not choices:
        raise TsneError(f"{name} holds no matrix")
    chosen = _choose_matrix(name, choices, reading)
    matrix, beside = _matrix(name, file[chosen]), _annotations(name, file["obs"])
    if any(len(column.cells) != matrix.shape[0] for column in beside):
        raise ValueError(f"obs and {chosen} differ in length")
    if chosen.startswith("obsm/"):
        features = [f"{chosen[5:]}_{axis + 1}" for axis in range(matrix.shape[1])]
    else:
        genes = file["raw/var" if chosen == "raw/X" else "var"]
        features = _column(name, genes, genes.attrs["_index"]).as_text().tolist()
    table = matrix_table(name, f"AnnData, {chosen}", matrix, feature_names=features, beside=beside)
    others = [path for path in choices if not names.COORDINATE.search(path)]
    # A few columns are a marker panel or other measurements, not a transcriptome.
    kind: Kind | None = "counts" if matrix.shape[1] >= FEWEST_GENES else None
    kind = "embedding" if chosen.startswith("obsm/") else kind
    return replace(table, kind=kind, notes=other_keys(chosen, others))


def _choose_matrix(name: str, choices: list[str], reading: Reading) -> str:
    if reading.key == names.ANY_MAP:
        maps = [path for path in choices if names.COORDINATE.search(path)]
        if not maps:
            raise TsneError(f"{name} holds no map in obsm", "Make one with tsne embed.")
        return max(maps, key=lambda path: path == f"obsm/{names.MAP_KEY}")
    # Each file's stored components lie along axes of its own.
    has_components = "obsm/X_pca" in choices and not reading.across_files
    return choose_key(name, reading.key, choices, "obsm/X_pca" if has_components else choices[0])


def _annotations(name: str, obs: Any) -> list[Column]:
    index = obs.attrs["_index"]
    row_names = _column(name, obs, index)
    return [
        replace(row_names, name="obs_names" if index == "_index" else index, origin="names"),
        *(_column(name, obs, key) for key in obs.attrs["column-order"] if key != index),
    ]


def _column(name: str, frame: Any, key: str) -> Column:
    node = frame[key]
    if isinstance(node, h5py.Dataset) and "categories" not in node.attrs:
        values = _array(name, node)
        return array_column(key, values.astype(str) if values.dtype == bool else values, "metadata")
    if isinstance(node, h5py.Group) and "mask" in node:
        text = text_array(_column(name, node, "values").as_text().tolist())
        text[_array(name, node["mask"])] = ""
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


def _matrix(name: str, node: Any) -> AnyMatrix:
    if isinstance(node, h5py.Dataset):
        return as_floats(_array(name, node))
    layout = node.attrs.get("encoding-type") or node.attrs["h5sparse_format"]
    return _sparse(name, node, layout, node.attrs.get("shape", node.attrs.get("h5sparse_shape")))


def _sparse(name: str, group: Any, layout: str, shape: Array) -> AnyMatrix:
    from scipy.sparse import csc_array, csr_array

    rows, columns = shape.tolist()
    check_shape(name, rows, columns, 24 * group["data"].size)
    values, indices, starts = (_array(name, group[part]) for part in ("data", "indices", "indptr"))
    compressed = csr_array if layout.startswith("csr") else csc_array
    return as_csr(name, compressed((values, indices, starts), shape=(rows, columns)))


def _is_text(node: Any) -> bool:
    return h5py.check_string_dtype(node.dtype) is not None


def _array(name: str, node: Any) -> Array:
    if node.external or node.is_virtual:
        raise TsneError(f"{name}: {node.name} points to other files", "Save it as one file.")
    rows = node.shape[0] if node.ndim > 1 else 1
    columns = node.size // max(rows, 1) if node.ndim > 1 else 1
    check_shape(
        name, rows, columns, node.size * (80 if _is_text(node) else 2 * node.dtype.itemsize)
    )
    return np.asarray(node.asstr("utf-8")[()] if _is_text(node) else node[()])


def _copy_with_map(
    source: Source,
    stream: BinaryIO,
    coordinates: NDArray[np.float32],
    chosen: NDArray[np.intp] | None,
    findings: Sequence[Column],
) -> None:
    """The whole file with obsm["X_tsne"] set; cells that were not chosen get NaN."""
    with source.open() as original, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(original, copy)
        with h5py.File(copy, "r+") as file:
            cells = len(_column(source.name, file["obs"], file["obs"].attrs["_index"]).cells)

            def on_every_cell(values: Array) -> Array:
                return scattered(values, slice(None) if chosen is None else chosen, cells)

            obsm = file.require_group("obsm")
            obsm.attrs.update({"encoding-type": "dict", "encoding-version": "0.1.0"})
            _put(obsm, names.MAP_KEY, on_every_cell(coordinates))
            for column in findings:
                key, order = f"tsne_{column.name}", list(file["obs"].attrs["column-order"])
                _put(file["obs"], key, on_every_cell(column.cells))
                file["obs"].attrs["column-order"] = list(dict.fromkeys([*order, key]))
        copy.seek(0)
        shutil.copyfileobj(copy, stream)


def _put(group: Any, key: str, values: Array) -> None:
    if key in group:
        del group[key]
    kind, dtype = (
        ("string-array", h5py.string_dtype()) if values.dtype == object else ("array", None)
    )
    added = group.create_dataset(key, data=values, dtype=dtype, track_times=False)
    added.attrs.update({"encoding-type": kind, "encoding-version": "0.2.0"})
