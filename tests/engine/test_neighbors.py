import numpy as np
import pytest
from sklearn.neighbors import KDTree, NearestNeighbors

from tsne_cli.arrays import sample_rows
from tsne_cli.engine.neighbors import search as cell_search
from tsne_cli.engine.neighbors.cells.index import CellIndex
from tsne_cli.engine.neighbors.cells.kmeans import split_into_cells
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import exact_neighbors, search_rows
from tsne_cli.engine.preprocess.centering import center_and_scale
from tsne_cli.mentions import spelled


def search_all(data, k, pool):
    """The search, the rows in its order, and what it finds for them."""
    matrix = center_and_scale(data, pool).matrix
    search = search_rows(matrix, k, pool)
    found = Neighbors.stack(pool.map(search.neighbors, search.blocks))
    return search, matrix[search.order].astype(float), found


def recall(matrix, found, k):
    rows = np.arange(0, len(matrix), 37)
    truth = KDTree(matrix).query(matrix[rows], k + 1, return_distance=False)[:, 1:]
    return (truth[:, :, None] == found.indices[rows, None]).any(axis=2).mean()


@pytest.mark.parametrize(("rows", "k"), [(4, 3), (91, 90), (513, 7), (3000, 90), (3000, 900)])
def test_a_small_input_is_searched_exactly(pool, blobs, rows, k):
    _, matrix, found = search_all(blobs(rows)[0], k, pool)
    truth = NearestNeighbors(n_neighbors=k).fit(matrix).kneighbors()[0] ** 2
    np.testing.assert_allclose(np.sort(found.distances), truth, rtol=1e-3)
    apart = np.square(matrix[:50, None] - matrix[found.indices[:50]]).sum(axis=2)
    np.testing.assert_allclose(found.distances[:50], apart, rtol=1e-3)
    assert (np.diff(found.indices.astype(int)) > 0).all()


@pytest.mark.parametrize("width", [3, 12, 40])
def test_the_probes_follow_the_data(pool, monkeypatch, width):
    monkeypatch.setattr(cell_search, "FEWEST_PROBES", 1)
    search, matrix, found = search_all(
        np.random.default_rng(0).normal(size=(20_000, width)), 90, pool
    )
    measured = recall(matrix, found, 30)
    assert measured > 0.98
    assert search.recall == pytest.approx(measured, abs=0.01)


def test_a_search_that_reaches_its_limit_says_so(prepare, monkeypatch):
    monkeypatch.setattr(cell_search, "FEWEST_PROBES", 1)
    monkeypatch.setattr(cell_search, "MOST_PROBES", 10)
    [warning] = prepare(np.random.default_rng(0).normal(size=(8000, 40))).warnings
    assert "`pca`" in spelled(warning)


@pytest.mark.parametrize(("rows", "islands"), [(1000, 3), (12_000, 3), (12_000, 300)])
def test_neighbours_inside_far_islands_are_found(pool, rows, islands):
    rng = np.random.default_rng(0)
    data = (
        rng.normal(size=(rows, 8)) + 1e4 * rng.normal(size=(islands, 8))[np.arange(rows) % islands]
    )
    _, matrix, found = search_all(data, 30, pool)
    assert recall(matrix, found, 30) > 0.99


def test_a_repeated_row_is_not_its_own_neighbour(pool):
    data = np.random.default_rng(0).normal(size=(4, 5))[np.arange(10_000) % 4]
    _, matrix, found = search_all(data, 90, pool)
    assert (found.indices != np.arange(10_000)[:, None]).all()
    assert (matrix[found.indices] == matrix[:, None]).all()


def test_exact_neighbours_span_every_stretch(pool, blobs):
    matrix = center_and_scale(blobs(30_000)[0], pool).matrix
    rows = np.arange(0, 30_000, 211, dtype=np.uint32)
    truth = KDTree(matrix).query(matrix[rows], 11)[0][:, 1:] ** 2
    np.testing.assert_allclose(exact_neighbors(matrix, rows, 10, pool).distances, truth, rtol=1e-3)


def test_estimates_stay_near_the_true_distances(pool, blobs):
    matrix = center_and_scale(blobs(20_000)[0], pool).matrix
    search = search_rows(matrix, 90, pool)
    found, ordered = search.neighbors(block := search.blocks[3], 0.05), matrix[search.order]
    true = np.square(ordered[found.indices] - ordered[block, None]).sum(axis=2)
    errors = (found.distances - true) / true.max(axis=1, keepdims=True)
    assert 0 < errors.std(axis=1).mean() < 0.01
    assert abs(errors).max() < 0.1


def test_tight_groups_inside_cells_keep_their_true_order(pool):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(300, 20)).repeat(40, axis=0) + 1e-3 * rng.normal(size=(12_000, 20))
    _, matrix, found = search_all(data, 15, pool)
    assert recall(matrix, found, 15) > 0.99


def test_equal_distances_make_no_hubs(pool):
    data = np.random.default_rng(0).integers(2, size=(20_000, 5)).astype(np.float32)
    search = search_rows(data, 30, pool, "manhattan")
    found = Neighbors.stack(map(search.neighbors, search.blocks))
    assert not found.distances.any()
    assert np.bincount(found.indices.ravel()).max() < 3 * 30


def test_a_row_among_tiny_cells_still_gets_all_its_neighbours(pool, blobs):
    matrix = center_and_scale(blobs(9000)[0], pool).matrix
    index = CellIndex(matrix, split_into_cells(matrix, pool), pool)
    places = np.arange(0, 9000, 90, dtype=np.uint32)
    found = index.nearest(index.rows_at(places), places, 500, 1)
    assert (np.diff(found.indices.astype(int)) > 0).all()
    assert (found.indices != places[:, None]).all()


def test_regrouping_lets_fewer_probes_do(pool):
    matrix = np.random.default_rng(0).standard_normal((30_000, 12), np.float32)
    index, rows = CellIndex(matrix, split_into_cells(matrix, pool), pool), sample_rows(30_000, 500)
    true = exact_neighbors(matrix, rows, 30, pool).indices
    before, after = (
        i.probes_needed(matrix[rows], true, pool) for i in (index, index.regrouped(pool))
    )
    assert after.mean() < 0.95 * before.mean()


def test_some_rows_are_searched_as_their_copy_would_be(pool, blobs):
    matrix = center_and_scale(blobs(10_000)[0], pool).matrix
    taken = sample_rows(10_000, 8000)
    searches = search_rows(matrix, 30, pool, taken=taken), search_rows(matrix[taken], 30, pool)
    np.testing.assert_equal(*((s.order, tuple(s.neighbors(s.blocks[5]))) for s in searches))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_new_rows_neighbours_do_not_depend_on_its_company(pool, blobs, metric):
    matrix = center_and_scale(blobs(12_000)[0], pool).matrix
    search, new = search_rows(matrix[:10_000], 15, pool, metric), matrix[10_000:]
    new[::7] *= 3
    together = search.neighbors_of_new(new, pool)
    for rows in (slice(0, 1), slice(5, 6), slice(100, 1900, 3)):
        alone = search.neighbors_of_new(np.ascontiguousarray(new[rows]), pool)
        np.testing.assert_equal(tuple(alone), tuple(together.at(rows)))
