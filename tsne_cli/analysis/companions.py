"""New rows that are ordinary one by one, but together form a population that the map lacks.

In noisy data every row is far from its nearest, and a new cell type is hardly any further. But its
rows have each other for neighbours, and all lie off the old rows in the same direction.
"""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, places_in
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.neighbors.sparse_rows import space_of
from tsne_cli.engine.place import Placement, ReferenceMap
from tsne_cli.engine.preprocess.repeats import first_copies
from tsne_cli.matrices import squared_lengths
from tsne_cli.threads import Pool

COMPANIONS, ANCHORS = 15, 3
# Of their offsets from the old rows, companions share about a tenth by chance, and a fifth where a
# known class is merely commoner than it was.
SHARED_OFFSET = 0.3
# In few columns they share more by chance, but old rows then surround them. So their shared offset
# from all of a row's old neighbours must also be this much of the squared distance to those.
ONE_SIDED = 0.2


def shared_novelty(reference: ReferenceMap, placement: Placement, pool: Pool) -> Array:
    """Above 1 for the members of such a population, and otherwise 0."""
    rows, metric = placement.rows, reference.projection.metric
    # Copies of one row are no population.
    copies = first_copies(rows, pool)
    distinct = np.arange(rows.shape[0]) if copies is None else np.unique(copies)
    novelty = np.zeros(rows.shape[0])
    # With more new rows than old, any would have new ones for neighbours. So they go in parts.
    parts = -(-len(distinct) // len(reference.embedding))
    for part in (distinct[first::parts] for first in range(parts)):
        if len(part) > COMPANIONS // 2 + 1:
            space = space_of(rows[part], 1, pool, metric)
            novelty[part] = _judged(space, placement.neighbors.at(part), reference.rows)
    return novelty if copies is None else novelty[copies]


def _judged(new: Space, to_old: Neighbors, old: Any) -> Array:
    k = min(COMPANIONS, new.rows - 1)
    graph = NeighborGraph.of(new.search(k), k, new.pool)
    to_new = graph.found.at(places_in(graph.order))
    half = min(COMPANIONS, to_old.indices.shape[1]) // 2
    are_among_new = np.flatnonzero(to_new.distances[:, half] < to_old.distances[:, half])
    companions = graph.order[to_new.indices[are_among_new]]

    if not len(are_among_new):
        return np.zeros(new.rows)

    def mean_of(matrix: Any, rows: Array) -> Any:
        return reduce(add, (matrix[column] for column in rows.T)) / rows.shape[1]

    offsets = new.matrix - mean_of(old, to_old.indices[:, :ANCHORS])
    whole = mean_of(squared_lengths(offsets), companions)
    shared = squared_lengths(mean_of(offsets, companions)) / np.maximum(whole, 1e-30)
    sideways = squared_lengths(mean_of(new.matrix - mean_of(old, to_old.indices), companions))
    distances = sum(squared_lengths(new.matrix - old[column]) for column in to_old.indices.T)
    reach = mean_of(distances / to_old.indices.shape[1], companions)
    novelty = np.zeros(new.rows)
    is_apart = (shared > SHARED_OFFSET) & (sideways > ONE_SIDED * reach)
    novelty[are_among_new] = is_apart * shared / SHARED_OFFSET
    return novelty
