import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_swiss_roll
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

import tsne_cli
from tsne_cli.analysis.clusters.leiden import leiden
from tsne_cli.analysis.clusters.network import Network

RNG = np.random.default_rng(0)


def graph_of(data, k=15):
    search = NearestNeighbors(n_neighbors=k).fit(data)
    one_way = sparse.csr_array(search.kneighbors_graph())
    return Network.of(search.kneighbors()[1].astype(np.uint32)), one_way + one_way.T


def modularity(weights, clusters):
    members = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    between = (members @ weights @ members.T).toarray() / weights.sum()
    return between.trace() - np.square(between.sum(axis=1)).sum()


def as_matrix(network):
    count = network.offsets[-1]
    weights = network.weights[:count] if len(network.weights) else np.ones(count)
    shape = (len(network.strengths),) * 2
    return sparse.csr_array((weights, network.targets[:count], network.offsets), shape).toarray()


def test_a_network_and_its_parts_hold_the_graphs_weights():
    network, weights = graph_of(RNG.normal(size=(300, 4)))
    np.testing.assert_array_equal(as_matrix(network), weights.toarray())
    members = np.eye(7)[parts := np.arange(300, dtype=np.uint32) % 7]
    between, smaller = members.T @ weights @ members, network.between(parts)
    np.testing.assert_array_equal(smaller.strengths, between.sum(axis=1))
    np.testing.assert_array_equal(as_matrix(smaller), between - np.diag(between.diagonal()))


def test_digits_get_the_modularity_that_igraph_finds(digits):
    network, weights = graph_of(digits[0])
    clusters = leiden(network, 1, 0)
    assert modularity(weights, clusters) > 0.8662 - 0.005
    assert adjusted_rand_score(digits[1], clusters) > 0.87


@pytest.mark.parametrize("resolution", [0.1, 1, 10])
@pytest.mark.parametrize(("width", "k"), [(1, 3), (2, 5), (30, 15)])
def test_every_cluster_is_connected(width, k, resolution):
    network, weights = graph_of(RNG.normal(size=(3000, width)), k)
    clusters = leiden(network, resolution, 0)
    inside = weights.multiply(clusters[:, None] == clusters).tocsr()
    inside.eliminate_zeros()
    assert connected_components(inside)[0] == clusters.max() + 1


def test_clusters_count_from_the_largest_and_leave_the_map_as_it_is(digits):
    plain, coarse, fine = (
        tsne_cli.embed(digits[0], **o) for o in ({}, {"clusters": True}, {"resolution": 5})
    )
    sizes = np.bincount(coarse.table["cluster"])
    assert sizes[0] == 0
    assert (np.diff(sizes[1:]) <= 0).all()
    assert fine.table["cluster"].max() > coarse.table["cluster"].max()
    np.testing.assert_array_equal(coarse.points, plain.points)
    assert plain.explain().lines == coarse.report["clusters"]


def test_clusters_come_from_the_data_whatever_the_map_and_the_threads(blobs):
    data = blobs(9000)[0]
    ways = {"threads": 1}, {"threads": 5, "dims": 1, "init": "random", "iterations": 300}
    one, other = (tsne_cli.embed(data, clusters=True, **way).table["cluster"] for way in ways)
    np.testing.assert_array_equal(one, other)


def test_identical_rows_share_a_cluster(blobs):
    data = blobs(1000)[0]
    data[::3] = data[0]
    table = tsne_cli.embed(data, clusters=True, audit=True).table
    assert table["cluster"][::3].nunique() == 1
    assert set(table["duplicate_of"][3::3]) == {"1"}


def verdicts(data):
    return [line["verdict"] for line in tsne_cli.embed(data, clusters=True).report["clusters"]]


@pytest.mark.parametrize(
    "data",
    [
        *(RNG.normal(size=shape) for shape in [(200, 5), (3000, 2), (3000, 10), (2000, 100)]),
        *(make_swiss_roll(rows, noise=0.1, random_state=1)[0] for rows in (1000, 8000)),
    ],
)
def test_a_continuum_has_no_two_distinct_clusters(data):
    assert len(found := verdicts(data)) > 3
    assert found.count("distinct") < 2


def test_digits_and_blobs_are_mostly_distinct(digits, blobs):
    for data in (digits[0], blobs(2000)[0]):
        assert 2 * (found := verdicts(data)).count("distinct") > len(found)
