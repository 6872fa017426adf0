"""P = (p(j|i) + p(i|j)) / 2n, as the later stages take it."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Indices, Offsets, offsets_of
from tsne_cli.engine.affinities.entries import column_bits, column_of, pack, weight_of
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.tiles import CsrBlock, Tiles, tile
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.neighbors.top_k import draw
from tsne_cli.threads import Pool

# A range of columns is freed as a whole, so with fewer the transpose would all be held to the end.
FEWEST_RANGES = 4


class SparseP(NamedTuple):
    """2n times P, in parts."""

    fine: list[Tiles]
    coarse: list[Tiles]
    """Thinned further, for the steps that only lay out the large shapes."""


class Affinities(NamedTuple):
    """Point i of a map stands for row `order[i]` of the data."""

    order: Indices
    weights: Array | SparseP
    """A full matrix for the exact method, and thinned rows for the fast one."""
    unthinned: Array | AffinitySample
    """What KL is measured against."""
    warnings: list[str]


def symmetrize(parts: list[CsrBlock], coarse_floor: float | None, pool: Pool) -> SparseP:
    """Empties the list of parts, so that each is freed once it is used."""
    bits = column_bits(parts[-1].rows.stop)
    unmerged = dict(enumerate(zip(parts, _transposed(parts, bits, pool), strict=True)))
    parts.clear()

    def add_up(position: int) -> tuple[Tiles, Tiles]:
        own, returned = unmerged.pop(position)
        room = np.empty(len(own.entries) + len(returned.entries), np.uint32)
        joint = CsrBlock(own.first_row, np.zeros_like(own.offsets), room)
        merge_rows(*own[1:], *returned[1:], bits, *joint[1:])
        fine = tile(joint)
        if coarse_floor is None:
            return fine, fine
        thin_pairs(*joint, bits, coarse_floor)
        return fine, tile(joint)

    return SparseP(*map(list, zip(*pool.map(add_up, range(len(unmerged))), strict=True)))


def _transposed(parts: list[CsrBlock], bits: int, pool: Pool) -> list[CsrBlock]:
    """In the same parts. Each thread reads all entries, and places those of its own columns."""
    ranges = np.array_split(
        np.arange(len(parts)), min(max(pool.threads, FEWEST_RANGES), len(parts))
    )

    def of_range(positions: Array) -> list[CsrBlock]:
        first, end = parts[positions[0]].first_row, parts[positions[-1]].rows.stop
        counts = np.zeros(end - first, np.uint32)
        for part in parts:
            count_columns(part.entries, bits, first, counts)
        offsets = offsets_of(counts)
        entries, cursors = np.empty(offsets[-1], np.uint32), offsets[:-1].copy()
        for part in parts:
            transpose(*part, bits, first, cursors, entries)
        spans = [parts[position].rows for position in positions]
        pieces = [
            (span.start, offsets[span.start - first : span.stop - first + 1]) for span in spans
        ]
        return [CsrBlock(row, at - at[0], entries[at[0] : at[-1]]) for row, at in pieces]

    return [part for some in pool.map(of_range, ranges) for part in some]


@Kernel
def count_columns(entries: Indices, bits: int, first_column: int, counts: Indices) -> None:
    for entry in entries:
        column = np.uint64(column_of(entry, bits) - first_column)
        if column < np.uint64(len(counts)):
            counts[column] += 1


@Kernel
def transpose(
    first_row: int,
    offsets: Offsets,
    entries: Indices,
    bits: int,
    first_column: int,
    cursors: Offsets,
    transposed: Indices,
) -> None:
    for row in range(len(offsets) - 1):
        for place in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            entry = entries[place]
            column = np.uint64(column_of(entry, bits) - first_column)
            if column < np.uint64(len(cursors)):
                transposed[np.uint64(cursors[column])] = (
                    entry - column_of(entry, bits) + first_row + row
                )
                cursors[column] += 1


@Kernel
def merge_rows(
    a_offsets: Offsets,
    a_entries: Indices,
    b_offsets: Offsets,
    b_entries: Indices,
    bits: int,
    offsets: Offsets,
    entries: Indices,
) -> None:
    """Add two CSR matrices. Which comes next is unpredictable, so nothing branches on it."""
    size = np.uint64(0)
    for row in range(len(offsets) - 1):
        a, a_end = np.uint64(a_offsets[row]), np.uint64(a_offsets[row + 1])
        b, b_end = np.uint64(b_offsets[row]), np.uint64(b_offsets[row + 1])
        while a < a_end and b < b_end:
            one, other = a_entries[a], b_entries[b]
            a_column, b_column = column_of(one, bits), column_of(other, bits)
            take_a, take_b = a_column <= b_column, b_column <= a_column
            # The heavier first, so that both rows of a pair round its weight alike.
            both = pack(
                a_column, weight_of(max(one, other), bits) + weight_of(min(one, other), bits), bits
            )
            entries[size] = both if take_a & take_b else one if take_a else other
            a, b, size = a + np.uint64(take_a), b + np.uint64(take_b), size + np.uint64(1)
        for place in range(a, a_end):
            entries[size], size = a_entries[place], size + np.uint64(1)
        for place in range(b, b_end):
            entries[size], size = b_entries[place], size + np.uint64(1)
        offsets[row + 1] = size


@Kernel
def thin_pairs(first_row: int, offsets: Offsets, entries: Indices, bits: int, floor: float) -> None:
    """In place. A pair under the floor is dropped or raised to it, alike in both of its rows."""
    kept, start, lightest = np.uint64(0), np.uint64(0), pack(0, floor, bits)
    for row in range(len(offsets) - 1):
        heaviest, own = np.uint32(0), np.uint32(first_row + row)
        for place in range(start, np.uint64(offsets[row + 1])):
            entry, column = entries[place], column_of(entries[place], bits)
            entries[kept], heaviest = max(entry, lightest | column), max(heaviest, entry)
            chance = np.float32(draw(min(own, column), max(own, column), 2**16)) * (
                floor / np.float32(2**16)
            )
            kept += np.uint64(chance < weight_of(entry, bits))
        if kept == np.uint64(offsets[row]):  # With no pull at all, it would be pushed off the map.
            entries[kept], kept = (
                max(heaviest, lightest | column_of(heaviest, bits)),
                kept + np.uint64(1),
            )
        start, offsets[row + 1] = np.uint64(offsets[row + 1]), kept
