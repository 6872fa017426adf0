"""Comparing maps of the same rows."""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from tsne_cli.analysis.map_neighbors import nearest_on_map
from tsne_cli.analysis.scores import (
    NEIGHBOR_ROWS,
    distance_correlation,
    neighbor_count,
    shares_kept,
)
from tsne_cli.arrays import Array, Matrix, sample_rows
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.spaces import Coordinates
from tsne_cli.threads import Pool

MOST_PAIRS = 15


def turned_to_match(embedding: Matrix, reference: Array) -> Matrix:
    """Rotated and flipped to lie as the reference does, where that is not NaN."""
    offsets = np.nan_to_num(reference - np.nanmean(reference, axis=0))
    left, _, right = np.linalg.svd(embedding.T.astype(np.float64) @ offsets)
    return np.asarray(embedding @ (left @ right), np.float32)


def agreement(maps: Sequence[Matrix], pool: Pool) -> dict[str, float | None]:
    """Over pairs of maps, the share of neighbours in common and the distance correlation."""
    rows = sample_rows(len(maps[0]), NEIGHBOR_ROWS)
    shared, correlations = [], []
    for one, other in islice(combinations(maps, 2), MOST_PAIRS):
        space = Coordinates(one, 1, pool)
        indices = nearest_on_map(one, rows, min(neighbor_count(space) + 1, len(one) - 1), pool)
        nearest = Neighbors(indices, space.between(rows, indices))
        shared.append(shares_kept(space, other, rows, nearest).mean())
        correlations.append(distance_correlation(space, other) or 0)
    return {
        "neighbors_shared": float(np.mean(shared)),
        "distance_correlation": float(np.mean(correlations)),
    }
