"""New rows on a finished map. Each is placed on its own, and no old point moves.

A new point is only pulled, by its nearest old rows. The map's repulsion has already spaced those,
and would only push a lone newcomer out into the gaps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from tsne_cli.arrays import Array, Indices, Matrix, quantile, sample_rows, slices
from tsne_cli.engine.affinities.calibration import calibrate
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.newcomers import nearest_old
from tsne_cli.engine.neighbors.sparse_rows import space_of
from tsne_cli.engine.optimize.optimizers import Momentum
from tsne_cli.engine.optimize.schedule import Step
from tsne_cli.engine.plan import NEIGHBORS_PER_PERPLEXITY
from tsne_cli.engine.preprocess.projection import Projected, Projection
from tsne_cli.matrices import AnyMatrix
from tsne_cli.settings import ANGULAR_METRICS
from tsne_cli.threads import Pool

# A low perplexity, as in openTSNE, keeps a new row out of the gap between two clusters.
PLACING_PERPLEXITY, PLACING_NEIGHBORS = 5, 15
# A point starts on a neighbour, so a few calm steps bring it to rest.
STEP, STEPS = Step(learning_rate=0.5, momentum=0.5), 30
# A row is novel when it lies further from its nearest than this share of the map's own rows do.
ORDINARY_SHARE, NOVELTY_NEIGHBORS, SURVEYED_ROWS = 0.99, 3, 2_000


class Placement(NamedTuple):
    points: Matrix
    neighbors: Neighbors
    """Old rows, nearest first."""
    affinities: Array
    novelty: Array
    rows: AnyMatrix
    """The new rows, in the space of the old ones."""


@dataclass(frozen=True)
class ReferenceMap:
    """A map with the rows that it was made from."""

    projection: Projection
    rows: AnyMatrix
    embedding: Matrix
    dof: float = 1.0
    novelty_scale: float = 1.0
    """The isolation that gives a novelty of 1."""

    def with_novelty_scale(self, normalized: Callable[[Indices], AnyMatrix], pool: Pool) -> Self:
        """Measured on some of its own rows, which `normalized` gives by their numbers."""
        space = space_of(self.rows, 1, pool, self.projection.metric)
        surveyed = sample_rows(space.rows, SURVEYED_ROWS)
        residuals = self.project(normalized(surveyed), pool).residuals
        distances = space.neighbors(surveyed, min(PLACING_NEIGHBORS, space.rows - 1)).distances
        isolation = _isolation(distances[:, :NOVELTY_NEIGHBORS], residuals, self.projection)
        # Where nearly every row has twins, the step to the next distinct row sets the scale.
        steps = _isolation(distances[:, -1:], residuals, self.projection)
        scale = float(quantile(isolation, ORDINARY_SHARE)) or float(steps.max()) or 1e-3
        return replace(self, novelty_scale=scale)

    def place(self, normalized: AnyMatrix, pool: Pool) -> Placement:
        projected = self.project(normalized, pool)
        found, is_old = self.nearest(projected.matrix, pool)
        blocks = map(found.at, slices(len(found.indices), 2048))
        points, affinities = map(np.vstack, zip(*pool.map(self._settle, blocks), strict=True))
        points[is_old] = self.embedding[found.indices[is_old, 0]]
        nearest = found.distances[:, :NOVELTY_NEIGHBORS]
        novelty = _isolation(nearest, projected.residuals, self.projection) / self.novelty_scale
        novelty[is_old] = np.minimum(novelty[is_old], 1)
        return Placement(points, found, affinities, novelty, projected.matrix)

    def nearest(self, projected: AnyMatrix, pool: Pool) -> tuple[Neighbors, Array]:
        """Each row's nearest old ones, and whether it is one of them."""
        k = min(PLACING_NEIGHBORS, len(self.embedding))
        return nearest_old(self.rows, projected, k, self.projection.metric, pool)

    def project(self, normalized: AnyMatrix, pool: Pool) -> Projected:
        if isinstance(self.rows, np.ndarray):
            return self.projection.apply(normalized, pool)
        return self.projection.apply_sparse(normalized, pool)

    def _settle(self, found: Neighbors) -> tuple[Matrix, Array]:
        """Each point starts on the neighbour where its loss is least, and slides down from it."""
        affinities = affinities_to(found)
        # By axis, neighbour and row.
        near = np.ascontiguousarray(self.embedding[found.indices].T)
        weights = np.ascontiguousarray(affinities.T)

        def bases(offsets: Array) -> Array:
            return np.asarray(1 + _in_turn(np.square(offsets)) / np.float32(self.dof))

        losses = [_in_turn(weights * np.log(bases(a[:, None] - near))) for a in near.swapaxes(0, 1)]
        points = near[:, np.argmin(losses, axis=0), np.arange(len(affinities))]
        optimizer = Momentum(points.T)
        for _ in range(STEPS):
            offsets = points[:, None] - near
            pulls = weights / bases(offsets)
            gradient = _in_turn((pulls * offsets).swapaxes(0, 1))
            points += optimizer.move(gradient.T, _in_turn(pulls), STEP).T
        return points.T, affinities


def affinities_to(found: Neighbors) -> Array:
    perplexity = min(PLACING_PERPLEXITY, found.indices.shape[1] / NEIGHBORS_PER_PERPLEXITY)
    return calibrate(found.distances, perplexity).affinities


def _in_turn(terms: Array) -> Array:
    """The sum along the first axis. NumPy's own would add a lone row's terms in another order."""
    return np.asarray(reduce(np.add, terms))


def _isolation(distances: Array, residuals: Array, projection: Projection) -> Array:
    """A row's typical distance to its nearest, including the part of it that PCA hides."""
    squared = distances.astype(np.float64)
    if projection.metric in ANGULAR_METRICS:
        squared = np.sqrt(squared)  # Chords, as the residuals are.
    return np.asarray(np.sqrt(squared.mean(axis=1) + residuals))
