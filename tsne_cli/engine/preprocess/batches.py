"""Removing the differences between batches, after Harmony (Korsunsky and others, 2019).

Rows are clustered softly by direction, each batch's offset within each cluster is taken off, and
the two steps repeat. Harmony also draws a batch to the clusters that lack it. That merges
populations which only one batch has, so here such a cluster gives the batch its usual offset.
"""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix, rows_by_code, sample_rows, slices
from tsne_cli.engine.preprocess.centering import winsorized
from tsne_cli.matrices import squared_lengths
from tsne_cli.threads import Pool

# As in Harmony: a cluster for 30 rows and at most 100, a softness σ of 0.1, and ten rounds.
ROWS_PER_CLUSTER, MOST_CLUSTERS, SOFTNESS, ROUNDS = 30, 100, 0.1, 10
# A batch's offset in a cluster counts half where it has this share of the rows that chance would
# give it. Far fewer are strays, which must not drag another batch's own population along.
HALF_TRUSTED, STEEPNESS = 0.5, 4
# A batch with under this share of its rows near any other's gets no usual offset, as none shows.
LEAST_OVERLAP = 1e-3
# The rounds find which clusters match. The offsets need more rows, or their noise parts batches.
MATCHED_ROWS, MEASURED_ROWS, FEWEST_PER_BATCH = 8_000, 200_000, 200
BLOCK_ROWS = 1024
TINY = 1e-20


class Block(NamedTuple):
    batch: int
    rows: Array


class Correction(NamedTuple):
    centres: Matrix
    """Of the clusters, once corrected."""
    offsets: Array
    """By batch and cluster."""

    def apply(self, matrix: Matrix, batches: Array, pool: Pool) -> None:
        """In place. A batch that is numbered past the known ones stays as it is."""

        def correct(block: Block) -> None:
            rows = matrix[block.rows]
            shift = self.memberships(rows, block.batch) @ self.offsets[block.batch]
            matrix[block.rows] = rows - shift

        pool.map(correct, [block for block in _blocks(batches) if block.batch < len(self.offsets)])

    def memberships(self, rows: Matrix, batch: int) -> Matrix:
        """They go by the corrected rows, which the clusters as this batch has them give roughly."""
        rough = _memberships(rows, self.centres + self.offsets[batch])
        return _memberships(rows - rough @ self.offsets[batch], self.centres)


def fit_correction(matrix: Matrix, batches: Array, pool: Pool) -> Correction:
    """Of centred rows. `batches` counts from 0."""
    sample, blocks = _sample(matrix, batches, MATCHED_ROWS)
    clusters = min(max(len(sample) // ROWS_PER_CLUSTER, 2), MOST_CLUSTERS)
    centres = sample[sample_rows(len(sample), clusters)]
    found = Correction(centres, np.zeros((blocks[-1].batch + 1, *centres.shape), np.float32))
    shares = [np.zeros((len(block.rows), len(centres)), np.float32) for block in blocks]

    def match(place: int) -> Array:
        rows, offsets = sample[blocks[place].rows], found.offsets[blocks[place].batch]
        shares[place] = _memberships(rows - shares[place] @ offsets, found.centres)
        return _sums(shares[place], rows)

    def measure(block: Block) -> Array:
        return _sums(found.memberships(rows := sample[block.rows], block.batch), rows)

    for _ in range(ROUNDS):
        found = _estimate(pool.map(match, range(len(blocks))), blocks)
    sample, blocks = _sample(matrix, batches, MEASURED_ROWS)
    return _estimate(pool.map(measure, blocks), blocks)


def _blocks(batches: Array) -> list[Block]:
    members = enumerate(rows_by_code(batches))
    return [Block(b, rows[part]) for b, rows in members for part in slices(len(rows), BLOCK_ROWS)]


def _sample(matrix: Matrix, batches: Array, size: int) -> tuple[Matrix, list[Block]]:
    """About this many rows, with enough of the small batches."""
    rows = np.hstack(
        [
            own[sample_rows(len(own), max(len(own) * size // len(batches), FEWEST_PER_BATCH))]
            for own in rows_by_code(batches)
        ]
    )
    return winsorized(matrix[rows]), _blocks(batches[rows])


def _memberships(rows: Matrix, centres: Matrix) -> Matrix:
    """The softmax of −‖a − b‖² / σ between directions. Its logits are within ±20 as they are."""
    one, other = (each / np.sqrt(squared_lengths(each) + TINY)[:, None] for each in (rows, centres))
    shares: Array = one @ (other.T * (2 / SOFTNESS))
    np.exp(shares, out=shares)
    shares /= (shares @ np.ones(len(centres), np.float32))[:, None]
    return shares


def _sums(shares: Matrix, rows: Matrix) -> Array:
    """For each cluster the weighted sum of the rows, and last that of the weights."""
    return np.column_stack([shares.T @ rows, shares.sum(axis=0)])


def _estimate(sums: list[Array], blocks: list[Block]) -> Correction:
    """All arrays are by batch, cluster and column."""
    totals = np.zeros((blocks[-1].batch + 1, *sums[0].shape))
    for own, block in zip(sums, blocks, strict=True):
        totals[block.batch] += own
    sizes = totals[..., -1:] + TINY
    means, batch_sizes = totals[..., :-1] / sizes, sizes.sum(axis=1, keepdims=True)
    by_chance = batch_sizes * sizes.sum(axis=0) / sizes.sum()
    trust = 1 / (1 + (HALF_TRUSTED * by_chance / sizes) ** STEEPNESS)
    weights = trust * sizes / (trust * sizes).sum(axis=0)
    # A cluster tells of a batch's offset only as far as other batches are in it too.
    telling = trust * sizes * (1 - weights)
    telling /= telling.sum(axis=1, keepdims=True) + LEAST_OVERLAP * batch_sizes
    usual = np.zeros_like(means[:, :1])
    for _ in range(3):
        centres = (weights * (means - usual)).sum(axis=0)
        usual = (telling * (means - centres)).sum(axis=1, keepdims=True)
    offsets = trust * (means - centres) + (1 - trust) * usual
    return Correction(centres.astype(np.float32), offsets.astype(np.float32))
