"""Clusters of the neighbour graph, and whether a gap parts each from the rest."""

import numpy as np

from tsne_cli.analysis.clusters.leiden import leiden
from tsne_cli.analysis.clusters.network import Network
from tsne_cli.analysis.row_graph import RowGraph
from tsne_cli.arrays import Array
from tsne_cli.settings import DEFAULT_RESOLUTION


def find_clusters(
    graph: RowGraph, resolution: float | None, seed: int, copies: Array | None
) -> Array:
    """Each row's cluster, from 1 by falling size. Identical rows share one."""
    network = Network.of(graph.graph.found.indices)
    clusters = graph.by_row(leiden(network, resolution or DEFAULT_RESOLUTION, seed))
    clusters = clusters if copies is None else clusters[copies]
    by_size = np.argsort(-np.bincount(clusters), kind="stable")
    return np.asarray((np.argsort(by_size) + 1).astype(np.int32)[clusters])
