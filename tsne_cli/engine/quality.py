"""How faithful a map is to the rows that it was made from."""

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.spaces import Coordinates, Space
from tsne_cli.sampling import sample_rows

NEIGHBORS = 10
NEIGHBOR_ROWS = 5_000
CORRELATED_ROWS = 1_000


def neighbors_kept(space: Space, embedding: Matrix) -> float:
    """The mean share of each row's ten nearest that are among its ten nearest on the map."""
    rows, k = sample_rows(space.rows, NEIGHBOR_ROWS), min(NEIGHBORS, space.rows - 1)
    in_data = space.neighbors(rows, k).indices
    on_map = Coordinates(embedding, 1, space.pool).neighbors(rows, k).indices
    return float((in_data[:, :, None] == on_map[:, None]).any(axis=2).mean())


def distance_correlation(space: Space, embedding: Matrix) -> float | None:
    """Spearman's correlation of distances in the data and on the map. None if all are equal."""
    rows = sample_rows(space.rows, CORRELATED_ROWS)
    pairs = np.triu_indices(len(rows), 1)
    spaces = space.among(rows), Coordinates(embedding[rows], 1, space.pool)
    ranks = [_ranks(each.squared_distances(slice(None))[pairs]) for each in spaces]
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1]) if np.ptp(ranks, axis=1).all() else None


def _ranks(values: Array) -> Array:
    """Ties share the mean of their ranks."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[groups])
