"""The nearest old rows to rows from outside. No row's result depends on another's."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Matrix, slices
from tsne_cli.engine.neighbors.distances import as_squared, squared_offsets
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import search_rows
from tsne_cli.engine.neighbors.sparse_rows import SparseRows
from tsne_cli.engine.neighbors.top_k import smallest
from tsne_cli.matrices import squared_lengths
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool

# A squared distance this small is only rounding: beside the furthest neighbour's, or beside the
# row's own squared length.
SAME_AMONG_NEIGHBORS, SAME_IN_LENGTH = 1e-8, 1e-11
# How many old rows to either side may have a key that differs from a copy's by rounding alone.
WINDOW = 6


def nearest_old(old: Any, new: Any, k: int, metric: Metric, pool: Pool) -> tuple[Neighbors, Array]:
    """Nearest first, and whether the nearest is the row itself."""
    if isinstance(old, np.ndarray):
        search = search_rows(old, k, pool, metric)
        places, distances = search.neighbors_of_new(new, pool)
        found = Neighbors(search.order[places], distances).take(distances.argsort(kind="stable"))
    else:
        found = _among_sparse(SparseRows(old, 1, pool, metric), new, k)
    rounding = as_squared(SAME_IN_LENGTH * squared_lengths(new), metric) * (metric != "manhattan")
    bounds = np.maximum(SAME_AMONG_NEIGHBORS * found.distances[:, -1], rounding)
    if isinstance(old, np.ndarray):
        _add_copies(found, old, new, bounds, metric, pool)
    return found, found.distances[:, 0] <= bounds


def _among_sparse(space: SparseRows, new: Any, k: int) -> Neighbors:
    everything = np.arange(space.rows, dtype=np.uint32)

    def search(block: slice) -> Neighbors:
        distances = space.from_rows(new[block])
        outside = np.full(len(distances), space.rows, np.uint32)
        return Neighbors(*smallest(distances, outside, everything, k)).nearest_first(k)

    return Neighbors.stack(space.pool.map(search, space.blocks_of(new.shape[0])))


def _add_copies(
    found: Neighbors, old: Matrix, new: Matrix, bounds: Array, metric: Metric, pool: Pool
) -> None:
    """The cells may miss a row's own copy. Along any one direction, it is among the next few."""
    direction = np.random.default_rng(0).normal(size=old.shape[1])

    def keys_of(matrix: Matrix) -> Array:
        return np.hstack(
            pool.map(lambda b: np.vecdot(matrix[b], direction), slices(len(matrix), 4096))
        )

    order = np.argsort(keys := keys_of(old))
    places = np.searchsorted(keys[order], keys_of(new))
    open_ = np.flatnonzero(found.distances[:, 0] > bounds)

    def look(block: slice) -> None:
        rows = open_[block]
        near = order[np.clip(places[rows, None] + np.arange(-WINDOW, WINDOW), 0, len(old) - 1)]
        distances = squared_offsets(old[near] - new[rows, None], metric)
        best = distances.argmin(axis=1)
        for hit in np.flatnonzero(distances.min(axis=1) <= bounds[rows]):
            for array, first in zip(found, (near, distances), strict=True):
                array[rows[hit]] = [first[hit, best[hit]], *array[rows[hit], :-1]]

    pool.map(look, slices(len(open_), max(2**16 // old.shape[1], 1)))
