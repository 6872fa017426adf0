"""Groups of like rows, whose centres stand for the large distances in the data."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, sample_rows, slices
from tsne_cli.engine.neighbors.cells.kmeans import BLOCK_ROWS, fit_centres, nearest_centre
from tsne_cli.engine.neighbors.spaces import Coordinates, Space
from tsne_cli.engine.optimize.principal import principal_coordinates
from tsne_cli.engine.preprocess.centering import winsorized
from tsne_cli.settings import Metric

MOST_GROUPS, ROWS_PER_GROUP, FEWEST_GROUPS = 200, 10, 8
# Enough to place a group's centre, in the data and on the map.
SAMPLED_ROWS = 30 * MOST_GROUPS
# A group under this share of the mean size is a few outliers, and its force would throw them off
# the map. They join the groups nearest to them.
SMALLEST_SHARE = 0.6
# For sparse rows and for distances, in which k-means has no means to take.
COMPONENTS = 50


class Landmarks(NamedTuple):
    groups: Array
    """Each row's."""
    sampled: Indices
    """The rows from which the centres are taken."""
    distances: Matrix
    """Between the centres."""


def find_landmarks(space: Space) -> Landmarks:
    if not isinstance(space, Coordinates):
        space = Coordinates(principal_coordinates(space, COMPONENTS), 1, space.pool)
    sampled = sample_rows(space.rows, SAMPLED_ROWS)
    sample = space.rows_at(sampled)
    count = min(max(space.rows // ROWS_PER_GROUP, FEWEST_GROUPS), MOST_GROUPS)
    centres = fit_centres(sample, count, space.pool)
    sizes = np.bincount(nearest_centre(sample, centres), minlength=len(centres))
    centres = centres[sizes >= SMALLEST_SHARE * sizes.mean()]

    def assign(block: slice) -> Array:
        return nearest_centre(space.rows_at(block), centres).astype(np.uint8)

    groups = np.hstack(space.pool.map(assign, slices(space.rows, BLOCK_ROWS)))
    members = np.eye(len(centres), dtype=np.float32)[groups[sampled]].T
    centres = members @ winsorized(sample) / np.maximum(members.sum(axis=1, keepdims=True), 1)
    # Cosine's own distance is the square of a straight line's, which is what a map can show.
    metric: Metric = "manhattan" if space.metric == "manhattan" else "euclidean"
    squares = Coordinates(centres, 1, space.pool, metric).squared_distances(slice(None))
    return Landmarks(groups, sampled, np.sqrt(squares / (squares.max() or 1), dtype=np.float32))
