"""Sparse rows as they are. Each is compared with all others, through the columns that it uses."""

from functools import cached_property
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Doubles, Floats, Indices, Matrix, Offsets
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.neighbors.distances import as_squared
from tsne_cli.engine.neighbors.spaces import Coordinates, Space
from tsne_cli.matrices import is_sparse, squared_lengths
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool


class SparseRows(Space):
    def __init__(self, matrix: Any, unit: float, pool: Pool, metric: Metric = "euclidean") -> None:
        super().__init__(matrix, unit, pool)
        self.metric = metric

    def squared_distances(self, rows: Indices | slice) -> Array:
        return self.from_rows(self.matrix[rows])

    def from_rows(self, rows: Any) -> Array:
        """The squared distances from any sparse rows to all of these."""
        sums = np.empty((rows.shape[0], self.rows), np.float32)
        arrays: tuple[Any, ...] = *_parts(rows), *self._by_column, np.empty(self.rows), sums
        add_up_products(*arrays)
        return as_squared(sums, self.metric)

    def between(self, rows: Indices, others: Array) -> Array:
        offsets = self.matrix[others.ravel()] - self.matrix[rows.repeat(others.shape[1])]
        return as_squared(squared_lengths(offsets).reshape(others.shape), self.metric)

    def among(self, rows: Indices) -> Space:
        return SparseRows(self.matrix[rows], self.unit, self.pool, self.metric)

    @cached_property
    def _by_column(self) -> tuple[Offsets, Indices, Floats, Doubles]:
        return *_parts(self.matrix.tocsc()), squared_lengths(self.matrix.astype(np.float64))


def space_of(matrix: Any, unit: float, pool: Pool, metric: Metric = "euclidean") -> Space:
    return (SparseRows if is_sparse(matrix) else Coordinates)(matrix, unit, pool, metric)


def _parts(matrix: Any) -> tuple[Offsets, Indices, Floats]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@Kernel.on_demand
def add_up_products(
    offsets: Offsets,
    columns: Indices,
    values: Floats,
    column_offsets: Offsets,
    column_rows: Indices,
    column_values: Floats,
    lengths: Doubles,
    totals: Doubles,
    sums: Matrix,
) -> None:
    """‖a‖² − 2a·b + ‖b‖², in float64 so that a row is 0 from its copy."""
    for row in range(len(sums)):
        for other in range(len(totals)):
            totals[other] = lengths[other]
        own_length = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            value, column = np.float64(values[entry]), np.int64(columns[entry])
            own_length += value * value
            first, end = np.uint64(column_offsets[column]), np.uint64(column_offsets[column + 1])
            for place in range(first, end):
                totals[column_rows[place]] -= 2 * value * column_values[place]
        for other in range(len(totals)):
            sums[row, other] = max(totals[other] + own_length, 0.0)
