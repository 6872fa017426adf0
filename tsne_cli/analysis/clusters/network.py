"""An undirected graph with whole-number weights, and the smaller graph between its parts."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import IndexMatrix, Indices, Offsets, offsets_of
from tsne_cli.engine.native import Kernel, helper


class Network(NamedTuple):
    """In CSR form, without loops. With no `weights` each edge weighs 1, and one may come twice."""

    offsets: Offsets
    targets: Indices
    weights: Indices
    strengths: Offsets
    """Each node's weight in all, with that of the edges inside it."""

    @staticmethod
    def of(neighbors: IndexMatrix) -> Network:
        """Two rows are joined once if either is the other's neighbour, and twice if both are."""
        rows, k = neighbors.shape
        strengths = np.full(rows, k, np.int64)
        offsets, targets = np.zeros(rows + 1, np.int64), np.empty(2 * rows * k, np.uint32)
        link_both_ways(np.ascontiguousarray(neighbors), strengths, offsets, targets)
        return Network(offsets, targets, np.empty(0, np.uint32), strengths)

    def between(self, parts: Indices) -> Network:
        """With a node for each part. They are numbered from 0 without gaps."""
        count = int(parts.max()) + 1
        members, ends = np.empty_like(parts), offsets_of(np.bincount(parts))[:-1].copy()
        targets, weights = np.empty((2, min(int(self.offsets[-1]), count**2)), np.uint32)
        smaller = Network(
            np.zeros(count + 1, np.int64), targets, weights, np.zeros(count, np.int64)
        )
        merge_nodes.bind(*self, parts, members, ends, *smaller)(*tally_for(count))
        return smaller


def tally_for(parts: int) -> tuple[Indices, Indices]:
    """For each part the weight of a node's edges to it, and a list of the parts that have any."""
    return np.zeros(parts, np.uint32), np.empty(parts + 1, np.uint32)


@helper
def add_edges(network: Any, node: Any, parts: Indices, tally: Any, listed: Any) -> Any:
    """Returns the list's new length. Whoever reads the tally clears it."""
    (offsets, targets, weights), (links, linked) = network, tally
    for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
        part = parts[targets[edge]]
        linked[np.uint64(listed)] = part
        listed += links[part] == 0
        links[part] += weights[edge] if len(weights) else np.uint32(1)
    return listed


@Kernel.on_demand
def link_both_ways(
    neighbors: IndexMatrix, strengths: Offsets, offsets: Offsets, targets: Indices
) -> None:
    rows, k = neighbors.shape
    for row in range(rows):
        for slot in range(k):
            strengths[neighbors[row, slot]] += 1
    # Each row's end starts at its beginning, and moves up as its edges come.
    for row in range(rows - 1):
        offsets[row + 2] = offsets[row + 1] + strengths[row]
    for row in range(rows):
        for slot in range(k):
            other = neighbors[row, slot]
            targets[offsets[row + 1]], targets[offsets[other + 1]] = other, row
            offsets[row + 1] += 1
            offsets[other + 1] += 1


@Kernel.on_demand
def merge_nodes(
    offsets: Offsets,
    targets: Indices,
    weights: Indices,
    strengths: Offsets,
    parts: Indices,
    members: Indices,
    ends: Offsets,
    merged_offsets: Offsets,
    merged_targets: Indices,
    merged_weights: Indices,
    merged_strengths: Offsets,
    links: Indices,
    linked: Indices,
) -> None:
    """`ends` comes in as where each part's members begin."""
    for node in range(len(parts)):
        members[ends[parts[node]]] = node
        ends[parts[node]] += 1
    edges = 0
    for part in range(len(ends)):
        listed = 0
        for place in range(ends[part - 1] if part else 0, ends[part]):
            listed = add_edges(
                (offsets, targets, weights), members[place], parts, (links, linked), listed
            )
            merged_strengths[part] += strengths[members[place]]
        for other in linked[:listed]:
            if other != part:
                merged_targets[edges], merged_weights[edges], edges = other, links[other], edges + 1
            links[other] = 0
        merged_offsets[part + 1] = edges
