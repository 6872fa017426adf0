"""Tables that are not simply rows by features: vectors in cells, genes by cells, distances."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.read.source import choose_key, other_keys
from tsne_cli.data.table import Column, Table, matrix_table, text_array
from tsne_cli.data.vocabulary import BARCODE, is_id_name
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, dense
from tsne_cli.mentions import option

SYMMETRY_TOLERANCE = 1e-4
SQUARE_SIDE = 200
MOST_SHORT_ENTRIES = 4
# More rows than this are genes or pixels, not variables with roles of their own.
MOST_NAMED_VARIABLES = 200


def unpack_vectors(table: Table, typed: list[Any]) -> Table:
    """Make the features of a column of lists; the other columns then stand beside them."""
    lists = {c.name: c.vectors for c in table.columns if c.vectors is not None}
    if not lists:
        return table
    longest = max(lists, key=lambda name: lists[name].shape[1])
    asked = [name for name in typed if name in lists]
    chosen = choose_key(table.name, next(iter(asked), None), list(lists), longest)
    vectors = lists[chosen]
    others = [column for column in table.columns if column.name != chosen]
    # A pair such as (latitude, longitude) is no reason to set the measurements aside.
    is_short = vectors.shape[1] <= min(MOST_SHORT_ENTRIES, sum(c.is_numeric for c in others))
    if is_short and not asked:
        return replace(table, columns=[_as_text(column) for column in table.columns])
    beside = [replace(_as_text(column), origin="metadata") for column in table.detach(others)]
    unpacked = matrix_table(
        table.name,
        table.format,
        vectors,
        details=(*table.details, f"lists in {chosen}"),
        feature_names=[f"{chosen}_{entry + 1}" for entry in range(vectors.shape[1])],
    )
    position = [column.name for column in table.columns].index(chosen)
    features = [replace(column, aliases=(chosen,)) for column in unpacked.columns]
    return replace(
        unpacked,
        columns=beside[:position] + features + beside[position:],
        notes=table.notes + other_keys(chosen, list(lists)),
        line_of=table.line_of,
        index=table.index,
    )


def _as_text(column: Column) -> Column:
    if column.vectors is None or column.text is not None:
        return replace(column, vectors=None)
    return replace(column, vectors=None, text=text_array(list(map(str, column.vectors.tolist()))))


def orient(table: Table, transpose: bool | None) -> Table:
    """Swap rows and columns when asked to, or when the header holds cell barcodes."""
    measured = [c for c in table.columns if c.is_numeric and c.origin in ("table", "matrix")]
    sample = [column.name for column in measured[-20:]]
    barcodes = 2 * sum(bool(BARCODE.search(name)) for name in sample) > len(sample)
    if transpose and not barcodes and table.turn and table.rows <= MOST_NAMED_VARIABLES:
        return table.turn()
    if not (barcodes if transpose is None else transpose) or not measured:
        return table
    first = table.columns[0]
    is_index = first.origin == "table" and len(measured) > 1 and measured[-1].named
    if is_index and first is measured[0] and (not first.named or is_id_name(first.name)):
        measured = measured[1:]
    if barcodes:
        measured = [column for column in measured if BARCODE.search(column.name)]
    table.check_readable(measured)
    taken = set(measured)
    row_names = table.detach([column for column in table.columns if column not in taken][:1])
    header = text_array([column.name for column in measured])
    matrix = table.gather(measured).T
    turned = matrix_table(
        table.name,
        table.format,
        matrix if isinstance(matrix, np.ndarray) else matrix.tocsr(),
        feature_names=row_names[0].as_text().tolist() if row_names else None,
        beside=[Column("barcode" if barcodes else "name", "names", text=header)]
        * measured[0].named,
        details=(*table.details, "transposed"),
        kind="counts" if barcodes else table.kind,
    )
    undo = option("transpose", False)
    note = f"the header holds cell barcodes, so rows and columns were swapped ({undo})"
    return replace(turned, notes=table.notes + [note] * (transpose is None))


def find_distances(table: Table) -> Table | None:
    """The table with its square block marked as one matrix, if that holds distances."""
    numeric = [c for c in table.columns if c.is_numeric and c.origin in ("table", "matrix")]
    spare = len(numeric) - table.rows
    if not 0 <= spare <= 2 or table.rows < 3:
        return None
    for start in range(spare, -1, -1):
        square = numeric[start : start + table.rows]
        matrix = table.gather(square)
        if isinstance(matrix, np.ndarray) and _looks_like_distances(matrix):
            inside = set(square)
            columns = [
                replace(column, origin="matrix" if column in inside else "metadata")
                if column.origin == "table"
                else column
                for column in table.columns
            ]
            return replace(table, columns=columns, has_distances=True)
    return None


def as_distances(table: Table, matrix: AnyMatrix) -> Array:
    """The features, checked as distances. One that is missing is taken from across the diagonal."""
    name, fault = table.name, None
    if not (table.has_distances and matrix.shape[1] == table.rows):
        fault = _fault(matrix) if isinstance(matrix, np.ndarray) else "it is sparse"
    if fault:
        raise TsneError(
            f"{name} is no distance matrix: {fault}",
            f"Add {option('metric', 'euclidean')} to embed its rows as features.",
        )
    square = dense(matrix)
    if not np.isfinite(square.max()):
        square = np.where(np.isnan(square), square.T, square)
        np.fill_diagonal(square, 0)
        for row, column in np.argwhere(~np.isfinite(square))[:1]:
            raise TsneError(
                f"{name}: rows {row + 1} and {column + 1} have no finite distance",
                f"Fill it in, or add {option('metric', 'euclidean')} to embed the rows as "
                "features.",
            )
    return square


def _looks_like_distances(matrix: Array) -> bool:
    """Repeated items are 0 apart, but a graph's adjacency matrix is mostly zeros."""
    has_diagonal = not np.isnan(matrix.diagonal()).all()
    some = matrix[sample_rows(len(matrix), 500)]
    return has_diagonal and bool(2 * np.count_nonzero(some) > some.size) and not _fault(matrix)


def _fault(matrix: Array) -> str | None:
    """What speaks against distances. Missing cells compare as false, so they speak for neither."""
    rows, columns = matrix.shape
    if rows != columns:
        return f"it has {rows:,} rows and {columns:,} numeric columns"
    edges = np.abs(np.concatenate([matrix[0], matrix[-1]]))
    tolerance = SYMMETRY_TOLERANCE * edges[np.isfinite(edges)].max(initial=0)
    if (np.abs(matrix.diagonal()) > tolerance).any():
        return "its diagonal is not zero"
    if np.fmin.reduce(matrix, axis=None) < -tolerance * SYMMETRY_TOLERANCE:
        return "some values are negative"
    # In tiles, since reading a whole band across the diagonal misses the cache at every cell.
    for down, across in combinations_with_replacement(range(0, rows, SQUARE_SIDE), 2):
        tile = matrix[down : down + SQUARE_SIDE, across : across + SQUARE_SIDE]
        mirrored = matrix[across : across + SQUARE_SIDE, down : down + SQUARE_SIDE].T
        with np.errstate(invalid="ignore"):
            if (np.abs(tile - mirrored) > tolerance).any():
                return "it is not symmetric"
    return None
