import numpy as np
import pytest

GAPPY = "a,b,c,label\n1,NA,,x\n2,10,,x\n?,#N/A,,y\n7,30,5,y\n4,80,,NA\n"


def test_gaps_are_imputed_and_counted(load):
    dataset = load(GAPPY)
    assert dataset.features.tolist() == [[1, 30], [2, 10], [7, 30], [4, 80]]
    assert dataset.placed.tolist() == [True, True, False, True, True]
    assert (dataset.labels[-1], dataset.classes) == ("", 2)
    assert dataset.notes == [
        "imputed 1 missing value with their column's median",
        "no coordinates for 1 row with few or no measurements",
        "left out as mostly missing: c",
    ]


def test_gaps_may_drop_rows_or_stop_the_job(load, refusal):
    assert load(GAPPY, missing="drop").placed.tolist() == [False, True, False, True, True]
    assert "line 2, column 'b'" in refusal(GAPPY, missing="error")


@pytest.mark.parametrize("code", [-200, -999, -9999, 999, 99999, -1])
def test_a_repeated_code_far_outside_needs_the_users_word(load, refusal, measurements, code):
    measurements["b"] = (measurements.b / 10 + 5).round(2)
    measurements.loc[[4, 9, 30], "b"] = code
    assert f"line 6, column 'b': {code} occurs 3 times" in refusal(measurements)
    assert f"--na-values={code}" in refusal(measurements)
    assert 5 < load(measurements, na_values=str(code)).features[4, 1] < 7
    assert load(measurements, na_values="none").features[4, 1] == code


def test_a_code_below_wide_positive_readings_is_caught(refusal, measurements):
    measurements["b"] *= 100
    measurements.loc[[4, 9], "b"] = -200
    assert "--na-values=-200" in refusal(measurements)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1],
        [-200, -100, 0, 100],
        [0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 99],
        [-100, -90, -75, -60],
        [90, 95, 99],
    ],
)
def test_honest_values_are_no_codes(load, measurements, values):
    measurements["b"] = np.resize(values, 60)
    assert load(measurements).features[:, 1].tolist() == measurements.b.tolist()


def test_words_and_infinities_can_be_declared_missing(load, refusal, flowers):
    flowers = flowers.astype(object)
    flowers.loc[1, "a"], flowers.loc[2, "b"] = "n.d.", np.inf
    assert "--na-values='n.d.'" in refusal(flowers)
    assert "imputed 2" in load(flowers, na_values="n.d.,inf").notes[0]
    assert load(flowers, exclude="a,b").feature_names == ["c"]
