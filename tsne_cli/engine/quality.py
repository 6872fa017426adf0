"""How faithful a map is to the rows that it was made from."""

import numpy as np

from tsne_cli.engine.arrays import Array, Floats, Indices, Matrix
from tsne_cli.engine.map_neighbors import nearest_on_map
from tsne_cli.engine.spaces import Coordinates, Space
from tsne_cli.sampling import sample_rows

NEIGHBORS = 10
NEIGHBOR_ROWS = 5_000
CORRELATED_ROWS = 1_000


def neighbor_count(space: Space) -> int:
    return min(NEIGHBORS, space.rows - 1)


def shares_kept(space: Space, embedding: Matrix, rows: Indices, in_data: Array) -> Floats:
    """For each of these rows, the share of its nearest that are among its nearest on the map."""
    on_map = nearest_on_map(embedding, rows, in_data.shape[1], space.pool)
    both = np.sort(np.hstack([in_data, on_map]), axis=1)
    return np.asarray((both[:, 1:] == both[:, :-1]).sum(axis=1) / in_data.shape[1], np.float32)


def fidelity(space: Space, embedding: Matrix) -> Floats:
    """Each row's share of neighbours kept."""
    search = space.search(min(3 * NEIGHBORS, space.rows - 1))

    def nearest(block: slice) -> Array:
        return search.order[search.neighbors(block).nearest(neighbor_count(space)).indices]

    in_data = np.vstack(space.pool.map(nearest, search.blocks))
    shares = np.empty(space.rows, np.float32)
    shares[search.order] = shares_kept(space, embedding, search.order, in_data)
    return shares


def distance_correlation(space: Space, embedding: Matrix) -> float | None:
    """Spearman's correlation of distances in the data and on the map. None if all are equal."""
    rows = sample_rows(space.rows, CORRELATED_ROWS)
    pairs = np.tri(len(rows), k=-1, dtype=bool)
    one, other = space.pool.map(
        lambda each: _centred_ranks(each.squared_distances(slice(None))[pairs]),
        [space.among(rows), Coordinates(embedding[rows], 1, space.pool)],
    )
    spread = np.sqrt((one @ one) * (other @ other))
    return float(one @ other / spread) if spread else None


def _centred_ranks(values: Array) -> Array:
    """Ties share the mean of their ranks."""
    # Each value's bits beside its place: sorting these is several times faster than `argsort`.
    keys = np.empty((len(values), 2), "<u4")
    keys[:, 0] = np.arange(len(values), dtype=np.uint32)
    keys[:, 1] = (values / max(values.max() / 1e38, 1e-300)).astype(np.float32).view(np.uint32)
    keys.view("<u8").ravel().sort()
    edges = np.flatnonzero(np.concatenate([[True], keys[1:, 1] != keys[:-1, 1], [True]]))
    ranks = np.empty(len(values))
    ranks[keys[:, 0]] = np.repeat(edges[1:] + edges[:-1] - len(values), np.diff(edges))
    return ranks
