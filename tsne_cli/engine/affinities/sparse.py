"""The sparse P of the fast method: calibrated and thinned, a part at a time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import IndexMatrix, Indices, Matrix, offsets_of
from tsne_cli.engine.affinities.calibration import Calibration, calibrate, mixture
from tsne_cli.engine.affinities.entries import column_bits, pack
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.symmetric import Affinities, symmetrize
from tsne_cli.engine.affinities.tiles import CsrBlock
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import Search
from tsne_cli.engine.plan import Plan
from tsne_cli.mentions import option
from tsne_cli.threads import Pool

# A p(j|i) under this / perplexity is kept by chance, at that weight, so the expected force holds.
# At this value under half of the entries stay.
THINNING = 0.42
# Fewer rows are thinned less: it saves little there, and its noise has less room to even out.
FULLY_THINNED_ROWS = 8_000
# The coarse P has a third of the entries, but at least about ten for each row, to hold it in place.
COARSE_THINNING, HIGHEST_COARSE_FLOOR = 3, 0.1
# With fewer rows, attraction is too small a part of a step for a second P to pay.
FEWEST_COARSE_ROWS = 40_000
# Estimated distances this good change an affinity by less than thinning does.
HARMLESS_ERROR = 0.05
# Below this, the missing neighbours can show in the map.
POOR_RECALL = 0.9
CALIBRATED_VALUES = 250_000
SMALLEST_PART = 2_000
MOST_CSR_BLOCKS = 128
# Chances are summed in fixed point, where no rounding can keep an entry twice.
CERTAIN = 2**16
COMPILED = partial(calibrate, compiled=True)


class Conditional(NamedTuple):
    """The thinned p(j|i) of every row."""

    parts: list[CsrBlock]
    sample: AffinitySample
    recall: float
    coarse_floor: float | None

    def joint(self, pool: Pool) -> Affinities:
        warning = (
            f"the search found about {self.recall:.0%} of each row's nearest neighbours; "
            f"fewer columns, with {option('pca')}, would let it find more"
        )
        weights = symmetrize(self.parts, self.coarse_floor, pool)
        return Affinities(
            self.sample.order, weights, self.sample, [warning] * (self.recall < POOR_RECALL)
        )


def calibrate_neighbors(
    search: Search,
    plan: Plan,
    pool: Pool,
    advance: Callable[[int], None],
    calibrated: Callable[[Matrix, float], Calibration] = COMPILED,
) -> Conditional:
    """A block's neighbours are thinned as soon as they are found, so all are never held at once."""
    rows, sample = plan.rows, AffinitySample(plan, search.order)
    typical = np.prod(plan.perplexities) ** (1 / len(plan.perplexities))
    floor = float(THINNING * min(rows / FULLY_THINNED_ROWS, 1) / typical)
    phases = np.random.default_rng(plan.seed).integers(CERTAIN, size=rows, dtype=np.uint32)

    def thinned(blocks: list[slice]) -> tuple[Indices, Indices]:
        span = slice(blocks[0].start, blocks[-1].stop)
        indices, distances = Neighbors.stack(search.neighbors(b, HARMLESS_ERROR) for b in blocks)
        distances = np.asfortranarray(distances)  # NumPy reduces short rows faster side by side.
        scales = [calibrated(distances, perplexity) for perplexity in plan.perplexities]
        p = np.ascontiguousarray(mixture(scales))
        sample.record(span, Neighbors(indices, distances), scales, p)
        lengths = np.empty(len(p), np.uint32)
        entries = np.empty(p.size, np.uint32)
        kept = thin(indices, p, phases[span], floor, column_bits(rows), lengths, entries)
        advance(len(p))
        return lengths, entries[:kept]

    def part(blocks: list[slice]) -> CsrBlock:
        batches = _grouped(blocks, CALIBRATED_VALUES // plan.neighbors)
        lengths, entries = map(np.hstack, zip(*pool.map(thinned, batches), strict=True))
        return CsrBlock(blocks[0].start, offsets_of(lengths), entries)

    parts = pool.map(part, _grouped(search.blocks, max(SMALLEST_PART, rows / MOST_CSR_BLOCKS)))
    coarse_floor = min(float(COARSE_THINNING / typical), HIGHEST_COARSE_FLOOR)
    is_worth_it = rows >= FEWEST_COARSE_ROWS and coarse_floor > 3 * floor
    return Conditional(parts, sample, search.recall, coarse_floor if is_worth_it else None)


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
    phases: Indices,
    floor: float,
    bits: int,
    lengths: Indices,
    entries: Indices,
) -> int:
    """Keep an entry each time a row's running sum of chances passes a whole number."""
    kept = 0
    for row in range(len(indices)):
        row_start, chances = kept, np.uint64(phases[row])
        for slot in range(indices.shape[1]):
            entries[kept] = pack(indices[row, slot], max(affinities[row, slot], floor), bits)
            chances += np.uint32(min(affinities[row, slot] * (CERTAIN / floor), CERTAIN))
            kept = row_start + int(np.int64(chances // np.uint64(CERTAIN)))
        lengths[row] = kept - row_start
    return kept
