"""How faithful a map is to the rows that it was made from."""

from typing import Any

import numpy as np

from tsne_cli.analysis.map_neighbors import nearest_on_map
from tsne_cli.analysis.noise import is_like_noise
from tsne_cli.analysis.row_graph import KEPT_NEIGHBORS
from tsne_cli.arrays import Array, Floats, IndexMatrix, Indices, Matrix, quantile, sample_rows
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.fit import Fit
from tsne_cli.engine.forces.exact import exact_kl
from tsne_cli.engine.forces.fast import sampled_kl
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.spaces import Coordinates, Space
from tsne_cli.engine.optimize.principal import principal_coordinates
from tsne_cli.matrices import values_of
from tsne_cli.threads import Pool

# Kobak and Berens's measures: 10 neighbours, and the pairs among 1,000 rows.
NEIGHBORS = 10
NEIGHBOR_ROWS = 5_000
CORRELATED_ROWS, PCA_ROWS = 1_000, 250
# From here on, far apart on the map is far apart in the data.
GOOD_CORRELATION = 0.8
# Where the true neighbours take a search of their own, fewer rows still give them to about 0.01.
FEWEST_NEIGHBOR_ROWS, SEARCHED_VALUES = 500, 15 * 10**9
# Squared distances this close are equal, but for rounding.
TIE = 1e-5


def neighbor_count(space: Space) -> int:
    return min(NEIGHBORS, space.most_neighbors)


def shares_kept(space: Space, embedding: Matrix, rows: Indices, in_data: Neighbors) -> Floats:
    """For each of these rows, the share of its nearest on the map that are its nearest in the data.

    `in_data` holds those, nearest first, and one more if there is one, to show a tie.
    """
    k = neighbor_count(space)
    on_map = nearest_on_map(embedding, rows, k, space.pool)
    both = np.sort(np.hstack([in_data.indices[:, :k], on_map]), axis=1)
    kept = (both[:, 1:] == both[:, :-1]).sum(axis=1)
    last = in_data.distances[:, k - 1]
    rounding = TIE * np.maximum(last, quantile(last[:: len(last) // 1000 + 1]))
    tied = np.flatnonzero((in_data.distances[:, -1] <= last + rounding) & (kept < k))

    def count(block: slice) -> None:
        own = tied[block]
        distances = space.between(rows[own], np.hstack([in_data.indices[own, :k], on_map[own]]))
        bound = distances[:, :k].max(axis=1, keepdims=True)
        kept[own] = (distances[:, k:] <= bound * (1 + TIE)).sum(axis=1)

    space.pool.map(count, space.blocks_between(len(tied)))
    return np.asarray(kept / k, np.float32)


def _truly_nearest(space: Space, rows: Indices, near: IndexMatrix) -> Neighbors:
    """Of those that a search found, whose estimated distances would hide ties."""
    k = min(neighbor_count(space) + 1, near.shape[1])

    def measured(block: slice) -> Neighbors:
        return space.nearest_of(rows[block], near[block], k)

    return Neighbors.stack(space.pool.map(measured, space.blocks_between(len(rows))))


def true_neighbors(space: Space, rows: Indices) -> Neighbors:
    """As `shares_kept` takes them."""
    return space.neighbors(rows, min(neighbor_count(space) + 1, space.most_neighbors))


def kl_divergence(fit: Fit, dof: float, pool: Pool) -> float:
    """KL(P‖Q), to within 1%."""
    if isinstance(fit.affinities, AffinitySample):
        return sampled_kl(fit.affinities, fit.fitted_points, dof, pool)
    return exact_kl(fit.affinities, fit.fitted_points, dof, pool)


def scores_of(fit: Fit, space: Space, dof: float) -> dict[str, Any]:
    """The scores of every run."""
    judged = space.unreduced or space
    correlation = distance_correlation(judged, fit.embedding)
    is_low = correlation is not None and correlation < GOOD_CORRELATION
    return {
        "kl": kl_divergence(fit, dof, space.pool),
        "neighbors_kept": _neighbors_kept(fit, space),
        "distance_correlation": correlation,
        "pca_distance_correlation": _pca_correlation(space, fit.embedding.shape[1])
        if is_low
        else None,
        "like_noise": is_like_noise(space),
    }


def _neighbors_kept(fit: Fit, space: Space) -> float:
    """From a sample of the rows, with the fit's own neighbours where those are the true ones."""
    sample, judged = fit.affinities, space.unreduced or space
    if (
        isinstance(sample, AffinitySample)
        and len(sample.order) == space.rows
        and judged is space
        and sample.found.indices.shape[1] > NEIGHBORS
    ):
        chosen = sample_rows(len(sample.rows), NEIGHBOR_ROWS)
        rows = sample.order[sample.rows[chosen]]
        near = sample.found.at(chosen).nearest_first(
            min(KEPT_NEIGHBORS, sample.found.indices.shape[1])
        )
        found = _truly_nearest(space, rows, sample.order[near.indices])
        return float(shares_kept(space, fit.embedding, rows, found).mean(dtype=np.float64))
    affordable = SEARCHED_VALUES // values_of(judged.matrix).size
    rows = sample_rows(space.rows, min(max(affordable, FEWEST_NEIGHBOR_ROWS), NEIGHBOR_ROWS))
    shares = np.ones(len(rows))
    if (open_ := np.flatnonzero(~_are_among_copies(fit.embedding, space, rows))).size:
        shares[open_] = shares_kept(
            judged, fit.embedding, rows[open_], true_neighbors(judged, rows[open_])
        )
    return float(shares.mean())


def _are_among_copies(embedding: Matrix, space: Space, rows: Indices) -> Array:
    """Whether a row's nearest on the map are all its copies, so that it needs no search."""
    if space.copies is None:
        return np.zeros(len(rows), bool)
    on_map = nearest_on_map(embedding, rows, neighbor_count(space), space.pool)
    return np.asarray((space.copies[on_map] == space.copies[rows, None]).all(axis=1))


def fidelity(fit: Fit, space: Space) -> Floats:
    """Each row's share of neighbours kept."""
    graph, stand_ins = fit.graph, fit.stand_ins
    assert graph
    if stand_ins and len(stand_ins.rows) < space.rows:
        space = space.among(stand_ins.rows) or space
    found = _truly_nearest(space, graph.order, graph.order[graph.found.indices])
    shares = np.empty(space.rows, np.float32)
    shares[graph.order] = shares_kept(space, fit.fitted_points, graph.order, found)
    if not stand_ins:
        return shares
    is_in_a_crowd = np.bincount(stand_ins.places)[stand_ins.places] > NEIGHBORS
    return np.where(is_in_a_crowd, np.float32(1), shares[stand_ins.places])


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


def _pca_correlation(space: Space, dims: int) -> float | None:
    """The same for PCA's picture, from few enough rows that it costs next to nothing."""
    rows = sample_rows(space.rows, PCA_ROWS)
    some, judged = space.among(rows), (space.unreduced or space).among(rows)
    if not (some and judged):
        return None
    return distance_correlation(judged, principal_coordinates(some, dims))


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
