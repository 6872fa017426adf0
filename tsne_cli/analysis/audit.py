"""Rows to doubt: those whose neighbours have another label, and those that come twice."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from tsne_cli.analysis.votes import elect
from tsne_cli.arrays import Array, IndexMatrix, Matrix, factorize, sample_rows
from tsne_cli.engine.neighbors.spaces import Space

MOST_LISTED = 5
# A twin is at most this share of the way to a row's last neighbour. It must also be so near that
# chance would put no more than this many such pairs in the whole table.
TWIN_RATIO, CHANCE_TWINS = 0.25, 0.01
# More near twins than this are a small group, and hide each other.
MOST_TWINS = 4


def label_votes(labels: Array, neighbors: IndexMatrix) -> tuple[Array, Array]:
    """The label that each row's neighbours vote for, and the share of their votes that its own has.

    The nearer count for more, so that a small class is not outvoted by its surroundings.
    """
    weights = 1 / np.arange(2, neighbors.shape[1] + 2, dtype=np.float32)
    winners = elect(labels, neighbors, np.broadcast_to(weights, neighbors.shape))[0]
    codes, has_label = factorize(labels)[1], labels != ""
    own, given = (
        each @ weights for each in (codes[neighbors] == codes[:, None], has_label[neighbors])
    )
    return winners, (own / np.where(has_label & (given > 0), given, np.nan)).round(3).astype(
        np.float32
    )


def earlier_twins(space: Space, neighbors: IndexMatrix, estimates: Matrix) -> Array:
    """For each row the first that is its twin, or -1. `estimates` are its squared distances.

    Where rows spread in d dimensions, another lies within a share r of the way to the k-th
    neighbour with a chance of about k r^d. So near means far nearer in a plane than in 50 columns.
    """
    rows, k = neighbors.shape
    twins, most = np.arange(rows), min(MOST_TWINS, k // 3)
    suspects = np.flatnonzero(estimates[:, 0] < 2 * TWIN_RATIO**2 * estimates[:, -1])

    def logs_of(distances: Array) -> Array:
        """How much further the last neighbour is than each."""
        lengths = np.log(np.maximum(distances, 1e-30, dtype=np.float64)) / 2
        return np.asarray(lengths[:, -1:] - lengths)

    usual = np.median(logs_of(estimates[sample_rows(rows, 2000)])[:, most:].mean(axis=1))

    def look(block: slice) -> None:
        own = suspects[block].astype(np.uint32)
        found = space.nearest_of(own, neighbors[own], k)
        logs = logs_of(found.distances)
        # Levina and Bickel's estimate of 1 / d, from the neighbours past any twins.
        spread = np.maximum(logs[:, most:].mean(axis=1), usual) / _unit_spread(k, most)
        least = np.maximum(spread * np.log(rows * k / CHANCE_TWINS), -np.log(TWIN_RATIO))
        twins[own] = np.where(logs > least[:, None], found.indices, own[:, None]).min(axis=1)

    if most:
        space.pool.map(look, space.blocks_between(len(suspects)))
    twins = np.minimum(twins, np.arange(rows) if space.copies is None else space.copies)
    while (twins[twins] != twins).any():
        twins = twins[twins]
    return np.where(twins < np.arange(rows), twins, -1)


def _unit_spread(k: int, skipped: int) -> float:
    """The mean of those logs in one dimension."""
    return float(np.mean([np.sum(1 / np.arange(rank, k)) for rank in range(skipped + 1, k + 1)]))


def doubts(
    labels: Array, winners: Array, agreement: Array, names: Callable[[Array], Array]
) -> dict[str, Any]:
    """The rows that agree least, and the pairs of classes that are most often confused."""
    doubted = np.flatnonzero(np.isfinite(agreement) & (winners != labels))
    pairs = Counter(
        tuple(sorted(pair)) for pair in zip(labels[doubted], winners[doubted], strict=True)
    )
    worst = doubted[np.argsort(agreement[doubted], kind="stable")[:MOST_LISTED]]
    return {
        "outvoted_rows": len(doubted),
        "worst_rows": [
            {
                "row": name,
                "label": labels[row],
                "neighbor_label": winners[row],
                "label_agreement": round(float(agreement[row]), 3),
            }
            for row, name in zip(worst, names(worst), strict=True)
        ],
        "confused_classes": [
            {"classes": list(pair), "rows": count} for pair, count in pairs.most_common(MOST_LISTED)
        ],
    }
