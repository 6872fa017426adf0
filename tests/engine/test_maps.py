"""Outcomes: the maps that the engine makes of easy and of hard data."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.neighbors import NearestNeighbors

from tsne_cli.analysis.scores import distance_correlation, scores_of
from tsne_cli.arrays import sample_rows
from tsne_cli.engine.optimize import step
from tsne_cli.errors import TsneError

# One size for each of: exact, fast on the tree, and fast with cells and the grid.
SIZES = pytest.mark.parametrize("rows", [200, 1000, 8000])


def kept(data, points):
    a, b = (NearestNeighbors(n_neighbors=10).fit(m).kneighbors()[1] for m in (data, points))
    return (a[:, :, None] == b[:, None]).any(axis=2).mean()


@pytest.mark.parametrize("seed", range(3))
def test_digits_are_mapped_as_well_as_opentsne_maps_them(embed, digits, same_label, seed):
    result = embed(digits[0], seed=seed)
    # openTSNE 1.0.4 gives 0.7546, 0.5865 and 0.9814.
    assert result.kl < 0.7546
    assert kept(digits[0], result.map) > 0.5835
    assert same_label(result.map, digits[1]) > 0.9714


@pytest.mark.parametrize("init", ["pca", "random"])
@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
@pytest.mark.parametrize("method", ["exact", "fast"])
def test_every_method_optimiser_and_start_parts_the_classes(
    embed, blobs, same_label, method, optimizer, init
):
    data, labels = blobs(400)
    assert same_label(embed(data, method=method, optimizer=optimizer, init=init).map, labels) > 0.98


@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
def test_moving_the_points_in_blocks_changes_no_bit(embed, blobs, monkeypatch, optimizer):
    data = blobs(500)[0]
    whole = embed(data, optimizer=optimizer, iterations=100).map
    monkeypatch.setattr(step, "MOVED_ROWS", 192)  # Whole vectors, which round as they did.
    np.testing.assert_array_equal(embed(data, optimizer=optimizer, iterations=100).map, whole)


def test_adam_spreads_a_large_map(embed, blobs):
    data = blobs(6000)[0]
    assert embed(data, optimizer="adam").kl < 1.1 * embed(data).kl


@SIZES
def test_offset_and_scale_do_not_matter(embed, blobs, rows):
    data = blobs(rows)[0]
    plain = embed(data)
    for moved in (data + 1e9, data * 1e-30, data * 1e30, data * 1e-300, data * 1e300):
        result = embed(moved)
        assert result.kl == pytest.approx(plain.kl, rel=0.05)
        assert kept(data, result.map) > kept(data, plain.map) - 0.02


@SIZES
def test_one_wild_row_leaves_the_rest_as_they_were(embed, blobs, rows):
    data = blobs(rows)[0]
    plain = kept(data[1:], embed(data[1:]).map)
    data[0] = 1e12
    assert kept(data[1:], embed(data).map[1:]) > plain - 0.02


@SIZES
def test_far_islands_keep_their_insides(embed, blobs, rows):
    data = blobs(rows, classes=1)[0]
    near, far = data.copy(), data.copy()
    near[::2, 0] += 30
    far[::2, 0] += 1e4
    assert kept(near, embed(far).map) > kept(near, embed(near).map) - 0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [200, 2000, 2800, 12_000])
def test_repeated_rows_stay_together(embed, rows, seed):
    kinds = np.arange(rows) % 4
    points = embed(np.random.default_rng(0).normal(size=(4, 5))[kinds], seed=seed).map
    centres = np.array([points[kinds == kind].mean(axis=0) for kind in range(4)])
    assert np.linalg.norm(points - centres[kinds], axis=1).max() < pdist(centres).min() / 5


@SIZES
def test_noise_does_not_collapse(embed, rows):
    points = embed(np.random.default_rng(0).normal(size=(rows, 100))).map
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)))
    assert narrow > max(1, 0.7 * wide)


@SIZES
def test_a_single_column_keeps_its_order(embed, rows):
    data = np.random.default_rng(0).normal(size=(rows, 1))
    assert kept(data, embed(data).map) > 0.85


@SIZES
def test_perplexity_two(embed, blobs, same_label, rows):
    data, labels = blobs(rows)
    assert same_label(embed(data, perplexity=2).map, labels) > 0.95


@pytest.mark.parametrize("method", ["exact", "fast"])
def test_five_rows(embed, method):
    points = embed(np.array([[0, 0], [0, 1], [9, 9], [9, 10], [10, 9.5]]), method=method).map
    apart = squareform(pdist(points))
    assert max(apart[:2, :2].max(), apart[2:, 2:].max()) < apart[:2, 2:].min()


def test_one_row_that_differs_is_enough(embed):
    data = np.ones((2000, 3))
    with pytest.raises(TsneError, match="identical"):
        embed(data)
    data[1234] = 2
    assert np.isfinite(embed(data).map).all()


@pytest.mark.parametrize("rows", [200, 1200])
def test_distances_give_as_good_a_map_as_the_rows(embed, digits, rows):
    data = digits[0][:rows]
    from_rows, from_distances = embed(data), embed(squareform(pdist(data)), metric="precomputed")
    assert from_distances.kl == pytest.approx(from_rows.kl, rel=0.03)
    correlations = [distance_correlation(r.space, r.map) for r in (from_rows, from_distances)]
    assert correlations[1] > correlations[0] - 0.05


@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
@pytest.mark.parametrize("rows", [200, 4000])
def test_a_run_that_diverges_is_an_error(embed, blobs, rows, optimizer):
    with pytest.raises(TsneError, match="diverged"):
        embed(blobs(rows)[0], learning_rate=1e300, optimizer=optimizer, iterations=60)


@pytest.mark.parametrize("method", ["exact", "fast"])
def test_a_map_that_evaporates_is_an_error(embed, blobs, method):
    with pytest.raises(TsneError, match="diverged") as error:
        embed(blobs(150)[0], method=method, dof=100, exaggeration=0.1)
    assert "`exaggeration` of 1" in str(error.value)


@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-3), (8000, 0.01)])
def test_scores_match_their_definitions(embed, blobs, rows, tolerance):
    data = blobs(rows)[0]
    result = embed(data)
    some = sample_rows(rows, 1000)
    correlation = spearmanr(pdist(data[some]), pdist(result.map[some])).statistic
    assert scores_of(result.outcome, result.space, 1)["neighbors_kept"] == pytest.approx(
        kept(data, result.map), abs=tolerance
    )
    assert distance_correlation(result.space, result.map) == pytest.approx(correlation, abs=1e-4)
