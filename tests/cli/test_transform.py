import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from tsne_cli.api.model_file import FORMAT_VERSION

MODELS = Path(__file__).parent.parent / "models"
AXES = ["tsne_1", "tsne_2"]


def placed(tsne, table, *options, model="m.npz"):
    table.to_csv("new.csv", index=False)
    return pd.read_csv(io.BytesIO(tsne("transform", model, "new.csv", "-o", "-", *options).stdout))


@pytest.fixture
def iris(tsne):
    """The odd rows, with a model of the even ones."""
    table = pd.read_csv("iris.csv")
    table[::2].to_csv("old.csv", index=False)
    tsne("embed", "old.csv", "--normalize", "standard", "--save-model", "m.npz", "--no-plot")
    return table[1::2].reset_index(drop=True)


@pytest.mark.parametrize("options", ["", "--metric cosine --pca 20", "--metric manhattan --dims 3"])
def test_held_out_rows_land_among_their_class(tsne, digits, options):
    table = (
        pd.DataFrame(digits[0])
        .add_prefix("pixel")
        .assign(label=digits[1])
        .sample(frac=1, random_state=0)
    )
    table[:1400].to_csv("old.csv", index=False)
    tsne("embed", "old.csv", "--save-model", "m.npz", "--no-plot", *options.split())
    old, new = pd.read_csv("old.tsne.csv"), placed(tsne, table[1400:])
    vote = KNeighborsClassifier(10).fit(old.filter(like="tsne_"), old.label)
    assert vote.score(new.filter(like="tsne_"), new.label) > 0.96
    assert (new.nearest_label == new.label).mean() > 0.97
    assert (new.novelty > 1).mean() < 0.03


def test_a_row_lands_in_one_place_whatever_comes_with_it(tsne, blobs):
    table = pd.DataFrame(blobs(9300, width=40, classes=20)[0] * np.arange(1, 41) ** 2).add_prefix(
        "x"
    )
    table[:9000].to_csv("old.csv", index=False)
    tsne("embed", "old.csv", "--pca", 12, "-n", 60, "--save-model", "m.npz", "--no-plot")
    new = table[9000:].reset_index(drop=True)
    new.loc[:200, "x3"] = np.nan
    together = placed(tsne, new)
    for rows in ([5], [299, 7, 250], list(range(299, 100, -1))):
        alone = placed(tsne, new.loc[rows], "--threads", 1)
        pd.testing.assert_frame_equal(
            alone, together.loc[rows].reset_index(drop=True), check_exact=True
        )


def test_the_maps_own_rows_land_on_their_points(tsne, iris):
    model = Path("m.npz").read_bytes()
    again = placed(tsne, pd.read_csv("old.csv"))
    pd.testing.assert_frame_equal(again[AXES], pd.read_csv("old.tsne.csv")[AXES], check_exact=True)
    assert Path("m.npz").read_bytes() == model


def test_columns_come_in_any_order_and_case_among_others(tsne, iris):
    mixed = (
        iris.iloc[:, ::-1]
        .rename(columns=lambda name: name.upper().replace("_", "."))
        .assign(weight=np.arange(75) * 1.5)
    )
    result = placed(tsne, mixed)
    assert list(result) == [
        "SPECIES",
        "weight",
        *AXES,
        "nearest_label",
        "novelty",
        "label_confidence",
    ]
    pd.testing.assert_frame_equal(result[AXES], placed(tsne, iris)[AXES])


def test_files_without_a_header_are_matched_by_position(tsne, iris):
    np.save("new.npy", iris.iloc[:, :4].to_numpy())
    tsne("transform", "m.npz", "new.npy", "-o", "map.npy")
    np.testing.assert_allclose(np.load("map.npy"), placed(tsne, iris)[AXES], rtol=1e-6)
    assert "64 features and the model has 4" in tsne.error(
        "m.npz", "digits.npy", command="transform"
    )


def test_a_missing_or_unreadable_column_is_named(tsne, iris):
    iris.drop(columns="petal_width").to_csv("new.csv", index=False)
    assert "'petal_width'" in tsne.error("m.npz", "new.csv", command="transform")
    iris.assign(petal_width="wide").to_csv("new.csv", index=False)
    assert "'wide' is not a number" in tsne.error("m.npz", "new.csv", command="transform")


def test_unlike_rows_are_flagged_in_the_table_the_summary_and_the_picture(tsne, iris):
    iris.loc[:2, "sepal_width"] = [9, -4, 1e200]
    iris.to_csv("new.csv", index=False)
    result = tsne("transform", "m.npz", "new.csv", "--plot", "a.svg", "--report", "r.json")
    novelty = pd.read_csv("new.tsne.csv").novelty
    assert (novelty[:3] > 3).all()
    assert (novelty[3:] > 1).sum() <= 3
    assert "unlike anything on the map" in result.stderr
    novel = json.loads(Path("r.json").read_text())["quality"]["novel_rows"]
    picture = Path("a.svg").read_text()
    assert f"novel ({novel})" in picture
    assert len(re.findall("fill: #c4c4c4", picture)) >= 75


def test_pca_does_not_hide_what_is_novel(tsne):
    rng = np.random.default_rng(0)
    data = np.hstack([rng.normal(size=(330, 5)), 0.01 * rng.normal(size=(330, 20))])
    data[-10:, -1] = 30
    np.save("old.npy", data[:300])
    np.save("new.npy", data[300:])
    tsne(
        "embed", "old.npy", "--normalize", "none", "--pca", 5, "--save-model", "m.npz", "--no-plot"
    )
    tsne("transform", "m.npz", "new.npy", "--no-plot")
    assert (pd.read_csv("new.tsne.csv").novelty > 2).tolist() == [False] * 20 + [True] * 10


@pytest.mark.parametrize("normalize", ["log", "standard", "l2", "arcsinh"])
def test_sparse_rows_get_the_models_normalising(tsne, normalize):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(0.3, 2, (4, 2500))[np.arange(260) % 4] * (np.arange(2500) > 9))
    sparse.save_npz("old.npz", sparse.csr_array(counts))
    sparse.save_npz("new.npz", sparse.csr_array(counts[40:50]))
    tsne(
        "embed",
        "old.npz",
        "--normalize",
        normalize,
        "--save-model",
        "m.npz",
        "-o",
        "a.npy",
        "--no-plot",
    )
    tsne("transform", "m.npz", "new.npz", "-o", "b.npy", "--no-plot")
    np.testing.assert_array_equal(np.load("b.npy"), np.load("a.npy")[40:50])


def test_the_models_codes_for_missing_values_still_hold(tsne, iris):
    tsne("embed", "old.csv", "--na-values=-1", "--save-model", "m.npz", "--no-plot")
    coded, empty = (placed(tsne, iris[:1].assign(sepal_width=cell)) for cell in (-1, np.nan))
    pd.testing.assert_frame_equal(coded, empty)


def test_a_model_of_format_1_still_opens(tsne):
    """Made by `tsne embed iris.csv --sample 60 --normalize standard --pca 3`. Never remake it."""
    result = placed(tsne, pd.read_csv("iris.csv")[::30], model=MODELS / "iris-format-1.npz")
    result = result.drop(columns="label_confidence")
    pd.testing.assert_frame_equal(result, pd.read_csv(MODELS / "iris-format-1.csv"), atol=2e-3)


def test_a_model_of_format_2_still_opens(tsne):
    """From iris with a category, by `--sample 60 --categorical kind`. Never remake it."""
    table = pd.read_csv("iris.csv")[::30].assign(kind=list("abcab"))
    result = placed(tsne, table, model=MODELS / "iris-format-2.npz")
    pd.testing.assert_frame_equal(result, pd.read_csv(MODELS / "iris-format-2.csv"), atol=2e-3)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"tsne_model_version": FORMAT_VERSION + 1}, "Upgrade tsne"),
        ({"tsne_model_version": None}, "is no model"),
        ({"rows": None}, "damaged model: rows"),
        ({"embedding": np.zeros((5, 2))}, "damaged model: embedding"),
        ({"centre": np.full(4, np.nan)}, "damaged model: centre"),
        ({"columns": np.array([0, 1, 2, 9])}, "damaged model: columns"),
        ({"metric": "hamming"}, "damaged model: metric"),
        ({"labels": np.array([None] * 60)}, "pickled"),
    ],
)
def test_a_newer_or_damaged_model_is_a_clear_error(tsne, change, named):
    with np.load(MODELS / "iris-format-1.npz", allow_pickle=False) as model:
        np.savez("m.npz", **{k: v for k, v in (dict(model) | change).items() if v is not None})
    assert named in tsne.error("m.npz", "iris.csv", command="transform")


def test_a_cut_or_corrupt_model_is_a_clear_error(tsne):
    whole = (MODELS / "iris-format-1.npz").read_bytes()
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        inside = archive.getinfo("rows.npy").header_offset + 400
    for content in (whole[:2000], whole[:inside] + b"oops" + whole[inside + 4 :]):
        Path("m.npz").write_bytes(content)
        assert "truncated or corrupt" in tsne.error("m.npz", "iris.csv", command="transform")


def test_arguments_in_the_wrong_places_are_told_apart(tsne, iris):
    assert "iris.csv is no model" in tsne.error("iris.csv", "m.npz", command="transform")
    assert "is a model, not data" in tsne.error("m.npz")


def test_distances_cannot_be_saved_as_a_model(tsne):
    np.save("d.npy", abs(np.subtract.outer(np.arange(9.0), np.arange(9.0))))
    assert "--save-model" in tsne.error("d.npy", "--save-model", "m.npz", status=2)


@pytest.mark.parametrize("options", [[], ["--key", "doubled"]])
def test_an_anndata_model_takes_the_same_matrix_and_no_files_own_components(tsne, anndata, options):
    anndata("old.h5ad")
    anndata("new.h5ad", sign=-1)
    tsne("embed", "old.h5ad", *options, "--save-model", "m.npz", "-o", "a.npy", "--no-plot")
    tsne("transform", "m.npz", "new.h5ad", "-o", "b.npy", "--no-plot")
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))


def test_rows_without_a_header_may_lack_the_label_or_a_value(tsne):
    iris = pd.read_csv("iris.csv")
    iris.iloc[:, [4, 0, 1, 2, 3]].to_csv("old.csv", index=False, header=False)
    tsne("embed", "old.csv", "--save-model", "m.npz", "--no-plot")
    for text, options in (
        ("5.1,3.5,1.4,0.2", ()),
        ("5.1,NA,1.4,0.2", ()),
        ("7,5,3,1.4,0.2", ("--exclude", 1)),
    ):
        result = tsne("transform", "m.npz", "-", *options, input=text.encode())
        assert pd.read_csv(io.BytesIO(result.stdout)).nearest_label.tolist() == ["setosa"]


def test_labels_agree_however_they_are_spelled(tsne, iris):
    label = iris.columns[-1]
    wide = str.maketrans({code: code + 0xFEE0 for code in range(ord("a"), ord("z") + 1)})
    agreements = []
    for names in (iris[label], iris[label].str.upper(), iris[label].str.translate(wide)):
        placed(tsne, iris.assign(**{label: names}), "--report", "r.json")
        agreements.append(json.loads(Path("r.json").read_text())["quality"]["label_agreement"])
    assert agreements[0] > 0.9
    assert len(set(agreements)) == 1
