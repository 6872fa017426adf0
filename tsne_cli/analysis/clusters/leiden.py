"""Leiden's method (Traag, Waltman and van Eck, 2019), which raises a graph's modularity.

Nodes move to the cluster that gains most. Each cluster is then refined into connected parts, and
the parts become the nodes of a smaller graph. A final cluster is one such node, and so connected.
"""

import numpy as np

from tsne_cli.analysis.clusters.network import Network, add_edges, tally_for
from tsne_cli.arrays import Indices, Offsets, slices
from tsne_cli.engine.native import Kernel

# The second starts from the first's clusters, and gains most of what further ones would.
ITERATIONS = 2
# Nodes take turns at random, or clusters would grow along the file. But they do so within this
# many, which lie together in memory.
SHUFFLED_NODES = 2**14
# Borders in a large graph creep for dozens of turns. The smaller graph moves them in a few.
MOST_TURNS = 3


def leiden(network: Network, resolution: float, seed: int) -> Indices:
    """Each node's cluster."""
    rng, clusters = np.random.default_rng(seed), np.arange(len(network.strengths), dtype=np.uint32)
    for _ in range(ITERATIONS):
        clusters = _improved(network, clusters, resolution / network.strengths.sum(), rng)
    return clusters


def _improved(
    network: Network, clusters: Indices, chance: float, rng: np.random.Generator
) -> Indices:
    """`chance` times two nodes' strengths is the weight that they would share in a random graph."""
    nodes = len(clusters)
    turns, tally = np.arange(nodes, dtype=np.uint32), tally_for(nodes)
    for block in slices(nodes, SHUFFLED_NODES):
        rng.shuffle(turns[block])
    totals = np.bincount(clusters, network.strengths, nodes).astype(np.int64)
    waiting, spare = np.ones(nodes, np.uint32), np.empty(nodes, np.uint32)
    move_nodes.bind(*network, chance, *tally)(
        MOST_TURNS * nodes, turns.copy(), waiting, spare, totals, clusters
    )
    parts = np.arange(nodes, dtype=np.uint32)
    refine.bind(*network, chance, *tally)(turns, clusters, network.strengths.copy(), parts)
    if (parts := without_gaps(parts)).max() == nodes - 1:
        return parts
    of_parts = np.empty(parts.max() + 1, np.uint32)
    of_parts[parts] = without_gaps(clusters)
    return _improved(network.between(parts), of_parts, chance, rng)[parts]


def without_gaps(numbers: Indices) -> Indices:
    return np.asarray(
        (np.cumsum(np.bincount(numbers) > 0, dtype=np.uint32) - np.uint32(1))[numbers]
    )


@Kernel.on_demand
def move_nodes(
    offsets: Offsets,
    targets: Indices,
    weights: Indices,
    strengths: Offsets,
    chance: float,
    links: Indices,
    linked: Indices,
    most_visits: int,
    queue: Indices,
    is_queued: Indices,
    empty: Indices,
    totals: Offsets,
    clusters: Indices,
) -> None:
    """A node that moves puts its neighbours in other clusters back in the queue."""
    nodes, empties = len(clusters), 0
    for cluster in range(nodes):
        empty[empties], empties = cluster, empties + (totals[cluster] == 0)
    head, queued = 0, nodes
    for _ in range(most_visits):
        if not queued:
            break
        node, head, queued = queue[head], (head + 1) * (head + 1 < nodes), queued - 1
        own, is_queued[node] = clusters[node], 0
        totals[own] -= strengths[node]
        listed = add_edges((offsets, targets, weights), node, clusters, (links, linked), 0)
        cost = np.float64(chance) * strengths[node]
        # A move must gain more than rounding could, so that no two undo each other for ever.
        best, most = own, links[own] - cost * totals[own] + 1e-6
        if most < 0:
            best, most = empty[empties - 1], 0.0
        for cluster in linked[:listed]:
            gain, links[cluster] = links[cluster] - cost * totals[cluster], 0
            if gain > most:
                best, most = cluster, gain
        if best != own:
            empties -= totals[best] == 0
            if totals[own] == 0:
                empty[empties], empties = own, empties + 1
            for other in targets[offsets[node] : offsets[node + 1]]:
                if clusters[other] != best and not is_queued[other]:
                    tail = head + queued
                    queue[tail - nodes * (tail >= nodes)], is_queued[other] = other, 1
                    queued += 1
        clusters[node] = best
        totals[best] += strengths[node]


@Kernel.on_demand
def refine(
    offsets: Offsets,
    targets: Indices,
    weights: Indices,
    strengths: Offsets,
    chance: float,
    links: Indices,
    linked: Indices,
    turns: Indices,
    clusters: Indices,
    totals: Offsets,
    parts: Indices,
) -> None:
    """A node that is still alone joins the part of its own cluster that gains most."""
    for node in turns:
        if totals[node] == strengths[node]:
            listed = add_edges((offsets, targets, weights), node, parts, (links, linked), 0)
            best, most = node, 0.0
            for part in linked[:listed]:
                gain = links[part] - np.float64(chance) * strengths[node] * totals[part]
                links[part] = 0
                if gain > most and clusters[part] == clusters[node]:
                    best, most = part, gain
            parts[node], totals[node] = best, 0
            totals[best] += strengths[node]
