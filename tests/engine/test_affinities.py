import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.distance import pdist, squareform
from scipy.special import entr
from sklearn.manifold._t_sne import _joint_probabilities

from tsne_cli.engine.affinities.calibration import calibrate, softmax
from tsne_cli.mentions import spelled

LOGITS = arrays(
    float, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.floats(-30, 30)
)
patient = settings(deadline=None, database=None)


def naive_softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def perplexities(affinities):
    return np.exp(entr(affinities.astype(float)).sum(axis=1))


@seed(0)
@patient
@given(LOGITS)
def test_softmax_equals_the_naive_one_on_small_logits(logits):
    np.testing.assert_allclose(softmax(logits), naive_softmax(logits), rtol=1e-12)


@seed(0)
@patient
@given(LOGITS, st.floats(-1e7, 1e7))
def test_softmax_ignores_a_shift(logits, shift):
    np.testing.assert_allclose(softmax(logits + shift), softmax(logits), rtol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_softmax_is_right_near_ten_million_where_the_naive_one_is_nan(dtype):
    logits = np.array([[1e7, 1e7 + 1, 1e7 + 2]], dtype)
    with np.errstate(all="ignore"):
        assert np.isnan(naive_softmax(logits)).all()
    np.testing.assert_allclose(softmax(logits), [[0.09003057, 0.24472847, 0.66524096]], rtol=1e-6)


@seed(0)
@patient
@given(
    stream=st.integers(0, 2**32),
    perplexity=st.floats(1.05, 60),
    scale=st.integers(-18, 18),
    skew=st.floats(0.05, 6),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_every_row_reaches_the_perplexity(stream, perplexity, scale, skew, dtype):
    distances = np.random.default_rng(stream).lognormal(0, skew, (20, int(3 * perplexity)))
    distances = (distances * 10.0**scale).astype(dtype)
    affinities, precisions = calibrate(distances, perplexity)
    np.testing.assert_allclose(perplexities(affinities), perplexity, rtol=2e-4)
    from_precisions = softmax(-precisions[:, None].astype(float) * distances)
    np.testing.assert_allclose(affinities, from_precisions, atol=1e-4)


@seed(0)
@patient
@given(arrays(np.float32, (5, 30), elements=st.sampled_from([0, 1, 2, 2.0**90])), st.floats(1, 10))
def test_rows_of_ties_end_as_near_the_perplexity_as_they_can(distances, perplexity):
    affinities = calibrate(distances, perplexity).affinities
    ties = (distances == distances.min(axis=1, keepdims=True)).sum(axis=1)
    np.testing.assert_allclose(affinities.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(perplexities(affinities), np.maximum(ties, perplexity), rtol=1e-3)


def test_exact_affinities_match_scikit_learn(prepare, digits):
    data = digits[0][:300]
    theirs = _joint_probabilities(squareform(pdist(data, "sqeuclidean")), 30, 0)
    ours = prepare(data, method="exact").weights
    np.testing.assert_allclose(ours, squareform(theirs), rtol=2e-3, atol=1e-9)


def test_sigma_is_one_softmax_over_all_pairs_in_the_units_of_the_data(prepare, blobs):
    data = 1000 * blobs(60)[0]
    weights = squareform(np.exp(-pdist(data, "sqeuclidean") / (2 * 3000**2)))
    objective = prepare(data, sigma=3000)
    np.testing.assert_allclose(objective.weights, weights / weights.sum(), rtol=1e-4)
    assert not objective.warnings


def test_a_sigma_that_strands_rows_is_pointed_out_with_one_that_fits(prepare, blobs):
    data = blobs(100)[0]
    [warning] = prepare(data, sigma=0.01).warnings
    assert "98 of 100 rows" in warning
    suggested = float(spelled(warning).split("`sigma=")[-1].split("`")[0])
    assert not prepare(data, sigma=suggested).warnings
