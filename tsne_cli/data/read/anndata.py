"""AnnData, on disk or in memory: which of its matrices to take, and what its columns are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.source import choose_key, other_keys
from tsne_cli.data.stored import Stored
from tsne_cli.data.table import Column, Kind, Table, as_floats, expression_kind, matrix_table
from tsne_cli.data.vocabulary import COORDINATE, MAP_KEY
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix
from tsne_cli.mentions import option
from tsne_cli.settings import Data, Reading
from tsne_cli.text import listed

ANNDATA = "AnnData"
STORED_COMPONENTS = "obsm/X_pca"


MATRIX_GROUPS = ("layers", "obsm", "obsp")
MatrixReader = Callable[[], "AnyMatrix | Stored | list[Column]"]
"""Reads a matrix, or the columns of a data frame."""


def anndata_table(
    name: str,
    matrices: Mapping[str, MatrixReader],
    obs: list[Column],
    genes: Callable[[str], Sequence[str]],
    reading: Reading,
    again: Callable[[Reading], Table],
) -> Table:
    """`matrices` reads each by its path, and `genes` the names in `var` or `raw/var`.

    `again` reads the same data with another key.
    """
    if not matrices:
        raise TsneError(f"{name} holds no matrix")
    chosen = choose_key(name, reading.key, list(matrices), "") or _default(name, matrices, reading)
    matrix = matrices[chosen]()
    kind: Kind | None = None
    features = None
    if isinstance(matrix, list):
        if not (numeric := [column for column in matrix if column.is_numeric]):
            raise TsneError(f"{name}: {chosen} has no numeric column")
        features = [column.name for column in numeric]
        matrix = as_floats(np.column_stack([cast(Array, column.numbers) for column in numeric]))
    elif chosen.startswith("obsm/"):
        kind, features = "embedding", [f"{chosen[5:]}_{n + 1}" for n in range(matrix.shape[1])]
    elif not chosen.startswith("obsp/"):
        kind = expression_kind(matrix.shape[1])
        features = list(genes("raw/var" if chosen == "raw/X" else "var"))
    if any(len(column.cells) != matrix.shape[0] for column in obs):
        raise ValueError(f"obs and {chosen} differ in length")
    notes = other_keys(chosen, [path for path in matrices if not COORDINATE.search(path)])
    table = matrix_table(name, ANNDATA, matrix, feature_names=features, beside=obs, kind=kind)
    has_own_axes = chosen == STORED_COMPONENTS and reading.key is None
    # As in scanpy, markers come from `raw` if there is one: X is then scaled, or has fewer genes.
    source = next((path for path in ("raw/X", "X") if path in matrices), chosen)
    stands_for_it = source != chosen and (chosen.startswith("obs") or reading.key is None)
    all_genes = partial(again, replace(reading, key=source)) if stands_for_it else None
    return replace(
        table, details=(chosen,), notes=notes, has_own_axes=has_own_axes, genes=all_genes
    )


def _default(name: str, matrices: Mapping[str, MatrixReader], reading: Reading) -> str:
    if reading.purpose == "map":
        if not (maps := list(filter(COORDINATE.search, matrices))):
            raise TsneError(f"{name} holds no map in obsm", "Make one with tsne embed.")
        return max(maps, key=lambda path: path == f"obsm/{MAP_KEY}")
    # Each file's stored components lie along axes of its own.
    if STORED_COMPONENTS in matrices and reading.purpose != "shared features":
        return STORED_COMPONENTS
    for path, read in matrices.items():
        if not path.startswith("obs"):
            return path
        # Whatever its name, an entry of two or three columns is a map or a place on a slide.
        is_open = path.startswith("obsm/") and not COORDINATE.search(path)
        if is_open and (len(entry) if isinstance(entry := read(), list) else entry.shape[1]) > 3:
            return path
    raise TsneError(
        f"{name} has no X, and holds only maps or graphs: {listed(list(matrices))}",
        f"To embed one all the same, name it with {option('key')}.",
    )


def is_anndata(data: Data) -> bool:
    if isinstance(data, str):
        return data.lower().endswith(".h5ad")
    return all(hasattr(type(data.value), part) for part in ("obsm", "var_names"))
