"""Clusters against igraph's Leiden, and markers against scanpy's and illico's.

`explaining.py clusters fashion-70000`, or `explaining.py markers`. The peers get their input ready
made, as ours does, so these are times within one process.
"""

import random
import sys
import tracemalloc
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np
from inputs import WORK, prepare
from measure import TSNE, measure
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import tsne_cli
from tsne_cli.analysis.clusters.leiden import leiden
from tsne_cli.analysis.clusters.network import Network

ROUNDS = 3
CELLS, GENES, COUNTS_PER_CELL, CELL_TYPES = 100_000, 20_000, 1200, 12


def timed(work):
    started = perf_counter()
    result = work()
    return perf_counter() - started, result


def clusters(name: str) -> None:
    import igraph

    source = prepare(name)
    graph = tsne_cli.embed(source, normalize="none", clusters=True)._graph.graph
    neighbors, labels = graph.found.indices, np.load(source.with_name("labels.npy"))[graph.order]
    rows, k = neighbors.shape
    one_way = sparse.csr_array(
        (np.ones(rows * k), neighbors.ravel().astype(int), np.arange(rows + 1) * k)
    )
    edges = sparse.triu(one_way + one_way.T).tocoo()
    theirs = igraph.Graph(
        rows, np.column_stack([edges.row, edges.col]), edge_attrs={"weight": edges.data}
    )
    random.seed(0)
    tools = {
        "tsne": lambda seed: leiden(Network.of(neighbors), 1, seed).tolist(),
        "igraph": lambda _: (
            theirs.community_leiden("modularity", "weight", n_iterations=2).membership
        ),
    }
    rounds = [[timed(partial(tool, seed)) for tool in tools.values()] for seed in range(ROUNDS)]
    for tool, runs in zip(tools, zip(*rounds, strict=True), strict=True):
        modularity = np.mean([theirs.modularity(found, "weight") for _, found in runs])
        agreement = np.mean([adjusted_rand_score(labels, found) for _, found in runs])
        seconds = median(seconds for seconds, _ in runs)
        print(f"{tool:8}{seconds:7.2f} s, modularity {modularity:.4f}, Rand index {agreement:.3f}")
    plain = [
        TSNE,
        "embed",
        source,
        "-o",
        WORK / "map.csv",
        "--normalize",
        "none",
        "--no-plot",
        "-q",
    ]
    measure(*plain, "--clusters")
    ratios = [
        measure(*plain, "--clusters").seconds / measure(*plain).seconds for _ in range(ROUNDS)
    ]
    print(f"--clusters takes {median(ratios):.2f} times a plain run")


def cells():
    """Counts in which a tenth of the genes differ in each type."""
    import anndata

    rng = np.random.default_rng(0)
    types, shape = rng.integers(CELL_TYPES, size=CELLS), (CELL_TYPES, GENES)
    rates = rng.gamma(0.3, 1, GENES) * np.exp(
        1.5 * rng.normal(size=shape) * (rng.random(shape) < 0.1)
    )
    genes = np.empty((CELLS, COUNTS_PER_CELL), np.int32)
    for kind, own in enumerate(rates):
        genes[types == kind] = rng.choice(GENES, genes[types == kind].shape, p=own / own.sum())
    # Cells differ in depth, so that scaling them parts most ties, as it does in real data.
    is_read = rng.random(genes.shape, np.float32) < rng.uniform(0.5, 1, (CELLS, 1))
    starts = np.append(0, is_read.sum(axis=1).cumsum())
    counts = sparse.csr_matrix(
        (np.ones(starts[-1], np.float32), genes[is_read], starts), (CELLS, GENES)
    )
    counts.sum_duplicates()
    data = anndata.AnnData(counts, {"cell_type": types.astype(str)})
    data.obs["cell_type"] = data.obs["cell_type"].astype("category")
    return data


def markers() -> None:
    import scanpy
    from illico import asymptotic_wilcoxon

    data = cells()
    result, size = tsne_cli.embed(data, clusters=True), data.X.data.nbytes + data.X.indices.nbytes

    def ours():
        result._explanations.clear()
        return result.explain(by="cell_type").markers

    scanpy.pp.normalize_total(data)
    scanpy.pp.log1p(data)
    tools = {
        "tsne": ours,
        "illico": lambda: asymptotic_wilcoxon(
            data, is_log1p=True, group_keys="cell_type", n_threads=result.setup.threads
        ),
    }
    rounds = [[timed(tool)[0] for tool in tools.values()] for _ in range(1 + ROUNDS)]
    seconds = dict(zip(tools, np.median(rounds[1:], axis=0), strict=True))
    seconds["scanpy"] = timed(
        lambda: scanpy.tl.rank_genes_groups(data, "cell_type", method="wilcoxon")
    )[0]
    for tool, own in seconds.items():
        print(f"{tool:8}{own:7.2f} s, {own / seconds['tsne']:.1f} times ours")
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    print(f"beside the matrix of {size / 1e6:.0f} MB, ours takes {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    {"clusters": clusters, "markers": markers}[sys.argv[1]](*sys.argv[2:])
