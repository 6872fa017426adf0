from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from tsne_cli.engine.prepare import prepare_space
from tsne_cli.engine.preprocess.centering import center_and_scale


def decaying(rows, width, decay):
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(width, width))).Q
    return rng.normal(size=(rows, width)) * decay ** np.arange(width) @ rotation + 3


def reduced(data, components, pool):
    space, projection = prepare_space(data, "euclidean", components, pool)
    return SimpleNamespace(
        matrix=space.matrix,
        components=projection.components,
        variance_kept=projection.variance_kept,
    )


def overlap(one, other):
    a, b = (NearestNeighbors(n_neighbors=10).fit(m).kneighbors()[1] for m in (one, other))
    return (a[:, :, None] == b[:, None]).any(axis=2).mean()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(500, 40), (500, 400), (30, 400)])
def test_components_match_scikit_learn(pool, shape, store):
    data = decaying(*shape, 0.85)
    ours, theirs = reduced(store(data), 5, pool), PCA(5, svd_solver="full").fit(data)
    assert ours.variance_kept == pytest.approx(theirs.explained_variance_ratio_.sum(), abs=1e-3)
    agreement = np.corrcoef(ours.matrix.T, theirs.transform(data).T)[:5, 5:].diagonal()
    assert (abs(agreement) > 0.999).all()


def test_the_empty_columns_of_hashed_features_cost_nothing(pool):
    data = decaying(200, 40, 0.85)
    rows, columns = np.indices(data.shape).reshape(2, -1)
    hashed = sparse.csr_array((data.ravel(), (rows, columns * 50_000)))
    assert center_and_scale(hashed, pool).matrix.shape == (200, 40)
    assert overlap(reduced(hashed, None, pool).matrix, data) == 1


def test_auto_follows_the_data(pool):
    widths = [reduced(decaying(1500, 400, d), None, pool).components for d in (0.9, 0.985, 1)]
    assert widths[0] == 50 < widths[1] < 400
    assert widths[2] == 0


def test_auto_keeps_the_insides_of_islands_that_hold_all_the_variance(pool):
    data = decaying(1500, 300, 0.985)
    data[:750, 0] += 1000
    assert overlap(reduced(data, None, pool).matrix, data) > 0.8


@pytest.mark.parametrize("rows", [1500, 5000, 12_000])
def test_auto_costs_a_map_of_dense_curves_under_a_hundredth_of_its_neighbours(pool, embed, rows):
    rng = np.random.default_rng(0)
    waves = np.cos(rng.uniform(0, 7, (rows, 1)) * np.arange(1, 41) + np.arange(40))
    data = waves @ rng.normal(size=(40, 100)) / 2 + 0.5 * rng.normal(size=(rows, 100))
    with_pca, without = embed(reduced(data, None, pool).matrix), embed(data)
    assert overlap(with_pca.map, data) > overlap(without.map, data) - 0.01


def test_a_wild_row_takes_no_component(pool):
    data = decaying(1000, 30, 0.7)
    clean = reduced(data, 3, pool).matrix
    data[0] = 1e12
    assert overlap(reduced(data, 3, pool).matrix[1:], clean[1:]) > 0.8


@pytest.mark.parametrize("components", [0, 20, 99])
def test_asking_for_no_fewer_columns_changes_nothing(pool, components):
    result = reduced(sparse.csr_array(decaying(50, 20, 0.9)), components, pool)
    assert (result.matrix.shape, result.components, result.variance_kept) == ((50, 20), 0, None)
