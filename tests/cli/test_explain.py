import json
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest

import tsne_cli

WRITTEN = {f"iris.tsne.{e}" for e in ("csv", "png", "clusters.csv", "markers.csv", "markers.png")}


def test_explain_writes_five_files_and_one_table(tsne):
    before, shown = tsne.files(), tsne("explain", "iris.csv", "--report", "r.json").stderr
    assert tsne.files() - before == WRITTEN | {"r.json"}
    clusters, table = pd.read_csv("iris.tsne.clusters.csv"), pd.read_csv("iris.tsne.csv")
    assert list(clusters)[:5] == ["group", "rows", "name", "verdict", "labels"]
    assert table["cluster"].value_counts().to_dict() == dict(clusters[["group", "rows"]].values)
    assert json.loads(Path("r.json").read_text())["clusters"] == clusters.to_dict("records")
    assert all(name in shown for name in clusters["name"])

    explanation = tsne_cli.embed("iris.csv").explain()
    pd.testing.assert_frame_equal(explanation.clusters, clusters, check_dtype=False)
    markers = pd.read_csv("iris.tsne.markers.csv")
    pd.testing.assert_frame_equal(explanation.markers, markers, check_dtype=False, rtol=1e-10)


def test_names_stand_on_the_map_as_text_and_both_figures_share_a_format(tsne):
    pd.read_csv("iris.csv").rename(columns={"sepal_width": "=$x$ [red]"}).to_csv(
        "odd.csv", index=False
    )
    shown = tsne("explain", "odd.csv", "-o", "new/folder", "--plot", "map.svg").stderr
    assert "low =$x$ [red]" in shown
    assert "4 low =$x$ [red] -->" in Path("map.svg").read_text()
    assert "<!-- =$x$ [red] -->" in Path("new/folder/odd.tsne.markers.svg").read_text()
    assert ",'=$x$ [red]," in Path("new/folder/odd.tsne.markers.csv").read_text()


def test_a_given_map_is_used_and_never_rewritten(tsne):
    tsne("embed", "iris.csv", "--seed", 3, "--no-plot")
    saved = Path("iris.tsne.csv").read_bytes()
    tsne("explain", "iris.csv", "--map", "iris.tsne.csv", "--audit")
    assert Path("iris.tsne.csv").read_bytes() == saved
    explained, given = pd.read_csv("iris.tsne.explained.csv"), pd.read_csv("iris.tsne.csv")
    pd.testing.assert_frame_equal(explained[list(given)], given)
    assert {"cluster", "neighbor_label"} < {*explained}
    assert tsne.files() > WRITTEN


def test_the_column_that_gives_the_groups_is_no_feature(tsne):
    table = pd.read_csv("iris.csv")
    table.assign(size=table["petal_length"].round().astype(int)).to_csv("x.csv", index=False)
    report = json.loads(
        tsne("explain", "x.csv", "--by", "size", "--report", "-", "--no-plot").stdout
    )
    assert (report["input"]["features"], report["input"]["label"]) == (4, "species")
    assert [line["group"] for line in report["clusters"]] == list("1234567")
    assert report["clusters"][0]["labels"] == "setosa (100%)"
    assert "cluster" not in pd.read_csv("x.tsne.csv")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("iris.csv", "--by", "speces"), "--by: there is no column"),
        (("digits.npy", "--by", "column_1"), "has 1 value"),
        (("iris.csv", "--by", "species", "--resolution", 2), "both choose the groups"),
        (("iris.csv", "-o", "-"), "needs a folder"),
        (("-",), "needs a folder"),
        (("iris.csv", "-o", "x.csv"), "names a folder"),
        (("iris.csv", "--report", "iris.tsne.markers.csv"), "would both write"),
    ],
)
def test_what_cannot_be_explained_is_refused_at_once(tsne, arguments, words):
    assert words in tsne.error(*arguments, status=2, command="explain")


def test_a_pipe_a_tiny_table_and_distances_can_be_explained(tsne):
    tsne("explain", "-", "-o", "out", input=Path("iris.csv").read_bytes())
    assert len(pd.read_csv("out/stdin.tsne.clusters.csv")) > 2
    Path("few.csv").write_text("a,b\n1,2\n3,1\n2,8\n9,9.5\n")
    tsne("explain", "few.csv", "--audit")
    assert pd.read_csv("few.tsne.clusters.csv")["rows"].sum() == 4
    rows = np.load("digits.npy")[:300].astype(float)
    np.save("apart.npy", np.linalg.norm(rows[:, None] - rows, axis=2))
    tsne("explain", "apart.npy", "--audit")
    assert "distinct" in set(pd.read_csv("apart.tsne.clusters.csv")["verdict"])
    assert pd.read_csv("apart.tsne.markers.csv").empty


def test_new_rows_get_their_nearest_cluster(tsne):
    rows = np.load("digits.npy")
    np.save("old.npy", rows[:1500])
    np.save("new.npy", rows[:300] + 0.1)
    tsne("embed", "old.npy", "--clusters", "--save-model", "m.npz")
    tsne("transform", "m.npz", "new.npy")
    old, new = (pd.read_csv(f"{name}.tsne.csv")["cluster"] for name in ("old", "new"))
    assert (new == old[:300]).mean() > 0.98
    assert tsne_cli.load("m.npz").table["cluster"].tolist() == old.tolist()


def test_a_row_without_a_place_has_no_cluster(tsne):
    table = pd.read_csv("iris.csv")
    table.iloc[3, :4] = np.nan
    table.to_csv("gaps.csv", index=False)
    tsne("explain", "gaps.csv", "--audit", "--no-plot")
    lines = Path("gaps.tsne.csv").read_text().splitlines()
    assert lines[4] == "setosa,,,,,,"
    assert lines[5].split(",")[3].isdecimal()


def test_clusters_go_into_an_fcs_copy_and_do_not_come_back_as_a_marker(tsne, blobs):
    with Path("x.fcs").open("wb") as file:
        flowio.create_fcs(
            file, blobs(400, width=6)[0].ravel().tolist(), [f"CD{n}" for n in range(6)]
        )
    tsne("embed", "x.fcs", "--clusters", "--fidelity", "-o", "y.fcs", "--no-plot")
    copy = flowio.FlowData("y.fcs")
    assert copy.pnn_labels[-2] == "tsne_cluster"
    assert copy.as_array()[:, -2].min() == 1
    assert tsne.report("y.fcs", "--dry-run")["input"]["features"] == 6


def test_clusters_go_into_an_anndata_copy_as_categories(tsne, blobs):
    anndata.AnnData(blobs(400)[0]).write_h5ad("x.h5ad")
    tsne("explain", "x.h5ad", "--sample", 300, "--format", "h5ad", "--audit", "--no-plot")
    clusters = anndata.read_h5ad("x.tsne.h5ad").obs["tsne_cluster"]
    assert clusters.isna().sum() == 100
    assert clusters.value_counts().tolist() == pd.read_csv("x.tsne.clusters.csv")["rows"].tolist()


def test_a_batch_finds_clusters_and_redoes_them_for_another_resolution(tsne):
    Path("many").mkdir()
    Path("iris.csv").rename("many/iris.csv")
    counts = []
    for flags in (["--clusters"], ["--resolution", 4], ["--clusters", "--joint", "-o", "all.csv"]):
        tsne("batch", "many", *flags)
        counts.append(
            pd.read_csv("all.csv" if "--joint" in flags else "many/iris.tsne.csv")["cluster"].max()
        )
    assert counts[0] == counts[2] < counts[1]


def test_findings_that_nothing_would_hold_are_refused(tsne):
    for flag in ("--clusters", "--audit"):
        assert "nowhere to go" in tsne.error("iris.csv", flag, "-o", "y.npy", "--no-plot", status=2)
