"""The options of `embed` beyond the plain map, through the command."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence
from scipy.spatial import procrustes
from sklearn.neighbors import NearestNeighbors

DIGITS = "digits.npy", "--labels", "digits_labels.npy"


@pytest.mark.parametrize("dims", [1, 3])
def test_other_dimensions_get_their_columns_and_picture(tsne, dims):
    tsne("embed", "iris.csv", "--dims", dims, "--plot", "a.svg")
    axes = [f"tsne_{axis}" for axis in range(1, dims + 1)]
    assert list(pd.read_csv("iris.tsne.csv")) == ["species", *axes]
    picture = Path("a.svg").read_text()
    assert f"t-SNE {dims}" in picture
    assert f"t-SNE {dims + 1}" not in picture


def test_the_report_gives_every_choice(tsne):
    options = "-p 5+2e+1 --metric Cosine --dof 0.8 --exaggeration 2 --dims 3"
    settings = tsne.report("iris.csv", *options.split())["settings"]
    chosen = [settings[name] for name in ("perplexity", "metric", "dof", "exaggeration", "dims")]
    assert chosen == [[5, 20], "cosine", 0.8, 2, 3]


@pytest.mark.parametrize("options", ["--dims 3 --dof 0.7", "--dims 1 --metric manhattan -p 10+40"])
def test_threads_change_no_byte(tsne, blobs, options):
    np.save("x.npy", blobs(7000)[0])
    job = "embed", "x.npy", "-o", "-", "-n", 30, "--fidelity", *options.split()
    assert tsne(*job, "--threads", 1).stdout == tsne(*job, "--threads", 3).stdout


def test_auto_does_not_shift_the_columns_under_an_angle(tsne, blobs):
    np.save("x.npy", blobs(100)[0] * 10.0 ** np.arange(10))
    assert tsne.report("x.npy", "--dry-run")["settings"]["normalize"] == "standard"
    assert (
        tsne.report("x.npy", "--dry-run", "--metric", "cosine")["settings"]["normalize"] == "none"
    )


def test_a_start_is_matched_by_id_and_followed(tsne):
    iris = pd.read_csv("iris.csv").rename(index="flower {}".format).rename_axis("name")
    iris.to_csv("named.csv")
    tsne("embed", "named.csv", "-o", "first.csv", "--no-plot")
    start = pd.read_csv("first.csv", index_col="name")[["tsne_2", "tsne_1"]].set_axis(
        ["x", "y"], axis=1
    )
    start.sample(frac=1, random_state=0).to_csv("start.csv")
    tsne("embed", "named.csv", "--init", "start.csv", "-o", "second.csv", "--no-plot")
    second = pd.read_csv("second.csv")
    assert np.corrcoef(second.tsne_2, start.y)[0, 1] > 0.9
    assert procrustes(second[["tsne_1", "tsne_2"]], start)[2] < 0.1

    start[5:].to_csv("start.csv")
    assert "no place for 5 rows" in tsne.error("named.csv", "--init", "start.csv")


def test_every_run_explains_its_scores_unless_it_is_quiet(tsne):
    summary = tsne("embed", "iris.csv", "--no-plot").stderr
    assert all(
        words in summary for words in ("neighbours kept 0.7", "far apart on the map", "KL 0.1")
    )
    assert "noise" not in summary
    assert tsne("embed", "iris.csv", "--no-plot", "-q").stderr == ""


def test_a_map_of_noise_is_doubted(tsne):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(1000, 30)))
    assert "noise scores like this" in tsne("embed", "noise.npy", "--no-plot").stderr


def test_an_unfinished_map_is_a_warning_even_when_quiet(tsne):
    assert "still moving" in tsne("embed", "iris.csv", "--no-plot", "-q", "-n", 30).stderr


@pytest.mark.parametrize("rows", [200, 1500])
def test_fidelity_is_each_rows_share_of_neighbours_kept(tsne, blobs, rows):
    data = blobs(rows)[0]
    data[7] = np.nan
    np.save("x.npy", data)
    tsne("embed", "x.npy", "--normalize", "none", "--fidelity", "--plot", "a.svg")
    table = pd.read_csv("x.tsne.csv", skip_blank_lines=False)
    assert table.fidelity.isna().tolist() == [row == 7 for row in range(rows)]
    points = table.drop(7)[["tsne_1", "tsne_2"]].to_numpy()
    a, b = (
        NearestNeighbors(n_neighbors=10).fit(m).kneighbors()[1]
        for m in (np.delete(data, 7, 0), points)
    )
    np.testing.assert_allclose(
        table.fidelity.dropna(), (a[:, :, None] == b[:, None]).any(axis=2).mean(axis=1)
    )
    assert "fidelity" in Path("a.svg").read_text()


def test_fidelity_joins_the_cells_of_an_anndata_copy_that_can_be_drawn_again(tsne, anndata):
    anndata("a.h5ad")
    tsne("embed", "a.h5ad", "--fidelity", "--format", "h5ad", "--no-plot")
    with h5py.File("a.tsne.h5ad") as file:
        assert list(file["obs"].attrs["column-order"]) == ["tsne_fidelity"]
        assert 0.5 < file["obs/tsne_fidelity"][:].mean() <= 1
    tsne("plot", "a.tsne.h5ad", "-o", "a.svg")
    assert "tsne_fidelity" in Path("a.svg").read_text()


def test_compare_draws_the_raw_columns_pca_and_the_map(tsne):
    tsne("embed", "iris.csv", "--compare", "--plot", "a.svg")
    picture = Path("a.svg").read_text()
    assert all(f"<!-- {text} -->" in picture for text in ("sepal_width", "PC 2", "t-SNE 2"))


@pytest.mark.parametrize("dims", [1, 2])
def test_the_animation_shows_the_map_forming_and_changes_nothing(tsne, dims):
    plain = tsne("embed", *DIGITS, "--dims", dims, "-o", "-").stdout
    result = tsne(
        "embed", *DIGITS, "--dims", dims, "-o", "-", "--animate", "a.gif", "--report", "r.json"
    )
    assert result.stdout == plain
    assert json.loads(Path("r.json").read_text())["outputs"]["animation"] == "a.gif"
    with Image.open("a.gif") as snapshots:
        frames = [
            np.asarray(frame.convert("L"), float)[60:]
            for frame in ImageSequence.Iterator(snapshots)
        ]
    assert len(frames) == 50
    assert abs(frames[0] - frames[-1]).mean() > 3 * abs(frames[-2] - frames[-1]).mean() > 0
