import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness


def scored(tsne, *arguments):
    return json.loads(tsne("score", *arguments, "--report", "-").stdout)


@pytest.mark.parametrize("options", ["", "--sample 100", "--dof 0.5 -p 10 --metric cosine"])
def test_a_map_of_ours_scores_as_its_run_said(tsne, options):
    quality = tsne.report("iris.csv", *options.split())["quality"]
    again = scored(tsne, "iris.csv", "iris.tsne.csv", *options.replace("--sample 100", "").split())
    assert {name: again["quality"][name] for name in quality} == pytest.approx(quality, abs=2e-3)


@pytest.mark.parametrize(("rows", "dims"), [(300, 1), (2500, 2), (2500, 3)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_trustworthiness_matches_scikit_learn(tsne, blobs, rows, dims, metric):
    data = blobs(rows)[0]
    np.save("x.npy", data)
    np.save("pca.npy", points := PCA(dims).fit_transform(data))
    quality = scored(tsne, "x.npy", "pca.npy", "--normalize", "none", "--metric", metric)["quality"]
    truth = trustworthiness(data, points, n_neighbors=10, metric=metric)
    assert quality["trustworthiness"] == pytest.approx(truth, abs=1e-5)


def test_rows_are_matched_by_id_in_another_tools_table(tsne):
    iris = pd.read_csv("iris.csv").rename(index="flower {}".format).rename_axis("name")
    iris.to_csv("named.csv")
    theirs = pd.DataFrame(PCA(2).fit_transform(iris.iloc[:, :4]), iris.index, ["UMAP_1", "UMAP_2"])
    theirs.assign(size=np.arange(150) ** 1.5).sample(140, random_state=0).to_csv(
        "theirs.tsv", sep="\t"
    )
    report = scored(tsne, "named.csv", "theirs.tsv")
    assert report["quality"]["distance_correlation"] > 0.99
    assert "by name" in report["notes"][0]
    assert "left out 10 rows" in report["notes"][1]


def test_classes_that_overlap_are_told_from_classes_that_the_map_mixed(tsne):
    rng = np.random.default_rng(0)
    labels = np.array(["twin a", "twin b", "upper", "lower", "alone"]).repeat(80)
    centres = np.array([[0, 0, 0], [0, 0, 0], [20, 0, 10], [20, 0, -10], [0, 20, 0]]).repeat(
        80, axis=0
    )
    data = centres + rng.normal(size=(400, 3))
    pd.DataFrame(data, columns=["a", "b", "c"]).assign(label=labels).to_csv("x.csv", index=False)
    np.save("flat.npy", data[:, :2])
    job = "x.csv", "flat.npy", "--normalize", "none"
    classes = scored(tsne, *job)["quality"]["classes"]
    assert {each["label"]: (each["verdict"], each["nearest_other"]) for each in classes} == {
        "alone": ("apart", None),
        "lower": ("mixed by the map", "upper"),
        "twin a": ("overlaps", "twin b"),
        "twin b": ("overlaps", "twin a"),
        "upper": ("mixed by the map", "lower"),
    }
    shown = tsne("score", *job, "-q").stdout.decode()
    assert "the map mixed it with upper" in shown
    assert "overlaps twin b in the data too" in shown


def test_a_map_of_any_scale_gets_the_same_ranks(tsne):
    points = PCA(2).fit_transform(np.load("digits.npy"))
    np.save("plain.npy", points)
    np.save("vast.npy", points * 1e30 + 1e33)
    plain, vast = (
        scored(tsne, "digits.npy", name)["quality"] for name in ("plain.npy", "vast.npy")
    )
    assert vast == pytest.approx(plain | {"kl": None}, abs=1e-3)


@pytest.mark.parametrize(
    ("points", "named"),
    [(np.eye(149, 2), "149 rows"), (np.ones((150, 2)), "one point"), (np.eye(150, 5), "no map")],
)
def test_a_map_that_does_not_fit_is_an_error(tsne, points, named):
    np.save("map.npy", points)
    assert named in tsne.error("iris.csv", "map.npy", command="score")


@pytest.mark.parametrize(
    "columns", ["tsne_0 tsne_1 y", "Dim1 Dim2 y", "x y x1", "UMAP1 UMAP2 row", "V1 V2 label"]
)
def test_only_the_coordinates_of_another_tools_table_are_scored(tsne, columns):
    points = PCA(2).fit_transform(pd.read_csv("iris.csv").iloc[:, :4])
    table = np.column_stack([points, np.arange(150) % 8 * 10 + 1])
    pd.DataFrame(table, columns=columns.split()).to_csv("map.csv")
    assert scored(tsne, "iris.csv", "map.csv")["quality"]["distance_correlation"] > 0.99


def test_the_datas_encoding_is_not_applied_to_our_map(tsne):
    iris = pd.read_csv("iris.csv").rename(index="fleur é{}".format).rename_axis("name")
    iris.to_csv("latin.csv", encoding="cp1252")
    quality = tsne.report("latin.csv", "--encoding", "cp1252")["quality"]
    again = scored(tsne, "latin.csv", "latin.tsne.csv", "--encoding", "cp1252")["quality"]
    assert again["neighbors_kept"] == quality["neighbors_kept"]


def test_numbers_that_may_not_match_are_not_guessed_at(tsne):
    iris = pd.read_csv("iris.csv")
    theirs = pd.DataFrame(PCA(2).fit_transform(iris.iloc[:, :4]), columns=["x", "y"])
    theirs.sample(frac=1, random_state=0).to_csv("map.csv")
    assert "shuffles" in tsne.error("iris.csv", "map.csv", command="score")
    iris.set_axis(iris.index + 1).rename_axis("Id").to_csv("counted.csv")
    theirs.rename_axis("Id").to_csv("map.csv")
    assert "0 and 1" in tsne.error("counted.csv", "map.csv", command="score")


def test_a_map_stored_in_an_anndata_file_is_found(tsne, anndata):
    anndata("a.h5ad")
    assert "X_umap_1, X_umap_2" in " ".join(scored(tsne, "a.h5ad", "a.h5ad")["notes"])
