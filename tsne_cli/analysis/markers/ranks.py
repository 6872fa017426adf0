"""The AUC of every column for every group, from one sort of each column.

The AUC is Mann and Whitney's U over n₁n₂: the chance that a row of the group has a higher value
than another row, with a tie as half. A sparse column's zeros are one tie, and are never sorted.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import (
    Array,
    DoubleMatrix,
    Floats,
    Indices,
    Matrix,
    Offsets,
    offsets_of,
    slices,
)
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.matrices import AnyMatrix
from tsne_cli.threads import Pool

# A sparse matrix is sorted in this many bands of columns, so that it is never copied whole.
BANDS, SMALLEST_BAND = 32, 2**20
# The lines of a column's results.
AGAINST_REST, AGAINST_RIVAL, PRESENT = range(3)
SIGN = 0x80000000


class Ranked(NamedTuple):
    """Each has a row for each group, and a column for each column."""

    auc: Array
    """Against all other rows."""
    rival_auc: Array
    present: Array
    """How many of its values are not 0."""


def rank_columns(
    matrix: AnyMatrix, groups: Indices, rivals: Indices, pool: Pool, factors: Array | None = None
) -> Ranked:
    """`rivals` names another group for each. `factors` multiply the rows, in float32."""
    count, width = len(rivals), matrix.shape[1]
    sizes, results = np.bincount(groups, minlength=count), np.zeros((width, 3 * count))

    def rank(keys: Offsets, starts: Offsets, first: int) -> None:
        for start, stop in pairwise(starts.tolist()):
            keys[start:stop].sort()
        add_up_ranks(
            keys,
            starts,
            sizes,
            rivals,
            np.empty(count, np.int64),
            results[first : first + len(starts) - 1],
        )

    if isinstance(matrix, np.ndarray):
        bands = slices(width, max(min(2**18 // len(groups), -(-width // BANDS)), 1))
        pool.map(lambda b: rank(*_dense_keys(matrix[:, b], groups, factors), b.start), bands)
    else:
        _rank_sparse(matrix, groups, factors, rank, pool)
    wins, rival_wins, present = results.reshape(width, 3, count).transpose(1, 2, 0)
    sizes = sizes[:, None]
    wins = wins - sizes * sizes / 2  # Those over the group's own rows.
    return Ranked(
        _share(wins, sizes * (len(groups) - sizes)),
        _share(rival_wins, sizes * sizes[rivals]),
        present,
    )


def _share(wins: Array, pairs: Array) -> Array:
    return np.asarray(np.where(pairs > 0, wins / np.maximum(pairs, 1), 0.5))


def _dense_keys(columns: Array, groups: Indices, factors: Array | None) -> tuple[Offsets, Offsets]:
    if factors is not None:
        columns = columns.astype(np.float32) * factors[:, None]
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(columns.T, np.float32)
    if columns.dtype != np.float32:
        for own, precise in zip(values, columns.T, strict=True):
            if (own != precise).any():
                own[:] = _in_float32(precise)
    keys = np.empty(values.size, np.int64)
    key_columns(values, groups, keys)
    return keys, np.arange(len(values) + 1) * len(groups)


def _in_float32(values: Array) -> Array:
    """Numbers in the same order, with the same ties and zeros. Rounding would make more ties."""
    places = np.unique(np.append(values, 0), return_inverse=True)[1]
    steps = places[:-1] - places[-1]
    return np.asarray(np.sign(steps) * (np.abs(steps) + 2**23).astype(np.uint32).view(np.float32))


def _rank_sparse(
    matrix: Any, groups: Indices, factors: Array | None, rank: Any, pool: Pool
) -> None:
    if not matrix.has_sorted_indices:
        matrix = matrix.sorted_indices()
    values, width = matrix.data.astype(np.float32, copy=False), matrix.shape[1]
    if factors is None and values is not matrix.data and (values != matrix.data).any():
        values = _in_float32(matrix.data).astype(np.float32)
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    rows = matrix.indptr.astype(np.int64), columns, values, groups
    scales = np.ones(len(groups), np.float32) if factors is None else factors
    counts = pool.map(
        lambda b: np.bincount(columns[b], minlength=width),
        slices(len(columns), max(2**20, 8 * width)),
    )
    starts = offsets_of(sum(counts, np.zeros(width, np.int64)))
    marks = np.arange(0, starts[-1], max(starts[-1] // BANDS, SMALLEST_BAND))

    def rank_band(band: tuple[int, int]) -> None:
        own = starts[band[0] : band[1] + 1] - starts[band[0]]
        keys = np.empty(own[-1], np.int64)
        key_entries(*rows, scales, band[0], own[:-1].copy(), keys)
        rank(keys, own, band[0])

    pool.map(rank_band, pairwise(np.unique([0, *starts.searchsorted(marks), width]).tolist()))


@helper
def _key(value: Any, group: Any) -> Any:
    """A whole number that orders as the value does, with the group in its low half."""
    bits = np.int64(np.float32(value).view(np.uint32))
    return (SIGN - bits if bits >= SIGN else bits) << 32 | group


@Kernel.on_demand
def key_columns(values: Matrix, groups: Indices, keys: Offsets) -> None:
    for column in range(len(values)):
        for row in range(len(groups)):
            keys[np.uint64(column * len(groups) + row)] = _key(values[column, row], groups[row])


@Kernel.on_demand
def key_entries(
    offsets: Offsets,
    columns: Indices,
    values: Floats,
    groups: Indices,
    factors: Floats,
    first_column: int,
    cursors: Offsets,
    keys: Offsets,
) -> None:
    """Those of a band of columns, from CSR."""
    for row in range(len(groups)):
        entry, end = offsets[row], offsets[row + 1]
        left = end - entry
        while left:
            half = left // 2
            is_before = columns[entry + half] < first_column
            entry, left = (entry + half + 1, left - half - 1) if is_before else (entry, half)
        while entry < end and columns[entry] - first_column < len(cursors):
            column = np.uint64(columns[entry] - first_column)
            keys[np.uint64(cursors[column])] = _key(values[entry] * factors[row], groups[row])
            cursors[column], entry = cursors[column] + 1, entry + 1


@Kernel.on_demand
def add_up_ranks(
    keys: Offsets,
    starts: Offsets,
    sizes: Offsets,
    rivals: Indices,
    below: Offsets,
    results: DoubleMatrix,
) -> None:
    """A row wins over those below it, and half wins over those that it ties with."""
    count, rows = len(sizes), 0
    for size in sizes:
        rows += size
    for column in range(len(results)):
        own, first, stop, filled = results[column], starts[column], starts[column + 1], 0
        for group in range(count):
            below[group] = 0
        for key in keys[first:stop]:
            bits, group = key >> 32, key & 0xFFFFFFFF
            own[PRESENT * count + group] += bits != 0

            filled += bits != 0
        passed, has_passed_zero = 0, False
        while first < stop or not has_passed_zero:
            if not has_passed_zero and (first == stop or keys[first] >= 0):
                for group in range(count):
                    rival = rivals[group]
                    zeros, theirs = (
                        sizes[group] - own[PRESENT * count + group],
                        sizes[rival] - own[PRESENT * count + rival],
                    )
                    own[AGAINST_REST * count + group] += zeros * (passed + (rows - filled) / 2)
                    own[AGAINST_RIVAL * count + group] += zeros * (below[rival] + theirs / 2)
                for group in range(count):
                    below[group] += sizes[group] - np.int64(own[PRESENT * count + group])
                passed, has_passed_zero = passed + rows - filled, True
                while first < stop and keys[first] >> 32 == 0:
                    first += 1
                continue
            last = first + 1
            while last < stop and keys[last] >> 32 == keys[first] >> 32:
                last += 1
            for key in keys[first:last]:
                own[AGAINST_RIVAL * count + (key & 0xFFFFFFFF)] += (
                    below[rivals[key & 0xFFFFFFFF]] / 2
                )
            for key in keys[first:last]:
                below[key & 0xFFFFFFFF] += 1
            for key in keys[first:last]:
                own[AGAINST_RIVAL * count + (key & 0xFFFFFFFF)] += (
                    below[rivals[key & 0xFFFFFFFF]] / 2
                )
                own[AGAINST_REST * count + (key & 0xFFFFFFFF)] += passed + (last - first) / 2
            passed, first = passed + last - first, last
