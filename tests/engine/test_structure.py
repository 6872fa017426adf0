"""Outcomes of the options that shape a map: dimensions, scales, exaggeration, tails and starts."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from tsne_cli.analysis.agreement import turned_to_match

METHODS = pytest.mark.parametrize("method", ["exact", "fast"])


@pytest.mark.parametrize("dims", [1, 3])
@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
@pytest.mark.parametrize(("method", "rows"), [("exact", 300), ("fast", 300), ("fast", 4000)])
def test_lines_and_spaces_part_the_classes(embed, blobs, same_label, dims, optimizer, method, rows):
    data, labels = blobs(rows)
    points = embed(data, dims=dims, method=method, optimizer=optimizer).map
    assert points.shape == (rows, dims)
    assert same_label(points, labels) > 0.95


def test_each_dimension_lowers_the_loss(embed, digits):
    one, two, three = (embed(digits[0], dims=dims).kl for dims in (1, 2, 3))
    assert one > 1.2 * two > 1.3 * three


@pytest.mark.parametrize(
    "options", [{"dims": 1}, {"dims": 3}, {"dof": 0.5}, {"perplexity": (5, 40)}]
)
def test_fast_maps_are_as_good_as_exact_ones(embed, prepare, digits, options):
    data = digits[0][:500]
    exact, fast = (embed(data, method=method, **options) for method in ("exact", "fast"))
    assert prepare(data, method="exact", **options).kl(fast.map) < 1.1 * exact.kl


def test_repeated_rows_and_few_columns_fit_in_space(embed):
    data = np.random.default_rng(0).normal(size=(6, 1)).repeat(700, axis=0)
    points = embed(data, dims=3).map.reshape(6, 700, 3)
    assert points.std(axis=1).max() < pdist(points.mean(axis=1)).min() / 5


def kobak_and_berens_scores(embed, draw, **options):
    rng = np.random.default_rng(draw)
    labels = np.arange(15).repeat(np.repeat([2000, 1000, 100], 5))
    data, rows = rng.normal(size=(len(labels), 50)), np.arange(len(labels))
    data[rows, labels // 5] += 20
    data[rows, 3 + labels] += np.where(labels < 5, 4, 10)
    result = embed(data, perplexity=(30, 155), **options)

    def kept(k, *pair):
        a, b = (NearestNeighbors(n_neighbors=k).fit(each).kneighbors()[1] for each in pair)
        return (a[:, :, None] == b[:, None]).any(axis=2).mean()

    pair = data, result.map
    means = ([each[labels == label].mean(axis=0) for label in range(15)] for each in pair)
    return kept(10, *pair), kept(4, *means), spearmanr(*(pdist(each[::8]) for each in pair))[0]


def test_kobak_and_berens_synthetic_case(embed):
    """Against openTSNE 1.0.4 with `affinity.Multiscale`, on the same three draws."""
    ours = np.mean([kobak_and_berens_scores(embed, draw) for draw in range(3)], axis=0)
    assert (ours >= [0.106, 0.8, 0.757]).all(), ours


@METHODS
def test_several_perplexities_average_their_affinities(prepare, blobs, method):
    data, points = blobs(301)[0], np.random.default_rng(0).normal(size=(301, 2)).astype(np.float32)
    fine, coarse = (prepare(data, method="exact", perplexity=p) for p in (5, 100))
    fine.weights[:] = (fine.weights + coarse.weights) / 2
    both = prepare(data, method=method, perplexity=(5, 100))
    assert both.kl(points) == pytest.approx(fine.kl(points), rel=1e-3)


@METHODS
def test_late_exaggeration_tightens_the_clusters(embed, blobs, method):
    data, labels = blobs(500)
    plain, tight = (embed(data, method=method, exaggeration=e).map for e in (1, 4))
    assert 1 - silhouette_score(tight, labels) < (1 - silhouette_score(plain, labels)) / 2


@pytest.mark.parametrize(("method", "rows"), [("exact", 400), ("fast", 400), ("fast", 5000)])
def test_heavier_tails_part_the_halves_of_each_cluster(embed, method, rows):
    labels = np.arange(rows) % 10
    data = np.random.default_rng(0).normal(size=(rows, 10))
    data[np.arange(rows), labels // 2] += 10
    data[np.arange(rows), 5 + labels // 2] += 5 * (labels % 2)
    light, heavy = (embed(data, method=method, dof=dof).map for dof in (20, 0.5))
    assert silhouette_score(heavy, labels) > silhouette_score(light, labels) + 0.05


@METHODS
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_a_map_keeps_the_layout_of_a_given_start(embed, method, scale):
    labels = np.arange(360) % 6
    data = 20 * np.eye(6)[labels] + np.random.default_rng(0).normal(size=(360, 6))
    turns = np.array([0, 3, 1, 5, 2, 4]) * np.pi / 3
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    points = embed(data, start=scale * (ring[labels] + 7), method=method).map
    centres = [points[labels == label].mean(axis=0) for label in range(6)]
    assert cdist(centres, ring, "cosine").argmin(axis=1).tolist() == list(range(6))


def test_turning_undoes_a_rotation_and_a_flip():
    points = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
    mirrored = points @ np.array([[0.6, 0.8], [0.8, -0.6]], np.float32)
    np.testing.assert_allclose(turned_to_match(3 * mirrored, points), 3 * points, atol=1e-5)


@pytest.mark.parametrize("options", [{"iterations": 1500}, {"init": "random", "perplexity": 5}])
def test_a_long_run_on_a_sparse_map_settles(embed, options):
    data = np.random.default_rng(0).normal(size=(3100, 4))
    usual, long = embed(data, perplexity=options.get("perplexity", ())), embed(data, **options)
    assert long.kl < 1.05 * usual.kl
    assert not long.outcome.warnings


@pytest.mark.parametrize(
    "options",
    [{"dof": 2}, {"dof": 3, "perplexity": 2}, {"dof": 100}, {"dims": 1, "iterations": 2000}],
)
def test_points_with_few_neighbours_do_not_shake_the_map_apart(embed, digits, same_label, options):
    result = embed(digits[0], **({"perplexity": 3} | options))
    assert same_label(result.map, digits[1]) > 0.93
    assert result.kl < 2
    assert not result.outcome.warnings


@pytest.mark.parametrize("rows", [200, 5000])
def test_a_map_that_is_still_moving_is_pointed_out(embed, blobs, rows):
    data = blobs(rows)[0]
    assert not embed(data).outcome.warnings
    [warning] = embed(data, iterations=40).outcome.warnings
    assert "still moving" in warning
