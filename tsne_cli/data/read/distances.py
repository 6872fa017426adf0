"""Tables of distances between the rows: a square, one triangle of it, or each row's nearest."""

import math
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table, as_floats, check_shape, matrix_table
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, dense
from tsne_cli.memory import SMALLER_HINT
from tsne_cli.mentions import option
from tsne_cli.settings import Metric

# Rounding in half precision, or under a square root, stays within this share of a usual distance.
ROUNDING = 0.01
SQUARE_SIDE = 200
# Fewer values than this make a triangle by chance too often.
FEWEST_CONDENSED = 500
FEWEST_NEIGHBORS = 3
AS_FEATURES = f"{option('metric', 'euclidean')} to embed its rows as features"


def find_distances(table: Table, metric: Metric | None) -> Table | None:
    """The table with its square block marked as one matrix, if that holds distances."""
    if len(table.columns) == 1 and (square := _from_condensed(table, metric)):
        return square
    numeric = [c for c in table.columns if c.is_numeric and c.origin in ("table", "matrix")]
    if table.rows < 3 or not -1 <= len(numeric) - table.rows <= 2:
        return None
    if len(numeric) <= table.rows and numeric[0].origin == "table":
        table = replace(table, columns=list(map(_blank_as_numbers, table.columns)))
        numeric = [c for c in table.columns if c.is_numeric and c.origin == "table"]
    for start in range(len(numeric) - table.rows, -1, -1):
        square_columns = numeric[start : start + table.rows]
        if _are_distances(table.name, table.gather(square_columns), metric):
            inside = set(square_columns)
            columns = [
                replace(column, origin="matrix" if column in inside else "metadata")
                if column.origin == "table"
                else column
                for column in table.columns
            ]
            return replace(table, columns=columns, has_distances=True)
    return None


def as_distances(table: Table, matrix: AnyMatrix) -> AnyMatrix:
    """The features, checked as distances. One that is missing is taken from across the diagonal."""
    is_checked = table.has_distances and matrix.shape[1] == table.rows
    if not isinstance(matrix, np.ndarray) and (is_checked or not _graph_fault(matrix)):
        if not _is_sparse_triangle(matrix):
            return matrix
        matrix = dense(matrix, "A square of distances", SMALLER_HINT)
    if isinstance(matrix, np.ndarray):
        matrix = _mirrored(matrix)
    if not is_checked and (fault := _fault(matrix)):
        raise TsneError(f"{table.name} is no distance matrix: {fault}", f"Add {AS_FEATURES}.")
    square = dense(matrix)
    if not np.isfinite(square.max()):
        square = np.where(np.isnan(square), square.T, square)
        np.fill_diagonal(square, 0)
        for row, column in np.argwhere(~np.isfinite(square))[:1]:
            raise TsneError(
                f"{table.name}: rows {row + 1} and {column + 1} have no finite distance",
                f"Fill it in, or add {AS_FEATURES}.",
            )
    return square


def _from_condensed(table: Table, metric: Metric | None) -> Table | None:
    """One triangle laid end to end, as SciPy's `pdist` gives it."""
    side = (1 + math.isqrt(1 + 8 * table.rows)) // 2
    values = table.columns[0].numbers
    if values is None or side * (side - 1) != 2 * table.rows or not values.min() >= 0:
        return None
    if metric is None:
        if table.rows < FEWEST_CONDENSED or table.has_header:
            return None
        raise TsneError(
            f"{table.name} has one value for each pair of {side:,} rows, as pdist gives",
            f"Add {option('metric', 'precomputed')} if they are distances, or {AS_FEATURES}.",
        )
    from scipy.spatial.distance import squareform

    check_shape(table.name, side, side)
    square = matrix_table(table.name, table.format, squareform(as_floats(values)))
    return replace(square, has_distances=True)


def _blank_as_numbers(column: Column) -> Column:
    """Without its diagonal, a triangle leaves one column empty."""
    if column.is_numeric or not all(map(Notation().is_missing_text, column.cells)):
        return column
    return replace(column, numbers=np.full(len(column.cells), np.nan))


def _are_distances(name: str, matrix: AnyMatrix, metric: Metric | None) -> bool:
    if not isinstance(matrix, np.ndarray):
        return _is_neighbor_graph(name, matrix, metric)
    if _empty_side(matrix) and not (np.abs(matrix.diagonal()) > 0).any():
        matrix = _mirrored(matrix)
    elif _empty_side(matrix) and np.isnan(matrix[0, -1] + matrix[-1, 0]) and metric is None:
        raise TsneError(
            f"{name} is one triangle of a square, but its diagonal is not zero",
            f"If these are distances, save the whole square. Otherwise add {AS_FEATURES}.",
        )
    # Repeated items are 0 apart, but a graph's adjacency matrix is mostly zeros.
    some = matrix[sample_rows(len(matrix), 500)]
    return bool(2 * (some > 0).sum() > some.size) and not _fault(matrix)


def _empty_side(matrix: Array) -> bool:
    """Whether all on one side of the diagonal is zero or missing."""
    return matrix.shape[0] == matrix.shape[1] and any(
        not any(np.nan_to_num(row[place + 1 :]).any() for place, row in enumerate(side))
        for side in (matrix, matrix.T)
    )


def _mirrored(matrix: Array) -> Array:
    if not _empty_side(matrix):
        return matrix
    # The empty side's zeros are no distances, but a gap on the other side is still one.
    upper, lower = np.triu(matrix, 1), np.tril(matrix, -1)
    half = upper if np.nan_to_num(upper).any() else lower
    return np.asarray(half + half.T + np.diag(np.nan_to_num(matrix.diagonal())))


def _fault(matrix: AnyMatrix) -> str | None:
    """What speaks against distances. Missing cells compare as false, so they speak for neither."""
    if not isinstance(matrix, np.ndarray):
        return _graph_fault(matrix)
    rows, columns = matrix.shape
    if rows != columns:
        return f"it has {rows:,} rows and {columns:,} numeric columns"
    tolerance = _tolerance(np.concatenate([matrix[0], matrix[-1]]))
    if (np.abs(matrix.diagonal()) > tolerance).any():
        return "its diagonal is not zero"
    if np.fmin.reduce(matrix, axis=None) < -tolerance:
        return "some values are negative"
    # In tiles, since reading a whole band across the diagonal misses the cache at every cell.
    for down, across in combinations_with_replacement(range(0, rows, SQUARE_SIDE), 2):
        tile = matrix[down : down + SQUARE_SIDE, across : across + SQUARE_SIDE]
        mirrored = matrix[across : across + SQUARE_SIDE, down : down + SQUARE_SIDE].T
        with np.errstate(invalid="ignore"):
            if (np.abs(tile - mirrored) > tolerance).any():
                return "it is not symmetric"
    return None


def _tolerance(values: Array) -> float:
    known = np.abs(values[np.isfinite(values)])
    return ROUNDING * float(np.quantile(known, 0.9)) if known.size else 0


def _graph_fault(graph: Any) -> str | None:
    rows, columns = graph.shape
    if rows != columns:
        return f"it has {rows:,} rows and {columns:,} columns"
    tolerance = _tolerance(graph.data[:10_000])
    if not np.isfinite(graph.data).all() or graph.data.min(initial=0) < -tolerance:
        return "some values are negative or missing"
    if (graph.diagonal() > tolerance).any():
        return "its diagonal is not zero"
    if np.median(np.diff(graph.indptr)) < FEWEST_NEIGHBORS and not _is_sparse_triangle(graph):
        return f"most rows have fewer than {FEWEST_NEIGHBORS} neighbours"
    return None if np.unique(graph.data[:10_000]).size > 2 else "its values are all alike"


def _is_sparse_triangle(graph: Any) -> bool:
    rows = graph.shape[0]
    return bool(
        graph.nnz >= 0.45 * rows * (rows - 1) and not graph.multiply(graph.T).count_nonzero()
    )


def _is_neighbor_graph(name: str, graph: Any, metric: Metric | None) -> bool:
    """Two rows that list each other agree on their distance, but not all list each other."""
    if _graph_fault(graph):
        return False
    if metric or _is_sparse_triangle(graph):
        return True
    mutual = graph.multiply(graph.T > 0)
    agree = abs(mutual - mutual.T).max() <= _tolerance(graph.data[:10_000])
    if not agree or 10 * mutual.count_nonzero() < graph.nnz:
        return False
    is_full = graph.nnz >= 0.9 * graph.shape[0] * (graph.shape[0] - 1)
    if mutual.count_nonzero() == graph.count_nonzero() and not is_full:
        raise TsneError(
            f"{name} is a symmetric graph, whose values may be distances or strengths",
            f"Add {option('metric', 'precomputed')} if they are distances, or {AS_FEATURES}.",
        )
    return True
