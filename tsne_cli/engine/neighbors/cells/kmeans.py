"""Splitting the rows into small cells of rows that lie together, by k-means within k-means."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import (
    Array,
    Indices,
    Matrix,
    Offsets,
    offsets_of,
    quantile,
    sample_rows,
    slices,
)
from tsne_cli.engine.native.threads import Pool

# Large enough for a quick matrix product, and small enough for its rows to share their neighbours.
CELL_ROWS = 100
LARGEST_CELL = 256
MOST_PARTS = 128
# Cells only have to be compact, so a few steps on a sample do.
LLOYD_STEPS = 3
ROWS_PER_CENTRE = 64
# Repeated rows cannot be parted by distance, and leave one part with nearly all.
UNSPLIT_SHARE = 0.95


class Cells(NamedTuple):
    """Cell c holds the rows `order[edges[c] : edges[c + 1]]`."""

    order: Indices
    edges: Offsets


def split_into_cells(matrix: Matrix, pool: Pool, regions: list[Indices] | None = None) -> Cells:
    """`regions` are groups of the rows to start from."""

    def cells_of(rows: Indices) -> list[Indices]:
        if len(rows) <= LARGEST_CELL:
            return [rows]
        parts = _split(matrix, rows, min(round(len(rows) / CELL_ROWS), MOST_PARTS), pool)
        if max(map(len, parts)) > UNSPLIT_SHARE * len(rows):
            grouped = np.concatenate(parts)
            return [grouped[piece] for piece in slices(len(rows), CELL_ROWS)]
        return list(chain.from_iterable(map(cells_of, parts)))

    if regions is None:
        everything = np.arange(len(matrix), dtype=np.uint32)
        regions = _split(matrix, everything, math.isqrt(len(matrix) // CELL_ROWS) + 1, pool)
    cells = list(chain.from_iterable(pool.map(cells_of, regions)))
    return Cells(np.concatenate(cells), offsets_of([len(cell) for cell in cells]))


def grouped_by(rows: Indices, groups: Array) -> list[Indices]:
    grouped = rows[np.argsort(groups, kind="stable")]
    return [part for part in np.split(grouped, np.bincount(groups).cumsum()) if len(part)]


def _split(matrix: Matrix, rows: Indices, parts: int, pool: Pool) -> list[Indices]:
    """These rows in at most `parts` groups, by k-means fitted on a sample of them."""
    sample = matrix[rows[sample_rows(len(rows), parts * ROWS_PER_CENTRE)]]
    centres = sample[sample_rows(len(sample), parts)]
    origin = quantile(centres)
    sample -= origin
    centres -= origin
    for _ in range(LLOYD_STEPS):
        members = np.eye(len(centres), dtype=np.float32)[_nearest_centre(sample, centres)].T
        counts = members.sum(axis=1, keepdims=True)
        centres = np.where(counts > 0, members @ sample / np.maximum(counts, 1), centres)

    def assign(block: slice) -> Array:
        return _nearest_centre(matrix[rows[block]] - origin, centres).astype(np.uint16)

    return grouped_by(rows, np.concatenate(pool.map(assign, slices(len(rows), 4096))))


def _nearest_centre(points: Matrix, centres: Matrix) -> Array:
    closeness = points @ centres.T
    closeness -= np.vecdot(centres, centres) / 2
    return np.asarray(closeness.argmax(axis=1))
