"""Whether a group ends at a gap, or is a slice of a continuum. Leiden cuts either.

A cut through a continuum crosses about as many edges as any other cut there would. So the edges
from a group to its nearest are set against those across its own middle, on the way to that group.
"""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, IndexMatrix, rows_by_code, slices
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.matrices import dense, squared_lengths, sums_by_group

# Leiden finds the thinnest place in a continuum, which still has well over this share of the edges.
GAP = 0.2


class Borders(NamedTuple):
    """For each group."""

    nearest: Array
    """The other group that it shares most edges with or, if none, whose centre is nearest."""
    openness: Array
    """Those edges, as a share of the edges across its middle."""
    depths: Array
    """For each row, how far it is from its group's centre, squared."""

    def verdict(self, group: int) -> str:
        return "distinct" if self.openness[group] < GAP else "gradual"


def borders_of(space: Space, neighbors: IndexMatrix, groups: Array, count: int) -> Borders:
    """`groups` numbers them from 0. A row that is in none has the number `count`."""
    rows: Any = space.to_pivots() if space.metric == "precomputed" else space.matrix
    sizes, blocks = np.bincount(groups, minlength=count + 1), slices(len(groups), 2**14)
    centres = sums_by_group(rows, groups, count + 1) / np.maximum(sizes, 1)[:, None]

    def edges_from(block: slice) -> Array:
        pairs = groups[block, None].astype(np.int64) * (count + 1) + groups[neighbors[block]]
        return np.bincount(pairs.ravel(), minlength=(count + 1) ** 2)

    edges = sum(sum(space.pool.map(edges_from, blocks[some])) for some in slices(len(blocks), 32))
    edges = np.reshape(edges, (count + 1, -1))[:count, :count]
    edges = edges + edges.T
    apart = squared_lengths(centres[:count]) - 2 * centres[:count] @ centres[:count].T
    closeness = edges - (apart - apart.min()) / (2 * np.ptp(apart) + 1e-300)
    np.fill_diagonal(closeness, -np.inf)
    nearest = closeness.argmax(axis=1)
    along, depths = np.empty((2, len(groups)))

    def halve(group: int) -> Array:
        own, way = members[group], centres[nearest[group]] - centres[group]
        for some in (own[block] for block in slices(len(own), max(2**18 // len(way), 1))):
            offsets = dense(rows[some]) - centres[group]
            along[some], depths[some] = offsets @ way, squared_lengths(offsets)
        return np.asarray(own[np.argsort(along[own], kind="stable")[len(own) // 2 :]])

    members = rows_by_code(groups, count)
    halves = 2 * groups.astype(np.uint32)
    halves[np.concatenate(space.pool.map(halve, range(count)))] += 1

    def across(block: slice) -> Array:
        crossing = (halves[neighbors[block]] == halves[block, None] ^ 1).sum(axis=1)
        return np.bincount(groups[block], crossing, count + 1)[:count]

    inside = np.sum(space.pool.map(across, blocks), axis=0)
    openness = edges[np.arange(count), nearest] / np.maximum(inside, 1)
    return Borders(nearest, openness if count > 1 else np.ones(count), depths)
