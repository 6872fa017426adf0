"""New rows on a finished map. Each is placed on its own, and no old point moves.

A new point is only pulled, by its nearest old rows. The map's repulsion has already spaced those,
and would only push a lone newcomer out into the gaps.
"""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from tsne_cli.engine.affinities import calibrate
from tsne_cli.engine.arrays import Array, Matrix, slices
from tsne_cli.engine.conditioning import middle
from tsne_cli.engine.nearest import Neighbors
from tsne_cli.engine.neighbors import CellSearch
from tsne_cli.engine.optimizers import Momentum
from tsne_cli.engine.pool import Pool
from tsne_cli.engine.projection import Projected, Projection
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Coordinates
from tsne_cli.matrices import AnyMatrix
from tsne_cli.sampling import sample_rows
from tsne_cli.settings import ANGULAR_METRICS

PERPLEXITY, NEIGHBORS = 5, 15
STEP, STEPS = Step(learning_rate=0.5, momentum=0.5), 30
# Beside the furthest of its neighbours, a squared distance this small is only rounding.
SAME_ROW = 1e-8
# A row is novel when it lies further from its nearest than this share of the map's own rows do.
ORDINARY_SHARE, NOVELTY_NEIGHBORS, SURVEYED_ROWS = 0.99, 3, 2_000


class Placement(NamedTuple):
    points: Matrix
    neighbors: Array
    """Old rows, nearest first."""
    affinities: Array
    novelty: Array


@dataclass(frozen=True)
class Atlas:
    """A map with the rows that it was made from."""

    projection: Projection
    rows: Matrix
    embedding: Matrix = field(default_factory=lambda: np.empty((0, 0), np.float32))
    dof: float = 1.0
    reach: float = 1.0
    """The isolation that gives a novelty of 1."""

    @staticmethod
    def of(
        normalized: AnyMatrix, projection: Projection, space: Coordinates, dof: float
    ) -> "Atlas":
        """Still without its map."""
        surveyed = sample_rows(space.rows, SURVEYED_ROWS)
        residuals = projection.apply(normalized[surveyed], space.pool).residuals
        found = space.neighbors(surveyed, min(NEIGHBORS, space.rows - 1))
        isolation = _isolation(found.distances[:, :NOVELTY_NEIGHBORS], residuals, projection)
        # Where nearly every row has twins, the step to the next distinct row sets the scale.
        steps = _isolation(found.distances[:, -1:], residuals, projection)
        reach = float(middle(isolation, ORDINARY_SHARE)) or float(steps.max()) or 1e-3
        return Atlas(projection, space.matrix, dof=dof, reach=reach)

    def place(self, normalized: AnyMatrix, pool: Pool) -> Placement:
        projected: Projected = self.projection.apply(normalized, pool)
        k = min(NEIGHBORS, len(self.rows))
        search = CellSearch(self.rows, k, pool, self.projection.metric)
        indices, distances = search.neighbors_of_new(projected.matrix, pool)
        blocks = [Neighbors(indices[b], distances[b]) for b in slices(len(indices), 2048)]
        points, affinities = map(np.vstack, zip(*pool.map(self._settle, blocks), strict=True))
        nearest = distances[:, :NOVELTY_NEIGHBORS]
        novelty = _isolation(nearest, projected.residuals, self.projection) / self.reach
        return Placement(points, indices, affinities, novelty)

    def _settle(self, found: Neighbors) -> tuple[Matrix, Array]:
        """Each point starts on the neighbour where its loss is least, and slides down from it."""
        perplexity = min(PERPLEXITY, found.indices.shape[1] / 3)
        affinities = calibrate(found.distances, perplexity).affinities
        # By axis, neighbour and row.
        anchors = np.ascontiguousarray(self.embedding[found.indices].T)
        weights = np.ascontiguousarray(affinities.T)

        def bases(offsets: Array) -> Array:
            return np.asarray(1 + _in_turn(np.square(offsets)) / np.float32(self.dof))

        losses = [
            _in_turn(weights * np.log(bases(a[:, None] - anchors))) for a in anchors.swapaxes(0, 1)
        ]
        points = anchors[:, np.argmin(losses, axis=0), np.arange(len(affinities))]
        optimizer = Momentum(*points.T.shape)
        for _ in range(STEPS):
            offsets = points[:, None] - anchors
            pulls = weights / bases(offsets)
            gradient = _in_turn((pulls * offsets).swapaxes(0, 1))
            points += optimizer.move(gradient.T, _in_turn(pulls), STEP).T
        is_old = found.distances[:, 0] <= SAME_ROW * found.distances[:, -1]
        return np.where(is_old[:, None], anchors[:, 0].T, points.T), affinities


def _in_turn(terms: Array) -> Array:
    """The sum along the first axis. NumPy's own would add a lone row's terms in another order."""
    return np.asarray(reduce(np.add, terms))


def _isolation(distances: Array, residuals: Array, projection: Projection) -> Array:
    """A row's typical distance to its nearest, including the part of it that PCA hides."""
    squared = distances.astype(np.float64)
    if projection.metric in ANGULAR_METRICS:
        squared = np.sqrt(squared)  # Chords, as the residuals are.
    return np.asarray(np.sqrt(squared.mean(axis=1) + residuals))
