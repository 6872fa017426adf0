"""AnnData, on disk or in memory: which of its matrices to take, and what its columns are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tsne_cli.data.read.source import choose_key, other_keys
from tsne_cli.data.table import FEWEST_GENES, Column, Kind, Table, matrix_table
from tsne_cli.data.vocabulary import COORDINATE, MAP_KEY
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix
from tsne_cli.settings import Data, Reading

ANNDATA = "AnnData"
STORED_COMPONENTS = "obsm/X_pca"


def anndata_table(
    name: str,
    matrices: Mapping[str, Callable[[], AnyMatrix]],
    obs: list[Column],
    genes: Callable[[str], Sequence[str]],
    reading: Reading,
) -> Table:
    """`matrices` reads each by its path, and `genes` the names in `var` or `raw/var`."""
    if not matrices:
        raise TsneError(f"{name} holds no matrix")
    maps = [path for path in matrices if COORDINATE.search(path)]
    # Each file's stored components lie along axes of its own.
    takes_components = STORED_COMPONENTS in matrices and reading.purpose != "shared features"
    default = STORED_COMPONENTS if takes_components else next(iter(matrices))
    if reading.purpose == "map" and reading.key is None:
        if not maps:
            raise TsneError(f"{name} holds no map in obsm", "Make one with tsne embed.")
        default = max(maps, key=lambda path: path == f"obsm/{MAP_KEY}")
    chosen = choose_key(name, reading.key, list(matrices), default)
    rows, width = (matrix := matrices[chosen]()).shape
    if any(len(column.cells) != rows for column in obs):
        raise ValueError(f"obs and {chosen} differ in length")
    kind: Kind | None
    if chosen.startswith("obsm/"):
        kind, features = "embedding", [f"{chosen[5:]}_{axis + 1}" for axis in range(width)]
    else:
        # A few columns are a marker panel or other measurements, not a transcriptome.
        kind = "counts" if width >= FEWEST_GENES else None
        features = list(genes("raw/var" if chosen == "raw/X" else "var"))
    notes = other_keys(chosen, [path for path in matrices if path not in maps])
    table = matrix_table(name, ANNDATA, matrix, feature_names=features, beside=obs, kind=kind)
    has_own_axes = chosen == STORED_COMPONENTS and reading.key is None
    return replace(table, details=(chosen,), notes=notes, has_own_axes=has_own_axes)


def is_anndata(data: Data) -> bool:
    if isinstance(data, str):
        return data.lower().endswith(".h5ad")
    return all(hasattr(type(data.value), part) for part in ("obsm", "var_names"))
