"""The global term: the stress between the landmarks' distances on the map and in the data.

With m the groups' shares of the rows, d their distances on the map and D those wanted, it is
Σ m m (d − aD)² / s², where s² = Σ m m d². The scale a is set so that no force acts on the map's
size. Each row gets the force on its group.
"""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Indices, places_in
from tsne_cli.engine.optimize.landmarks import Landmarks

# At a weight of 1. A third more tears classes that only a few neighbours hold together.
STRENGTH = 18
# On a smaller map the term would outweigh the attraction, and part rows before they have gathered.
LEAST_SIZE = 10
# With many columns all distances are long, and on a map some must be short. So this share of their
# mean comes off each.
OFFSET = 0.55
# Groups this near on the map, as a share of s, pool their forces, which then shear no cluster.
POOLING = 0.1
# A row gets half the force at this multiple of its group's mean squared radius, and soon none.
# Nothing else would stop a loosely tied row from flying off.
REACH = 3


class GroupForces(NamedTuple):
    """With a column for each group. The first two have a row for each axis of the map."""

    gradients: Array
    centres: Array
    reaches: Array

    def share_out(self, points: Array, groups: Array, gradient: Array) -> None:
        """Fill the `gradient` of some points."""
        away = sum((points[:, a] - centre[groups]) ** 2 for a, centre in enumerate(self.centres))
        shares = 1 / (1 + (away / self.reaches[groups]) ** 2)
        for axis, own in enumerate(self.gradients):
            gradient[:, axis] = own[groups] * shares


class Stress:
    """Rows are numbered by their place in `order`."""

    def __init__(self, landmarks: Landmarks, order: Indices, weight: float) -> None:
        self.groups = landmarks.groups[order].astype(np.intp)
        self.sampled = places_in(order)[landmarks.sampled].astype(np.intp)
        self._members = self.groups[self.sampled]
        self._sizes = np.bincount(self._members, minlength=len(landmarks.distances))
        self._shares = (self._sizes / len(self.sampled)).astype(np.float32)
        self._wanted = landmarks.distances - OFFSET * self._over_pairs(landmarks.distances)
        self._strength = STRENGTH * weight / len(order)

    def forces(self, sampled_points: Array) -> GroupForces:
        axes = sampled_points.T.astype(np.float64, order="C")
        means = np.array([self._by_group(axis) for axis in axes])
        radii = self._by_group(np.square(axes).sum(axis=0)) - np.square(means).sum(axis=0)
        centres = means.astype(np.float32)
        squares = np.square(centres[:, :, None] - centres[:, None]).sum(axis=0)
        size, distances = self._over_pairs(squares) + 1e-20, np.sqrt(squares)
        # A random start has no scale that fits, and gets that of a map which half agrees.
        least = 0.5 * np.sqrt(size * self._over_pairs(self._wanted**2)) + 1e-20
        scale = size / float(max(self._over_pairs(distances * self._wanted), least))
        pulls = self._shares * (1 - scale * self._wanted / np.where(squares, distances, np.inf))
        gradients = pulls.sum(axis=1) * centres - centres @ pulls.T
        near = self._shares * np.exp(-np.minimum(squares / (POOLING**2 * size), 50))
        gradients = gradients @ near.T / near.sum(axis=1)
        gradients *= self._strength / max(size, LEAST_SIZE**2)
        return GroupForces(gradients, centres, (REACH * radii + 1).astype(np.float32))

    def pulls(self, sampled_points: Array, exaggeration: float) -> GroupForces:
        """The forces as part of the attraction, which counts 4 × the exaggeration."""
        forces = self.forces(sampled_points)
        forces.gradients[:] /= 4 * exaggeration
        return forces

    def _by_group(self, values: Array) -> Array:
        sums = np.bincount(self._members, values, len(self._sizes))
        return np.asarray(sums / np.maximum(self._sizes, 1))

    def _over_pairs(self, values: Array) -> float:
        return float(self._shares @ values @ self._shares)
