import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist

from tsne_cli.engine.affinities.islands import find_islands
from tsne_cli.engine.forces.anchors import Anchors


@pytest.mark.parametrize("links", [0, 200, 400, 3000])
def test_islands_are_scipys_connected_components(links):
    ends = np.random.default_rng(0).integers(500, size=(2, links))
    graph = sparse.csr_array((np.ones(links), ends), (500, 500))
    components = connected_components(graph, directed=False)[1]
    first_rows = np.unique(components, return_index=True)[1][components]
    parts = [
        (first, part.indptr.astype(np.int64), part.indices.astype(np.uint32))
        for first, part in ((0, graph[:170]), (170, graph[170:]))
    ]
    for compiled in (True, False):
        np.testing.assert_array_equal(find_islands(500, parts, compiled), first_rows)


def test_anchors_move_whole_islands_and_neither_shift_nor_swell_the_map():
    rng = np.random.default_rng(0)
    islands = rng.choice(np.array([0, 3, 4, 9], np.uint32), 300, p=[0.1, 0.2, 0.3, 0.4])
    start, points = rng.normal(size=(2, 10, 2))[:, islands] + rng.normal(size=(2, 300, 2)) / 10
    forces = points.copy()
    Anchors(islands, start).pull(points, forces)
    pulls = forces - points
    assert len(np.unique(pulls.round(9), axis=0)) == 4
    np.testing.assert_allclose([*pulls.sum(axis=0), np.vdot(pulls, points)], 0, atol=1e-9)
    assert np.vdot(pulls, start) > 0


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(("method", "rows"), [("exact", 240), ("fast", 240), ("fast", 3000)])
def test_unlike_families_of_islands_lie_apart(embed, method, rows, dims):
    labels = np.arange(rows) % 8
    data = np.random.default_rng(0).normal(size=(rows, 9))
    data[:, :8] += 30 * np.eye(8)[labels]
    data[:, 8] += 200 * (labels // 4)
    points = embed(data, method=method, dims=dims, perplexity=8).map
    apart = pdist([points[labels == label].mean(axis=0) for label in range(8)])
    is_kin = pdist(np.arange(8)[:, None] // 4) == 0
    # Left to repulsion, the factor is at most 1.35.
    assert apart[~is_kin].mean() > 2 * apart[is_kin].mean()
