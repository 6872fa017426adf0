import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph

import tsne_cli


@pytest.fixture
def distances(measurements):
    points = measurements.to_numpy()
    return np.linalg.norm(points[:, None] - points, axis=2).round(6)


def test_a_distance_matrix_is_recognised(load, distances):
    names = [f"s{n}" for n in range(60)]
    frames = pd.DataFrame(distances), pd.DataFrame(distances, names, names)
    texts = [frame.to_csv() for frame in frames] + [frames[0].to_csv(header=False, index=False)]
    for content in (distances, *texts):
        assert load(content).metric == "precomputed"
        assert_array_equal(load(content).features, distances)
    assert load(distances, metric="euclidean").metric == "euclidean"
    part = load(distances, sample=9)
    assert_array_equal(part.features, distances[np.ix_(part.chosen, part.chosen)])


def test_other_square_tables_are_no_distances(load, refusal, distances):
    for matrix, fault in (
        (distances + np.triu(distances), "symmetric"),
        (distances + 1, "diagonal"),
    ):
        assert load(matrix).metric == "euclidean"
        assert fault in refusal(matrix, metric="precomputed")


def test_a_missing_distance_is_mirrored_and_never_imputed(load, refusal, distances):
    gappy = distances.copy()
    gappy[2, 5] = np.nan
    assert_array_equal(load(gappy).features, distances)
    gappy[5, 2] = np.nan
    assert "rows 3 and 6 have no finite distance" in refusal(gappy)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shift", [0, 5])
def test_distances_are_recognised_within_their_rounding(load, random, dtype, shift):
    rows = random.normal(shift, 1, (200, 30)).astype(np.float32)
    distances = (1 - cosine_similarity(rows)).astype(dtype)
    assert distances.diagonal().any()
    assert load(distances).metric == "precomputed"


@pytest.mark.parametrize("side", [np.triu, np.tril])
@pytest.mark.parametrize("form", ["zeros", "blank", "blank with its diagonal"])
def test_one_triangle_gives_the_square(load, distances, side, form):
    names, everywhere = [f"s{n}" for n in range(60)], np.ones((60, 60), bool)
    kept = side(everywhere) & (distances > 0 if "diagonal" in form else True)
    triangle = np.where(kept, distances, 0 if form == "zeros" else np.nan)
    for content in (triangle, pd.DataFrame(triangle, names, names).to_csv()):
        assert_array_equal(load(content).features, distances)


def test_a_triangle_without_its_first_row_is_not_taken_for_features(refusal, distances):
    triangle = np.where(np.tri(59, dtype=bool), distances[1:, :-1], np.nan)
    assert "one triangle" in refusal(triangle)


def test_a_condensed_triangle_is_read_on_request(load, refusal, distances):
    assert "--metric precomputed" in refusal(squareform(distances))
    assert_array_equal(load(squareform(distances), metric="precomputed").features, distances)


@pytest.mark.parametrize("rows", [200, 600])
def test_a_neighbour_graph_is_mapped_as_its_rows_are(blobs, same_label, rows):
    data, labels = blobs(rows)
    result = tsne_cli.embed(kneighbors_graph(data, 15, mode="distance"))
    settings, quality = result.report["settings"], result.report["quality"]
    assert (settings["metric"], settings["perplexity"]) == ("precomputed", 5)
    assert same_label(result.points, labels) > 0.99
    direct = tsne_cli.embed(data, perplexity=5, normalize="none").report["quality"]
    assert quality["neighbors_kept"] == pytest.approx(direct["neighbors_kept"], abs=0.03)


def test_a_symmetric_graph_may_hold_strengths(blobs):
    graph = kneighbors_graph(blobs(300)[0], 15, mode="distance")
    with pytest.raises(tsne_cli.TsneError, match="distances or strengths"):
        tsne_cli.embed(graph.maximum(graph.T))
    assert tsne_cli.embed(graph.maximum(graph.T), metric="precomputed").points.shape == (300, 2)
    with pytest.raises(tsne_cli.TsneError, match="too large for 15 neighbours"):
        tsne_cli.embed(graph, perplexity=30)


def test_every_command_takes_a_neighbour_graph(tsne, blobs):
    scipy.sparse.save_npz("g.npz", kneighbors_graph(blobs(300)[0], 15, mode="distance"))
    tsne("embed", "g.npz", "--fidelity", "--compare")
    scores = json.loads(tsne("score", "g.npz", "g.tsne.csv", "--report", "-").stdout)["quality"]
    assert scores["neighbors_kept"] > 0.3 and scores["distance_correlation"] is None
    tsne("sweep", "g.npz", "--no-plot")
    assert "would lose them" in tsne.error("g.npz", "--sample", 50, status=2)
