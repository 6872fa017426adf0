"""The sparse P of the fast method: calibrated, thinned and made symmetric, a part at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Floats, IndexMatrix, Indices, Matrix, Offsets, offsets_of
from tsne_cli.engine.affinities.calibration import calibrate, mixture
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.symmetric import Affinities
from tsne_cli.engine.affinities.tiles import Tiles, tile
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import Search
from tsne_cli.engine.plan import Plan
from tsne_cli.mentions import option

# A p(j|i) under this / perplexity is kept by chance, at that weight, so the expected force holds.
# At this value under half of the entries stay.
THINNING = 0.42
# Fewer rows are thinned less: it saves little there, and its noise has less room to even out.
FULLY_THINNED_ROWS = 8_000
# Below this, the missing neighbours can show in the map.
POOR_RECALL = 0.9
CALIBRATED_VALUES = 100_000
SMALLEST_PART = 2_000
MOST_CSR_BLOCKS = 256
# Chances are summed in fixed point, where no rounding can keep an entry twice.
CERTAIN = 2**16


class CsrBlock(NamedTuple):
    """Consecutive rows of a sparse matrix in CSR form, each with its columns ascending."""

    first_row: int
    offsets: Offsets
    columns: Indices
    weights: Floats

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.offsets) - 1)


class Conditional(NamedTuple):
    """The thinned p(j|i) of every row."""

    parts: list[CsrBlock]
    sample: AffinitySample
    recall: float


def calibrate_neighbors(
    search: Search, plan: Plan, pool: Pool, advance: Callable[[int], None]
) -> Conditional:
    """A block's neighbours are thinned as soon as they are found, so all are never held at once."""
    rows, sample = plan.rows, AffinitySample(plan, search.order)
    typical = np.prod(plan.perplexities) ** (1 / len(plan.perplexities))
    floor = float(THINNING * min(rows / FULLY_THINNED_ROWS, 1) / typical)
    phases = np.random.default_rng(plan.seed).integers(CERTAIN, size=rows)

    def thinned(blocks: list[slice]) -> tuple[Array, Indices, Floats]:
        span = slice(blocks[0].start, blocks[-1].stop)
        indices, distances = Neighbors.stack(map(search.neighbors, blocks))
        distances = np.asfortranarray(distances)  # NumPy reduces short rows faster side by side.
        scales = [calibrate(distances, perplexity) for perplexity in plan.perplexities]
        p = np.ascontiguousarray(mixture(scales))
        sample.record(span, Neighbors(indices, distances), scales, p)
        lengths = np.empty(len(p), np.uint32)
        columns, weights = np.empty(p.size, np.uint32), np.empty(p.size, np.float32)
        kept = thin(indices, p, phases[span], floor, lengths, columns, weights)
        advance(len(p))
        return lengths, columns[:kept], weights[:kept]

    def part(blocks: list[slice]) -> CsrBlock:
        batches = _grouped(blocks, CALIBRATED_VALUES // plan.neighbors)
        lengths, columns, weights = map(np.hstack, zip(*pool.map(thinned, batches), strict=True))
        return CsrBlock(blocks[0].start, offsets_of(lengths), columns, weights)

    parts = pool.map(part, _grouped(search.blocks, max(SMALLEST_PART, rows / MOST_CSR_BLOCKS)))
    return Conditional(parts, sample, search.recall)


def symmetrize(conditional: Conditional, pool: Pool) -> Affinities:
    """Empties the list of parts, so that each is freed once it is used."""
    parts, sample, recall = conditional
    rows = len(sample.order)
    counts = np.zeros(rows, np.uint32)
    for part in parts:
        count_columns(part.columns, counts)
    offsets = offsets_of(counts)
    sources, weights = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32)
    cursors = offsets.copy()
    for part in parts:
        transpose(*part, cursors, sources, weights)

    def add_transposed(position: int) -> Tiles:
        part = unmerged.pop(position)
        incoming = offsets[part.rows.start : part.rows.stop + 1]
        most = len(part.columns) + incoming[-1] - incoming[0]
        joint = np.zeros_like(incoming), np.empty(most, np.uint32), np.empty(most, np.float32)
        merge_rows(*part[1:], incoming, sources, weights, 1 / (2 * rows), *joint)
        return tile(part.first_row, *joint)

    unmerged = dict(enumerate(parts))
    parts.clear()
    tiles = pool.map(add_transposed, range(len(unmerged)))
    warning = (
        f"the search found about {recall:.0%} of each row's nearest neighbours; "
        f"fewer columns, with {option('pca')}, would let it find more"
    )
    return Affinities(sample.order, tiles, sample, [warning] * (recall < POOR_RECALL))


def _grouped(blocks: list[slice], rows: float) -> list[list[slice]]:
    """Consecutive blocks in an even number of groups of about this many rows."""
    first, total = blocks[0].start, blocks[-1].stop - blocks[0].start
    count = 2 * max(round(total / max(rows, 1) / 2), 1)
    groups: dict[int, list[slice]] = {}
    for block in blocks:
        groups.setdefault((block.start - first) * count // total, []).append(block)
    return list(groups.values())


@Kernel
def thin(
    indices: IndexMatrix,
    affinities: Matrix,
    phases: Offsets,
    floor: float,
    lengths: Indices,
    columns: Indices,
    weights: Floats,
) -> int:
    """Keep an entry each time a row's running sum of chances passes a whole number."""
    kept = 0
    for row in range(len(indices)):
        row_start, chances = kept, np.uint64(phases[row])
        for slot in range(indices.shape[1]):
            columns[kept], weights[kept] = indices[row, slot], max(affinities[row, slot], floor)
            chances += np.uint32(min(affinities[row, slot] * (CERTAIN / floor), CERTAIN))
            kept = row_start + int(np.int64(chances // np.uint64(CERTAIN)))
        lengths[row] = kept - row_start
    return kept


@Kernel
def count_columns(columns: Indices, counts: Indices) -> None:
    for column in columns:
        counts[column] += 1


@Kernel
def transpose(
    first_row: int,
    offsets: Offsets,
    columns: Indices,
    weights: Floats,
    cursors: Offsets,
    transposed_columns: Indices,
    transposed_weights: Floats,
) -> None:
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            place = cursors[columns[entry]]
            cursors[columns[entry]] = place + 1
            transposed_columns[place], transposed_weights[place] = first_row + row, weights[entry]


@Kernel
def merge_rows(
    a_offsets: Offsets,
    a_columns: Indices,
    a_weights: Floats,
    b_offsets: Offsets,
    b_columns: Indices,
    b_weights: Floats,
    scale: float,
    offsets: Offsets,
    columns: Indices,
    weights: Floats,
) -> None:
    """Add two CSR matrices. Which comes next is unpredictable, so nothing branches on it."""
    size = np.uint64(0)
    for row in range(len(offsets) - 1):
        a, a_end = np.uint64(a_offsets[row]), np.uint64(a_offsets[row + 1])
        b, b_end = np.uint64(b_offsets[row]), np.uint64(b_offsets[row + 1])
        while a < a_end or b < b_end:
            a_column = a_columns[a] if a < a_end else np.uint32(0xFFFFFFFF)
            b_column = b_columns[b] if b < b_end else np.uint32(0xFFFFFFFF)
            a_weight = a_weights[a] if a < a_end else np.float32(0)
            b_weight = b_weights[b] if b < b_end else np.float32(0)
            take_a, take_b = a_column <= b_column, b_column <= a_column
            columns[size] = min(a_column, b_column)
            weights[size] = scale * (a_weight * np.float32(take_a) + b_weight * np.float32(take_b))
            a, b, size = a + np.uint64(take_a), b + np.uint64(take_b), size + np.uint64(1)
        offsets[row + 1] = size
