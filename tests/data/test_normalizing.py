import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import tsne_cli
from tsne_cli.data.normalize.normalizer import fit_normalizer
from tsne_cli.errors import TsneError
from tsne_cli.settings import Preparing

UNITS = np.array([0.01, 1, 30, 1000])


@pytest.fixture
def normalized(load):
    def run(content, method=None, **options):
        features = load(content).whole.features
        normalizer = fit_normalizer(features, Preparing(method, **options))
        return SimpleNamespace(**vars(normalizer), matrix=normalizer.apply(features.matrix))

    return run


@pytest.fixture
def mixed(random):
    return random.normal(3, 1, (400, 4)) * UNITS


def test_mixed_units_are_standardised(normalized, mixed):
    result = normalized(mixed)
    assert result.method == "standard"
    assert_allclose(result.matrix, (mixed - mixed.mean(axis=0)) / mixed.std(axis=0), atol=1e-5)


@pytest.mark.parametrize("method", [None, "standard", "minmax"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_scale_and_shift_change_nothing(normalized, mixed, method, scale, shift):
    moved = normalized(mixed * scale + shift, method).matrix
    assert_allclose(moved, normalized(mixed, method).matrix, atol=1e-4)


def test_none_hands_on_the_same_array(load, mixed):
    features = load(mixed).whole.features
    assert fit_normalizer(features, Preparing("none")).apply(features.matrix) is features.matrix


def test_the_other_methods_follow_their_formulas(normalized, mixed):
    mixed = np.abs(mixed)
    expected = {
        "minmax": (mixed - mixed.min(axis=0)) / np.ptp(mixed, axis=0),
        "l2": mixed / np.linalg.norm(mixed, axis=1, keepdims=True),
        "log": np.log1p(mixed),
        "arcsinh": np.arcsinh(mixed / 5),
    }
    for method, matrix in expected.items():
        assert_allclose(normalized(mixed, method).matrix, matrix, atol=1e-6)
    assert_allclose(normalized(mixed, cofactor=2).matrix, np.arcsinh(mixed / 2))
    with pytest.raises(TsneError, match="from 0 up"):
        normalized(-mixed, "log")


@pytest.mark.parametrize("method", [None, "standard", "minmax"])
def test_wild_cells_do_not_flatten_their_columns(normalized, mixed, method):
    clean = normalized(mixed, method).matrix[10:].std(axis=0)
    mixed[0] = 1e12
    mixed[1:5, 1] = [1e3, -1e6, 1e9, 70]
    assert_allclose(normalized(mixed, method).matrix[10:].std(axis=0), clean, rtol=0.05)


def test_heavy_tails_rare_flags_and_constants_are_standardised_as_usual(normalized, random):
    flags = np.arange(1000) % 400 == 0
    matrix = np.column_stack([random.lognormal(0, 1.5, 1000), flags, np.full(1000, 7)])
    assert_allclose(normalized(matrix, "standard").matrix.std(axis=0), [1, 1, 0], atol=1e-4)


@pytest.mark.parametrize("method", [None, "standard"])
def test_far_islands_keep_their_insides(normalized, random, method):
    points = random.normal(size=(600, 6))
    points[200:400, :2] += 10_000
    points[400:, 2] += 10_000
    matrix = normalized(points, method).matrix
    insides = matrix[:200].std(axis=0)
    assert insides.max() < 1.3 * insides.min()
    assert abs(matrix[300, 0] - matrix[0, 0]) > 1000 * insides.max()


@pytest.mark.parametrize("shape", [(5, 3), (50, 1), (2, 2)])
@pytest.mark.parametrize("method", [None, "standard", "minmax", "l2"])
def test_tiny_data_stays_finite(normalized, random, shape, method):
    matrix = normalized(random.normal(size=shape) * 10.0 ** np.arange(shape[1]), method).matrix
    assert matrix.shape == shape and np.isfinite(matrix).all() and np.ptp(matrix, axis=0).all()


def test_a_shared_scale_is_kept(normalized, random, counts):
    pixels = random.integers(0, 256, (300, 200)) * (
        random.random((300, 200)) < np.linspace(0, 0.8, 200)
    )
    embeddings = random.normal(size=(300, 128)) * random.uniform(0.5, 1.5, 128)
    scores = random.normal(size=(300, 20)) * np.geomspace(30, 1, 20)
    for matrix in (pixels, pixels / 255, embeddings, scores, np.log1p(counts)):
        assert normalized(matrix).method == "none"


def test_wide_noise_may_not_drown_a_narrow_column(normalized, random):
    assert normalized(random.normal(50, [4, 4, 1], (300, 3))).method == "standard"


def test_raw_counts_lose_their_library_sizes(normalized, counts):
    counts[1] = 3 * counts[0]
    result = normalized(counts)
    assert (result.method, result.components) == ("log", 50)
    assert_allclose(result.matrix[1], result.matrix[0], rtol=1e-5)


@pytest.mark.parametrize("method", ["log", "l2", "arcsinh", "standard", "minmax"])
def test_sparse_and_dense_agree_up_to_a_shift(normalized, counts, tmp_path, method):
    scipy.sparse.save_npz(path := tmp_path / "counts.npz", scipy.sparse.csr_array(counts))
    sparse, dense = normalized(path, method).matrix.toarray(), normalized(counts, method).matrix
    assert_allclose(sparse - sparse[0], dense - dense[0], atol=1e-4)


def test_the_variable_genes_are_the_ones_kept(normalized, random):
    rates = np.tile(random.lognormal(-1, 1, 6000), (200, 1))
    rates[:100, :50], rates[100:, :50] = 4, 0
    matrix = normalized(random.poisson(rates)).matrix
    assert matrix.shape[1] == 2000
    assert not matrix[100:, :50].any()


@pytest.mark.parametrize(
    ("header", "cofactor"),
    [(["FSC-A", "SSC-A", "CD3", "CD4"], 150), (["Nd142Di", "Nd143Di", "Sm147Di", "Time"], 5)],
)
def test_cytometry_is_transformed_once(normalized, random, header, cofactor):
    raw = pd.DataFrame(random.lognormal(5, 2, (300, 4)), columns=header)
    assert normalized(raw).cofactor == cofactor
    assert normalized(np.arcsinh(raw / cofactor)).method == "none"


def test_columns_that_grow_together_keep_their_trend(normalized, random):
    prices = random.uniform(1, 2.5, (200, 1)) * [8, 7, 16, 19] * random.normal(1, 0.01, (200, 4))
    prices[::2] *= [1.05, 1.05, 0.95, 0.95]
    assert np.corrcoef(normalized(prices).matrix.sum(axis=1), prices[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize("width", [20, 140, 900])
def test_one_column_in_another_unit_does_not_rule_the_rest(normalized, random, width):
    answers = random.integers(1, 6, (300, width)).astype(float)
    answers[:, 13] = random.normal(70, 15, 300).round()
    assert normalized(answers).method == "standard"


def test_correlated_columns_in_other_units_share_no_scale(normalized, random):
    height = random.normal(170, 10, 300)
    weight = height - 100 + random.normal(0, 4, 300)
    assert (
        normalized(np.column_stack([height, weight, random.normal(25, 3, 300)])).method
        == "standard"
    )


def test_transform_notices_raw_counts_beside_logged_values(counts):
    for old, new in ((counts, np.log1p(counts)), (np.log1p(counts), counts)):
        result = tsne_cli.embed(old)
        assert result.transform(old[:1]).points.shape == (1, 2)
        with pytest.raises(TsneError, match="in the same form"):
            result.transform(new)


def test_a_joint_map_notices_raw_counts_beside_logged_values(tsne, counts):
    np.save("a.npy", counts)
    np.save("b.npy", np.log1p(counts))
    message = tsne.error("a.npy", "b.npy", "--joint", command="batch")
    assert "a.npy holds raw values, and b.npy holds logged" in message


def test_files_of_a_batch_with_the_same_columns_get_one_method(tsne, random):
    def methods(*files):
        report = json.loads(tsne("batch", *files, "--no-plot", "--report", "-").stdout)
        return [(each["settings"]["normalize"], each["status"]) for each in report["files"]]

    for name, columns, spread in (("a", "xyz", 1), ("b", "xyz", 9), ("c", "uvw", 1)):
        table = random.normal(0, [1, spread, 1], (99, 3))
        pd.DataFrame(table, columns=list(columns)).to_csv(f"{name}.csv", index=False)
    files = "a.csv", "b.csv", "c.csv"
    assert methods(*files) == [("standard", "done"), ("standard", "done"), ("none", "done")]
    assert {status for _, status in methods(*files)} == {"unchanged"}
    assert methods("a.csv", "c.csv") == [("none", "done"), ("none", "unchanged")]


def test_the_largest_float_is_just_another_wild_cell(normalized, mixed):
    mixed[0, 0], mixed[1, 0] = np.finfo(float).max, np.finfo(float).min
    matrix = normalized(mixed).matrix
    assert np.isfinite(matrix).all()
    assert_allclose(matrix[2:].std(axis=0), 1, rtol=0.02)
