"""A copy of an AnnData file with the map added."""

import shutil
import tempfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import h5py
import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.table import Original, numbers_as_text
from tsne_cli.data.vocabulary import MAP_KEY


def write_h5ad(
    stream: BinaryIO, original: Original, coordinates: Array, findings: Mapping[str, Array]
) -> None:
    """The whole file, with obsm["X_tsne"] set and the findings in `obs`."""
    with original.open() as source, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        with h5py.File(copy, "r+") as file:
            obsm = file.require_group("obsm")
            obsm.attrs.update({"encoding-type": "dict", "encoding-version": "0.1.0"})
            _put(obsm, MAP_KEY, coordinates)
            for key, values in findings.items():
                order = list(file["obs"].attrs["column-order"])
                _put(file["obs"], key, values)
                file["obs"].attrs["column-order"] = list(dict.fromkeys([*order, key]))
        copy.seek(0)
        shutil.copyfileobj(copy, stream)


def _put(group: Any, key: str, values: Array) -> None:
    if key in group:
        del group[key]
    if key == "tsne_cluster":  # As categories, which scanpy groups and colours by.
        node = group.create_group(key)
        node.attrs.update(
            {"encoding-type": "categorical", "encoding-version": "0.2.0", "ordered": False}
        )
        codes = np.nan_to_num(values).astype(np.int32) - 1
        _put(node, "codes", codes)
        _put(node, "categories", numbers_as_text(np.arange(codes.max() + 1) + 1))
        return
    kind, dtype = (
        ("string-array", h5py.string_dtype()) if values.dtype == object else ("array", None)
    )
    added = group.create_dataset(key, data=values, dtype=dtype, track_times=False)
    added.attrs.update({"encoding-type": kind, "encoding-version": "0.2.0"})
