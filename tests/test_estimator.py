import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import manifold
from sklearn.manifold._t_sne import _joint_probabilities, _kl_divergence
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from tsne_cli import TSNE, TsneWarning

ESTIMATORS = TSNE(max_iter=60), TSNE(max_iter=60, method="fast", metric="manhattan")


@pytest.mark.filterwarnings("ignore:the map was still moving")  # As it is, after 60 steps.
@pytest.mark.parametrize(
    ("estimator", "check"),
    [pair for each in ESTIMATORS for pair in estimator_checks_generator(each)],
)
def test_scikit_learns_checks_pass_with_no_exemption(estimator, check):
    check(estimator)


def test_it_takes_every_parameter_of_scikit_learns(blobs):
    theirs = manifold.TSNE().get_params()
    assert theirs.keys() <= inspect.signature(TSNE).parameters.keys()
    assert TSNE(**theirs).fit_transform(blobs(200)[0]).shape == (200, 2)


def test_it_gives_the_commands_map_and_prints_nothing(tsne, digits, capfd):
    report = tsne.report("digits.npy", "--normalize", "none", "--pca", 0, "-o", "map.npy")
    fitted = TSNE().fit(digits[0])
    np.testing.assert_array_equal(fitted.embedding_, np.load("map.npy"))
    assert fitted.kl_divergence_ == pytest.approx(report["quality"]["kl"])
    assert capfd.readouterr() == ("", "")


def test_nothing_is_normalised_or_narrowed_unless_asked(blobs, same_label):
    data, labels = blobs(200, width=120)
    data[:, 0] = np.random.default_rng(0).normal(size=200) * 1e5
    assert same_label(TSNE().fit_transform(data), labels) < 0.5
    assert same_label(TSNE(normalize="standard", pca=10).fit_transform(data), labels) > 0.98


def test_frames_and_sparse_matrices_give_the_same_map_as_arrays(blobs, same_label):
    data, labels = blobs(120)
    frame = pd.DataFrame(data).add_prefix("x")
    kept = data.copy()
    fitted = TSNE().set_output(transform="pandas")
    result = fitted.fit_transform(frame)
    assert list(result) == ["tsne0", "tsne1"]
    np.testing.assert_array_equal(result, TSNE().fit_transform(data))
    np.testing.assert_array_equal(data, kept)
    assert same_label(TSNE().fit_transform(sparse.coo_matrix(data)), labels) > 0.98
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(frame.rename(columns={"x1": "other"}))


def test_it_classifies_in_a_pipeline_after_pickling(blobs):
    data, labels = blobs(600)
    pipeline = make_pipeline(StandardScaler(), TSNE(), KNeighborsClassifier()).fit(
        data[:500], labels[:500]
    )
    assert pickle.loads(pickle.dumps(pipeline)).score(data[500:], labels[500:]) > 0.98


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "chebyshev"},
        {"metric": "nan_euclidean"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": "l1", "n_jobs": -1},
        {"n_components": 4, "method": "exact"},
        {"perplexity": [5, 20], "n_components": 3},
        {"perplexity": 80},
        {"init": np.random.default_rng(0).normal(size=(150, 2)), "learning_rate": 200},
        {"init": "random", "random_state": np.random.RandomState(0), "method": "barnes_hut"},
    ],
    ids=lambda parameters: " ".join(parameters),
)
def test_what_programs_for_scikit_learn_pass(blobs, same_label, parameters):
    data, labels = blobs(150)
    assert same_label(TSNE(**parameters).fit_transform(data), labels) > 0.97


def test_distances_come_whole_or_as_a_graph_of_neighbours(blobs, same_label):
    data, labels = blobs(400)
    fitted = TSNE(metric="precomputed").fit(squareform(pdist(data)))
    assert same_label(fitted.embedding_, labels) > 0.98
    with pytest.raises(ValueError, match="transform needs"):
        fitted.transform(np.ones((3, 400)))
    graph = make_pipeline(
        KNeighborsTransformer(n_neighbors=91), TSNE(metric="precomputed", init="random")
    )
    assert same_label(graph.fit_transform(data), labels) > 0.98
    assert graph[-1].kl_divergence_ == pytest.approx(TSNE().fit(data).kl_divergence_, rel=0.05)


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"perplexity": 50}, "too large"),
        ({"learning_rate": 1e12}, "learning_rate"),
        ({"dof": 0}, "dof"),
        ({"perplexity": 40}, "too large"),
        ({"max_iter": 0}, "max_iter"),
        ({"n_components": 0}, "n_components"),
        ({"init": "spectral"}, "init"),
        ({"method": "fast", "n_components": 4}, "exact"),
        ({"init": np.ones((40, 2))}, "init puts"),
    ],
)
def test_errors_are_value_errors_in_its_own_terms(blobs, parameters, named):
    with pytest.raises(ValueError, match=named):
        TSNE(**parameters).fit(blobs(40)[0])


def test_verbose_prints_the_stages_and_the_loss(blobs, capsys):
    fitted = TSNE(verbose=1).fit(blobs(60)[0])
    printed = capsys.readouterr().out
    assert "Optimising" in printed
    assert f"{fitted.kl_divergence_:.6f}" in printed


def test_the_engines_warnings_arrive_in_its_own_terms(blobs):
    with pytest.warns(TsneWarning, match="still moving.*`max_iter=250`"):
        TSNE(max_iter=40).fit(blobs(200)[0])


def test_a_typed_perplexity_of_30_is_not_lowered(blobs):
    data = blobs(50)[0]
    typed, near, lowered = (
        TSNE(perplexity=p).fit(data).kl_divergence_ for p in (30, 30.01, "auto")
    )
    assert typed == pytest.approx(near, rel=0.1)
    assert lowered == TSNE(perplexity=49 / 3).fit(data).kl_divergence_ != typed


@pytest.mark.parametrize("method", ["exact", "barnes_hut"])
@pytest.mark.parametrize("perplexity", ["auto", 0.5, 1.5])
@pytest.mark.parametrize("rows", [2, 3])
def test_two_or_three_rows(rows, perplexity, method):
    data = np.array([[0, 0], [1, 0], [9, 9]])[:rows]
    apart = pdist(TSNE(perplexity=perplexity, method=method).fit_transform(data))
    assert 0 < apart[0] == apart.min()


def test_identical_rows_are_one_point_and_a_warning():
    with pytest.warns(TsneWarning, match="identical"):
        assert not TSNE().fit_transform(np.ones((20, 3))).any()


def test_a_graph_gets_the_long_schedule_of_a_random_start(blobs):
    graph = KNeighborsTransformer(n_neighbors=16).fit_transform(blobs(3000)[0])
    assert TSNE(metric="precomputed", perplexity=5).fit(graph).n_iter_ == 750
    with pytest.raises(ValueError, match="sparse graph"):
        TSNE(4, metric="precomputed", perplexity=5).fit(graph)


@pytest.mark.parametrize("dims", [1, 2, 3, 5])
def test_the_loss_is_scikit_learns_in_every_dimension(blobs, dims):
    data = blobs(150)[0]
    fitted = TSNE(dims).fit(data)
    p = _joint_probabilities(squareform(pdist(data, "sqeuclidean")), 30, 0)
    points = fitted.embedding_.astype(float).ravel()
    theirs = _kl_divergence(points, p, max(dims - 1, 1), 150, dims)[0]
    assert fitted.kl_divergence_ == pytest.approx(theirs, rel=1e-3)
    np.testing.assert_array_equal(fitted.transform(data[:5]), fitted.embedding_[:5])
