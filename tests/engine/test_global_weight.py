"""`--global-weight`: distances between clusters, at no cost to the clusters themselves."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from tsne_cli.engine.optimize import stress
from tsne_cli.engine.optimize.landmarks import Landmarks


def islands(rows):
    """Twelve classes on a plane, in families that share no neighbours, away from the origin."""
    rng = np.random.default_rng(1)
    labels = np.arange(rows) % 12
    centres = np.repeat([[0, 0], [90, 0], [90, 40], [200, 60]], 3, axis=0)
    centres = np.pad(centres + 10 * rng.normal(size=(12, 2)), [(0, 0), (0, 4)])
    return centres[labels] + rng.normal(size=(rows, 6)) + [0, 0, 400, 0, 0, 0], labels


def correlation(data, points, metric="euclidean"):
    some = slice(None, None, len(data) // 400 + 1)
    return spearmanr(pdist(data[some], metric), pdist(points[some])).statistic


def kept(data, points):
    one, other = (KDTree(each).query(each, 11)[1][:, 1:] for each in (data, points))
    return (one[:, :, None] == other[:, None]).any(axis=2).mean()


@pytest.mark.parametrize(
    "options",
    [
        {"method": "exact"},
        {"method": "fast"},
        {"optimizer": "adam"},
        {"dims": 3},
        {"metric": "manhattan"},
        {"metric": "cosine"},
        {"init": "random"},
    ],
    ids=str,
)
def test_far_clusters_end_far_apart(embed, same_label, options):
    data, labels = islands(360)
    plain, weighted = (embed(data, global_weight=w, **options).map for w in (0, 1))
    metric = options.get("metric", "euclidean").replace("manhattan", "cityblock")
    lost = [1 - correlation(data, points, metric) for points in (plain, weighted)]
    assert lost[1] < min(lost[0] / 2, 0.1)
    assert same_label(weighted, labels) > same_label(plain, labels) - 0.01


def test_a_line_gains_too(embed):
    data = np.random.default_rng(0).normal(size=(1200, 3))
    data[:, 0] += np.repeat([0, 15, 30, 45, 60, 200, 215, 400], 150)
    plain, weighted = (embed(data, dims=1, global_weight=w).map for w in (0, 1))
    assert 1 - correlation(data, weighted) < (1 - correlation(data, plain)) / 2


@pytest.mark.parametrize("form", ["sparse", "distances", "repeated", "started"])
def test_every_kind_of_input_gains(embed, form):
    data, options = islands(600)[0], {}
    given = data = data.repeat(20, axis=0) if form == "repeated" else data
    if form == "sparse":
        given = sparse.hstack([data, sparse.eye_array(600) / 10]).tocsr()
    elif form == "distances":
        given, options = squareform(pdist(data)), {"metric": "precomputed"}
    elif form == "started":
        options = {"start": data[:, :2]}
    assert correlation(data, embed(given, global_weight=1, **options).map) > 0.93


def test_digits_keep_their_neighbours_and_no_class_is_torn(embed, digits):
    data, labels = digits

    def whole_classes(points):
        distances, near = KDTree(points).query(points, 9)
        rows, slots = np.nonzero(distances < 6 * np.median(distances[:, -1]))
        links = sparse.coo_array((np.ones(len(rows)), (rows, near[rows, slots])))
        pieces = connected_components(links, directed=False)[1]
        return {n for n in range(10) if np.bincount(pieces[labels == n]).max() > 0.8 * 180}

    plain, weighted = (embed(data, global_weight=w) for w in (0, 1))
    assert correlation(data, weighted.map) > correlation(data, plain.map) + 0.07
    assert kept(data, weighted.map) > kept(data, plain.map) - 0.007
    assert whole_classes(weighted.map) >= whole_classes(plain.map) > {0, 5, 6}
    assert not weighted.outcome.warnings


@pytest.mark.parametrize("weight", [1, 3])
def test_loosely_tied_rows_are_not_thrown_out(embed, weight):
    """In fifty dimensions, the rim of a cluster is nobody's neighbour."""
    rng = np.random.default_rng(0)
    labels = np.arange(9000) % 9
    data = rng.normal(size=(9000, 50)) + 20 * np.eye(50)[labels // 3] + 6 * np.eye(50)[3 + labels]
    points = embed(data, global_weight=weight).map
    families = np.array([np.median(points[labels // 3 == n], axis=0) for n in range(3)])
    assert np.hypot(*(points - families[labels // 3]).T).max() < pdist(families).min() / 2


def test_one_wild_row_does_not_squeeze_the_rest(embed, same_label):
    data, labels = islands(1200)
    data[7] = 1e9
    points = embed(data, global_weight=1).map
    assert correlation(data[8:], points[8:]) > 0.93
    assert same_label(points, labels) > 0.95


@pytest.mark.parametrize("rows", [4, 5, 12])
def test_a_handful_of_rows(embed, rows):
    assert np.isfinite(embed(islands(rows)[0], global_weight=5).map).all()


def test_the_force_is_the_gradient_of_the_stress(monkeypatch):
    monkeypatch.setattr(stress, "POOLING", 1e-3)
    rng, rows = np.random.default_rng(0), np.arange(20, dtype=np.uint32)
    data = rng.normal(size=(20, 3))
    points, distances = 30 * data[:, :2], squareform(pdist(data)).astype(np.float32)
    term = stress.Stress(Landmarks(rows, rows, distances), rows, 1)
    wanted = distances - stress.OFFSET * distances.mean()

    on_map = squareform(pdist(points))
    size = np.square(on_map).mean()

    def loss(moved):
        return np.square(squareform(pdist(moved)) - size / (on_map * wanted).mean() * wanted).mean()

    nudge = 1e-4 * rng.normal(size=points.shape)
    slope = stress.STRENGTH / (4 * size) * (loss(points + nudge) - loss(points - nudge)) / 2
    gradient = term.forces(points).gradients.T
    assert (gradient * nudge).sum() == pytest.approx(slope, rel=1e-3)
    assert abs((gradient * points).sum()) < 1e-4 * abs(gradient * points).sum()
