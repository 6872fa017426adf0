import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsne_cli
from tsne_cli.data.normalize.normalizer import fit_normalizer
from tsne_cli.settings import Preparing


@pytest.fixture
def customers(random):
    def pick(*levels, **odds):
        return random.choice(levels, 400, **odds)

    return pd.DataFrame(
        {
            "customer": [f"c{n}" for n in range(400)],
            "age": random.normal(40, 10, 400).round(),
            "contract": pick("month", "year", "life"),
            "town": pick(*(f"town {letter}" for letter in "abcdefghijklmnopqrstuvwxyz")),
            "vip": pick("yes", "no", p=[0.08, 0.92]),
            "bill": random.normal(5000, 900, 400).round(2),
            "left": pick("gone", "here"),
        }
    )


PREDICTORS = ["age", "contract", "town", "vip", "bill"]


@pytest.mark.parametrize(
    ("options", "features"),
    [
        ({}, PREDICTORS),
        ({"exclude": "vip"}, ["age", "bill"]),
        ({"exclude": "vip", "categorical": "all"}, ["age", "contract", "town", "bill"]),
        ({"categorical": "none"}, ["age", "bill"]),
        ({"categorical": "vip"}, ["age", "vip", "bill"]),
        ({"columns": "town,bill"}, ["town", "bill"]),
        ({"columns": "2-6"}, ["age", "bill"]),
        ({"columns": "2-6", "categorical": "all"}, PREDICTORS),
        ({"no_label": True}, PREDICTORS),
    ],
)
def test_which_categories_are_features(load, customers, options, features):
    dataset = load(customers, **options)
    assert dataset.feature_names == features
    assert dataset.label == (None if "no_label" in options else "left")


def test_a_carried_category_names_the_flag(load, customers):
    roles = {role.name: role for role in load(customers, exclude="vip").roles}
    assert "categorical" in roles["town"].flag


@pytest.mark.parametrize("method", [None, "minmax", "none"])
def test_a_category_weighs_as_much_as_a_measurement(load, customers, method):
    features = load(customers).whole.features
    normalizer = fit_normalizer(features, Preparing(method))
    variances = np.bincount(normalizer.owners(5), normalizer.apply(features.matrix).var(axis=0))
    assert_allclose(variances[1:4], variances[[0, 4]].mean(), rtol=0.01)


def test_votes_alone_are_mapped(random, same_label):
    party = np.arange(300) % 2
    votes = np.where(random.random((300, 12)) < np.where(party, 0.85, 0.15)[:, None], "y", "n")
    votes[random.random(votes.shape) < 0.05] = "?"
    frame = pd.DataFrame(votes).add_prefix("vote ")
    assert tsne_cli.embed(frame).report["input"]["label"] is None
    frame.insert(0, "party", np.array(["red", "blue"])[party])
    result = tsne_cli.embed(frame)
    assert (result.report["input"]["features"], result.report["input"]["label"]) == (12, "party")
    assert same_label(result.points, party) > 0.95


@pytest.mark.parametrize("header", [True, False])
def test_a_model_keeps_its_categories(save, customers, tmp_path, header):
    result = tsne_cli.embed(save(customers.to_csv(index=False, header=header)))
    result.save(tmp_path / "m.npz")
    model = tsne_cli.load(tmp_path / "m.npz")
    new = customers[:12].drop(columns="left").assign(contract=customers.contract.str.upper())
    placed = model.transform(save(new.to_csv(index=False, header=header), "new"))
    assert_allclose(placed.points, result.points[:12], atol=1e-3)
    placed = model.transform(save(new.assign(contract="trial").to_csv(index=False, header=header)))
    assert any("new to the model" in note and "'trial'" in note for note in placed.report["notes"])


def test_a_joint_map_pools_the_levels(tsne, customers):
    ordered = customers.sort_values("contract")
    ordered.to_csv("all.csv", index=False)
    ordered[:100].to_csv("a.csv", index=False)
    ordered[100:].to_parquet("b.parquet", index=False)
    joint = tsne("batch", "a.csv", "b.parquet", "--joint", "-o", "-", "--format", "npy").stdout
    assert joint == tsne("embed", "all.csv", "-o", "-", "--format", "npy").stdout


def test_a_code_that_would_cut_the_map_is_no_feature(load, random):
    frame = pd.DataFrame(random.lognormal(0, 1, (500, 6)), columns=list("abcdef"))
    frame.insert(2, "region", random.integers(1, 4, 500))
    frame.insert(4, "cylinders", random.choice([4, 6, 8], 500))
    assert load(frame).feature_names == ["a", "b", "c", "cylinders", "d", "e", "f"]
    assert "region" in load(frame, columns="1-8").feature_names
    assert "region" in load(frame.drop(columns=["d", "e"])).feature_names


def test_a_flag_that_follows_the_measurements_stays(load, blobs):
    data, labels = blobs(500)
    frame = pd.DataFrame(data).add_prefix("m")
    frame.insert(3, "flag", labels % 2)
    assert "flag" in load(frame).feature_names


@pytest.mark.parametrize("header", [True, False])
def test_an_outcome_beside_text_is_the_label(load, customers, random, header):
    frame = customers.drop(columns=["customer", "age"]).assign(left=random.integers(1, 3, 400))
    dataset = load(frame.to_csv(index=False, header=header))
    assert (dataset.label, dataset.features.shape[1]) == ("left" if header else "column_5", 4)


def test_of_two_ends_the_one_with_fewer_values_is_the_outcome(load, measurements):
    measurements.insert(0, "first", np.arange(60) // 30)
    assert load(measurements.assign(last=np.arange(60) // 20)).label == "first"
    assert load(measurements.assign(last=np.arange(60) // 15 % 2)).label == "last"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cylinders", [4, 6, 8]),
        ("cyl", [4, 6, 8]),
        ("doors", [1, 2, 3]),
        ("size", [1] + [2] * 25 + [3] * 3 + [4]),
    ],
)
def test_a_small_count_at_the_end_is_a_measurement(load, measurements, random, name, values):
    frame = measurements.assign(**{name: random.permutation(np.resize(values, 60))})
    assert load(frame).feature_names == ["a", "b", "c", name]


def test_a_measurement_beside_bits_or_a_spectrum_is_an_outcome(load, random):
    bits = pd.DataFrame(random.integers(0, 2, (200, 40))).add_prefix("bit")
    spectra = pd.DataFrame(
        random.normal(size=(200, 1)) + random.normal(0, 0.05, (200, 40)).cumsum(axis=1)
    )
    assert load(bits).label is None
    for block in (bits, spectra.add_prefix("nm")):
        dataset = load(block.assign(potency=random.normal(6, 1, 200)))
        assert (dataset.label, dataset.features.shape[1]) == ("potency", 40)
    assert load(spectra.add_prefix("nm")).features.shape[1] == 40


def test_the_summary_names_the_features_that_rule_the_distances(tsne, random):
    frame = pd.DataFrame(random.normal(size=(200, 4)) * [1, 1, 30, 1], columns=list("abcd"))
    frame.to_csv("t.csv", index=False)
    influence = tsne.report("t.csv", "--normalize", "none")["input"]["influence"]
    assert influence[0] == {
        "column": "c",
        "share": pytest.approx(frame.c.var() / frame.var().sum(), abs=1e-3),
    }
    assert "distances: c 100%" in tsne("embed", "t.csv", "--normalize", "none", "--dry-run").stderr
    assert "distances: " not in tsne("embed", "t.csv", "--dry-run").stderr
