"""How faithful a map is to the rows that it was made from."""

import numpy as np

from tsne_cli.analysis.map_neighbors import nearest_on_map
from tsne_cli.arrays import Array, Floats, Indices, Matrix, sample_rows
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.fit import Fit
from tsne_cli.engine.forces.exact import exact_kl
from tsne_cli.engine.forces.fast import sampled_kl
from tsne_cli.engine.native.threads import Pool
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.neighbors.spaces import Coordinates, ListedNeighbors, Space

# Kobak and Berens's measures: 10 neighbours, and the pairs among 1,000 rows.
NEIGHBORS = 10
NEIGHBOR_ROWS = 5_000
CORRELATED_ROWS = 1_000
# An approximate search finds the nearest third of what it looks for best.
GRAPH_NEIGHBORS = 3 * NEIGHBORS


def neighbor_count(space: Space) -> int:
    return min(
        NEIGHBORS, space.matrix.shape[1] if isinstance(space, ListedNeighbors) else space.rows - 1
    )


def shares_kept(space: Space, embedding: Matrix, rows: Indices, in_data: Array) -> Floats:
    """For each of these rows, the share of its nearest that are among its nearest on the map."""
    on_map = nearest_on_map(embedding, rows, in_data.shape[1], space.pool)
    both = np.sort(np.hstack([in_data, on_map]), axis=1)
    return np.asarray((both[:, 1:] == both[:, :-1]).sum(axis=1) / in_data.shape[1], np.float32)


def kl_divergence(fit: Fit, dof: float, pool: Pool) -> float:
    """KL(P‖Q), to within 1%."""
    if isinstance(fit.affinities, AffinitySample):
        return sampled_kl(fit.affinities, fit.embedding, dof, pool)
    return exact_kl(fit.affinities, fit.embedding, dof, pool)


def scores_of(fit: Fit, space: Space, dof: float) -> dict[str, float | None]:
    """The three scores of every run."""
    kept = shares_kept(space, fit.embedding, *_some_neighbors(fit, space))
    return {
        "kl": kl_divergence(fit, dof, space.pool),
        "neighbors_kept": float(kept.mean(dtype=np.float64)),
        "distance_correlation": distance_correlation(space, fit.embedding),
    }


def _some_neighbors(fit: Fit, space: Space) -> tuple[Indices, Array]:
    """A sample of the rows and the nearest to each, from the fit's own search where it had one."""
    k, sample = neighbor_count(space), fit.affinities
    if isinstance(sample, AffinitySample):
        chosen = sample_rows(len(sample.rows), NEIGHBOR_ROWS)
        rows, found = sample.order[sample.rows[chosen]], sample.found.at(chosen)
        if k <= found.indices.shape[1]:
            return rows, sample.order[found.nearest(k).indices]
    else:
        rows = sample_rows(space.rows, NEIGHBOR_ROWS)
    return rows, space.neighbors(rows, k).indices


def fidelity(graph: NeighborGraph, space: Space, embedding: Matrix) -> Floats:
    """Each row's share of neighbours kept."""

    def nearest(block: slice) -> Array:
        return graph.order[graph.neighbors(block).nearest(neighbor_count(space)).indices]

    in_data = np.vstack(space.pool.map(nearest, graph.blocks))
    shares = np.empty(space.rows, np.float32)
    shares[graph.order] = shares_kept(space, embedding, graph.order, in_data)
    return shares


def distance_correlation(space: Space, embedding: Matrix) -> float | None:
    """Spearman's correlation of distances in the data and on the map. None if there is none."""
    rows = sample_rows(space.rows, CORRELATED_ROWS)
    if not (among := space.among(rows)):
        return None
    pairs = np.tri(len(rows), k=-1, dtype=bool)
    one, other = space.pool.map(
        lambda each: _centred_ranks(each.squared_distances(slice(None))[pairs]),
        [among, Coordinates(embedding[rows], 1, space.pool)],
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
