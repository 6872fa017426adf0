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
    rows_by_code,
    sample_rows,
    slices,
)
from tsne_cli.threads import Pool

# Large enough for a quick matrix product, and small enough for its rows to share their neighbours.
CELL_ROWS = 100
LARGEST_CELL = 256
MOST_PARTS = 1024
# Cells only have to be compact, so a few steps on a sample do.
LLOYD_STEPS = 3
ROWS_PER_CENTRE = 64
BLOCK_ROWS = 2048
# Repeated rows cannot be parted by distance, and leave one part with nearly all.
UNSPLIT_SHARE = 0.95


class Cells(NamedTuple):
    """Cell c holds the rows `order[edges[c] : edges[c + 1]]`."""

    order: Indices
    edges: Offsets


def split_into_cells(matrix: Matrix, pool: Pool, rows: Indices | None = None) -> Cells:
    """These rows, or all."""
    rows = np.arange(len(matrix), dtype=np.uint32) if rows is None else rows
    regions = _split(matrix, rows, math.isqrt(len(rows) // CELL_ROWS) + 1, pool)
    return split_regions(matrix, regions, pool)


def split_regions(matrix: Matrix, regions: list[Indices], pool: Pool) -> Cells:
    def cells_of(rows: Indices) -> list[Indices]:
        if len(rows) <= LARGEST_CELL:
            return [rows]
        parts = _split(matrix, rows, min(round(len(rows) / CELL_ROWS), MOST_PARTS), pool)
        if max(map(len, parts)) > UNSPLIT_SHARE * len(rows):
            grouped = np.concatenate(parts)
            return [grouped[piece] for piece in slices(len(rows), CELL_ROWS)]
        return list(chain.from_iterable(map(cells_of, parts)))

    cells = list(chain.from_iterable(pool.map(cells_of, regions)))
    return Cells(np.concatenate(cells), offsets_of([len(cell) for cell in cells]))


def grouped_by(rows: Indices, groups: Array) -> list[Indices]:
    return [rows[own] for own in rows_by_code(groups) if len(own)]


def _split(matrix: Matrix, rows: Indices, parts: int, pool: Pool) -> list[Indices]:
    """These rows in at most `parts` groups, by k-means fitted on a sample of them."""
    sample = matrix[rows[sample_rows(len(rows), parts * ROWS_PER_CENTRE)]]
    origin = quantile(sample[sample_rows(len(sample), parts)])
    sample -= origin
    centres = fit_centres(sample, parts, pool)
    centres = centres[_tour(centres)]

    def assign(block: slice) -> Array:
        return nearest_centre(matrix.take(rows[block], axis=0) - origin, centres).astype(np.uint16)

    return grouped_by(rows, np.concatenate(pool.map(assign, slices(len(rows), BLOCK_ROWS))))


def fit_centres(sample: Matrix, count: int, pool: Pool) -> Matrix:
    """Lloyd's steps, from evenly spread rows. The sample should lie around the origin."""
    centres = sample[sample_rows(len(sample), count)]

    def add_up(block: slice) -> tuple[Matrix, Array]:
        nearest = nearest_centre(sample[block], centres)
        members = np.eye(len(centres), dtype=np.float32)[nearest].T
        return members @ sample[block], np.bincount(nearest, minlength=len(centres))[:, None]

    for _ in range(LLOYD_STEPS):
        sums, counts = map(
            np.add.reduce, zip(*pool.map(add_up, slices(len(sample), BLOCK_ROWS)), strict=True)
        )
        centres = np.where(counts > 0, sums / np.maximum(counts, 1), centres).astype(np.float32)
    return centres


def _tour(centres: Matrix) -> list[int]:
    """From an outer centre always to the nearest new one, so that neighbours are near in memory."""
    distances = np.vecdot(centres, centres) - 2 * centres @ centres.T
    tour = [int(distances[0].argmax())]
    while len(tour) < len(centres):
        distances[:, tour[-1]] = np.inf
        tour.append(int(distances[tour[-1]].argmin()))
    return tour


def nearest_centre(points: Matrix, centres: Matrix) -> Array:
    closeness = points @ centres.T
    closeness -= np.vecdot(centres, centres) / 2
    return np.asarray(closeness.argmax(axis=1))
