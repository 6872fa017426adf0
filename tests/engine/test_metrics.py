import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tsne_cli.engine.prepare import prepare_space

METRICS = pytest.mark.parametrize("metric", ["cosine", "correlation", "manhattan"])
SCIPY_NAMES = {"manhattan": "cityblock"}


def distances_in(space):
    return np.sqrt(space.squared_distances(slice(None))) * space.unit


@METRICS
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_distances_match_scipy(pool, blobs, metric, store):
    data = np.maximum(blobs(150, width=70)[0], 0)
    space = prepare_space(store(data), metric, 0, pool)[0]
    truth = cdist(data, data, SCIPY_NAMES.get(metric, metric))
    np.testing.assert_allclose(distances_in(space), truth, rtol=1e-4, atol=1e-6)


@METRICS
def test_the_search_finds_the_metrics_own_neighbours(pool, blobs, metric):
    rng = np.random.default_rng(0)
    data = blobs(12_000, classes=30)[0] * rng.uniform(0.2, 5, (12_000, 1)) + rng.normal(
        size=(12_000, 1)
    )
    space = prepare_space(data, metric, 0, pool)[0]
    search = space.search(30)
    block = search.blocks[len(search.blocks) // 2]
    found, rows = search.neighbors(block), search.order[block]
    truth = cdist(data[rows], data, SCIPY_NAMES.get(metric, metric))
    measured = np.take_along_axis(truth, search.order[found.indices].astype(int), axis=1)
    np.testing.assert_allclose(
        np.sqrt(found.distances) * space.unit, measured, rtol=1e-2, atol=1e-5
    )
    assert np.mean(measured <= np.sort(truth)[:, [30]] * 1.001) > 0.95


@pytest.mark.parametrize("method", ["exact", "fast"])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angles_part_classes_that_differ_in_shape_only(embed, same_label, metric, method):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 8
    data = rng.normal(size=(8, 20))[labels] + 0.3 * rng.normal(size=(400, 20))
    data *= 10 ** rng.uniform(-20, 20, (400, 1))
    if metric == "correlation":
        data += data.std(axis=1, keepdims=True) * rng.uniform(-50, 50, (400, 1))
    assert same_label(embed(data, metric=metric, method=method).map, labels) > 0.98
    assert same_label(embed(data, method=method).map, labels) < 0.6


@pytest.mark.parametrize("method", ["exact", "fast"])
def test_manhattan_parts_classes_despite_wild_cells(embed, same_label, method):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 4
    data = 0.5 * rng.normal(size=(4, 200))[labels] + 0.1 * rng.normal(size=(400, 200))
    data[np.arange(400), rng.integers(50, size=400)] += 30
    assert same_label(embed(data, metric="manhattan", method=method).map, labels) > 0.98
    assert same_label(embed(data, method=method).map, labels) < 0.8


@pytest.mark.parametrize(
    ("metric", "aimless"), [("cosine", 0), ("correlation", 0), ("correlation", 0.1)]
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_rows_without_a_direction_are_alike_and_1_from_the_rest(
    pool, blobs, metric, aimless, store
):
    data = blobs(50)[0]
    data[:3] = aimless
    distances = distances_in(prepare_space(store(data), metric, 0, pool)[0])
    np.testing.assert_allclose(distances[:3, :3], 0, atol=1e-6)
    np.testing.assert_allclose(distances[:3, 3:], 1, rtol=1e-5)


@METRICS
@pytest.mark.parametrize("rows", [200, 4000])
def test_all_zero_rows_form_a_group_of_their_own(embed, blobs, same_label, metric, rows):
    data, labels = blobs(rows)
    data[::10], labels[::10] = 0, 9
    assert same_label(embed(data, metric=metric).map, labels) > 0.97


@METRICS
def test_automatic_pca_keeps_the_metrics_neighbours(pool, metric):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(600, 20)) @ rng.normal(size=(20, 300)) + 3
    data *= 10 ** rng.uniform(-2, 2, (600, 1)) if metric != "manhattan" else 1
    space, projection = prepare_space(data, metric, None, pool)
    assert projection.components == (0 if metric == "manhattan" else 50)
    truth = cdist(data, data, SCIPY_NAMES.get(metric, metric))
    np.testing.assert_allclose(distances_in(space), truth, rtol=1e-2, atol=1e-4)
