"""Data that once gave a misleading map or score."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.feature_extraction.text import TfidfTransformer

from tsne_cli import embed, load


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def nearest(points, rows, k=10):
    return KDTree(points).query(points[rows], k + 1)[1][:, 1:]


def together(points, group):
    return np.isin(nearest(points, group, min(len(group) - 1, 10)), group).mean()


def kept(data, points):
    rows = np.arange(0, len(data), 4)
    return (nearest(data, rows)[:, :, None] == nearest(points, rows)[:, None]).any(axis=2).mean()


def quality(data, **options):
    return embed(data, **options).report["quality"]


def test_rare_groups_from_many_clusters_stay_whole(blobs, rng):
    data = blobs(100_000, width=50, classes=30)[0]
    groups = np.split(rng.choice(len(data), 45, replace=False), [10, 25])
    for column, group in enumerate(groups):
        data[group, column] += 70
    points = embed(data, normalize="none").points
    assert min(together(points, group) for group in groups) >= 0.9


def test_documents_that_share_a_few_rare_words_stay_together(rng, tmp_path):
    rows, words = 6000, 10_000
    zipf = 1 / np.arange(1, words - 7)
    used = rng.choice(words - 8, (rows, 60), p=zipf / zipf.sum())
    used[:, :20] = used[:, :20] % 200 + 200 * rng.integers(1, 40, (rows, 1))
    group = rng.choice(rows, 12, replace=False)
    used[group, :8] = np.arange(words - 8, words)
    places = np.arange(rows).repeat(60), used.ravel()
    data = TfidfTransformer().fit_transform(sparse.csr_array((np.ones(used.size), places)))
    result = embed(data)
    assert together(result.points, group) >= 0.9

    result.save(tmp_path / "m.npz")
    assert (tmp_path / "m.npz").stat().st_size < 20 * data.nnz
    again = load(tmp_path / "m.npz").transform(data[:200])
    np.testing.assert_array_equal(again.points, result.points[:200])


def test_small_islands_stay_outside_a_large_cluster(rng):
    islands = np.arange(20).repeat(150)
    data = rng.normal(size=(33_000, 30))
    data[30_000:] += 6 * rng.normal(size=(20, 30))[islands]
    large, small = np.split(embed(data, normalize="none").points, [30_000])
    centres = small.reshape(20, 150, 2).mean(axis=1)
    rim = np.quantile(np.linalg.norm(large - large.mean(axis=0), axis=1), 0.9)
    assert np.linalg.norm(centres - large.mean(axis=0), axis=1).min() > rim


@pytest.mark.parametrize(("rows", "copies"), [(400, 100), (5000, 963), (40_000, 36_000)])
def test_identical_rows_are_one_spot(blobs, same_label, rows, copies):
    data, labels = blobs(rows)
    data[:copies] = data[0]
    points = embed(data).points
    assert not np.ptp(points[:copies], axis=0).any()
    assert same_label(points[copies:], labels[copies:]) > 0.99


@pytest.mark.filterwarnings("ignore::tsne_cli.errors.TsneWarning")
@pytest.mark.parametrize("rows", [600, 3000])
def test_equidistant_rows_are_not_laid_out_by_number(rows):
    points = embed(np.eye(rows, dtype=np.float32), normalize="none", pca=0).points
    numbers = np.arange(rows)
    # Two random row numbers are a third of the rows apart.
    assert abs(nearest(points, numbers) - numbers[:, None]).mean() > 0.3 * rows
    assert abs(np.corrcoef(np.linalg.norm(points, axis=1), numbers)[0, 1]) < 0.15


@pytest.mark.parametrize("width", [1, 5])
def test_a_straight_line_is_not_torn(rng, width):
    line = np.linspace(0, 1, 10_000)[:, None] * rng.normal(size=width)
    steps = np.linalg.norm(np.diff(embed(line, normalize="none").points, axis=0), axis=1)
    assert steps.max() < 2


@pytest.mark.parametrize("gaps", [297, 140, 50])
def test_rows_with_many_gaps_do_not_shape_the_map(blobs, gaps):
    data = blobs(3005, width=300, classes=4)[0]
    gappy = data.copy()
    gappy[:5, :gaps] = np.nan
    points = embed(gappy).points
    assert np.isnan(points[:5]).all() == (gaps > 150)
    assert kept(data[5:], points[5:]) > kept(data[5:], embed(data[5:]).points) - 0.015


def test_neighbours_are_judged_before_pca(rng):
    data = rng.normal(size=(2000, 100))
    result = embed(data, normalize="none", pca=3)
    reported = result.report["quality"]["neighbors_kept"]
    assert reported == pytest.approx(kept(data, result.points), abs=0.01)


def test_a_tied_neighbour_is_not_lost(rng):
    assert quality(np.eye(20)[rng.integers(20, size=5000)])["neighbors_kept"] > 0.99


@pytest.mark.parametrize("shape", [(12, 5), (150, 30), (3000, 4), (3000, 300)])
def test_noise_of_any_size_is_called_noise(rng, shape):
    assert quality(rng.normal(size=shape))["like_noise"]


def test_structure_is_not_called_noise_however_low_it_scores(blobs):
    scores = quality(blobs(20_000, width=100, classes=30)[0])
    assert scores["neighbors_kept"] + scores["distance_correlation"] < 0.72
    assert not scores["like_noise"]
