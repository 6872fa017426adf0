import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsne_cli.engine.neighbors.spaces import Coordinates
from tsne_cli.jobs.sweep import job, runs
from tsne_cli.progress import Overview, Progress
from tsne_cli.settings import Settings, Sweeping, Tsne


def test_every_combination_is_written_scored_and_drawn(tsne):
    options = (
        "-p 5,10+20 --learning-rate auto,100 --seeds 2 -o out --plot sheet.svg --report r.json"
    )
    summary = tsne("sweep", "iris.csv", *options.split()).stderr
    table = pd.read_csv("out/iris.tsne.sweep.csv")
    assert len({Path(name).read_bytes() for name in table.embedding}) == 8
    assert table.init.tolist() == ["pca", "random"] * 4
    same = tsne(
        "embed",
        "iris.csv",
        "-p",
        "10+20",
        "--learning-rate",
        100,
        "--seed",
        1,
        "--init",
        "random",
        "-o",
        "-",
    )
    assert Path("out/iris.tsne.p10+20-lr100-seed1.csv").read_bytes() == same.stdout
    sheet = Path("sheet.svg").read_text()
    assert "perplexity 10+20, rate 100, seed 1" in sheet
    assert f"neighbours kept {table.neighbors_kept[7]:.2f}" in sheet
    agreement = json.loads(Path("r.json").read_text())["agreement"]
    assert [0.7 < each["neighbors_shared"] <= 1 for each in agreement] == [True] * 4
    assert "2 seeds agree on" in summary
    assert "KL cannot be compared" in summary


def test_seeds_agree_less_on_noise(tsne, blobs):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(1000, 30)))
    assert (
        "the layout is chance"
        in tsne("sweep", "noise.npy", "-p", 10, "--seeds", 3, "--no-plot").stderr
    )


def test_neighbours_are_searched_once_and_serve_as_well(tsne, monkeypatch):
    searches, search = [], Coordinates.search
    monkeypatch.setattr(
        Coordinates, "search", lambda space, k: searches.append(k) or search(space, k)
    )

    def in_this_process(executor, jobs, overview):
        return [(each, each.work(2, Progress())) for each in jobs]

    monkeypatch.setattr("tsne_cli.jobs.executors.local.LocalExecutor.run", in_this_process)
    sheets = []
    monkeypatch.setattr(job.pictures, "draw", lambda sheet, *_: sheets.append(sheet) or [])
    sweeping = Sweeping(((10,), (30,)), seeds=2)
    swept = job.sweep("digits.npy", Settings(tsne=Tsne()), sweeping, Progress(), Overview())
    assert searches == [90]
    alone = tsne.report("digits.npy", "-p", 10)["quality"]
    assert swept.summary.lines[0]["kl"] == pytest.approx(alone["kl"], rel=0.02)

    # No further rotation or flip brings a panel closer to the one that they follow.
    maps = [panel.view.points.astype(float) for panel in sheets[0].panels]
    for points in maps:
        left, _, right = np.linalg.svd(points.T @ maps[2])
        np.testing.assert_allclose(left @ right, np.eye(2), atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "perplexities"),
    [(10, [2, 3]), (150, [5, 30, 49]), (2000, [5, 30, 100]), (10**6, [5, 30, 300])],
)
def test_the_default_range_suits_the_rows(rows, perplexities):
    assert runs.suitable_perplexities(rows) == perplexities


def test_with_no_options_it_fills_a_folder_beside_the_input(tsne):
    tsne("sweep", "iris.csv", "-q")
    names = {path.name.removeprefix("iris.tsne.") for path in Path("iris.tsne.sweep").iterdir()}
    assert names == {"p5-seed0.csv", "p30-seed0.csv", "p49-seed0.csv", "sheet.png", "sweep.csv"}


def test_a_map_that_diverges_fails_alone(tsne):
    result = tsne(
        "sweep", "iris.csv", "-p", 30, "--learning-rate", "100,1e12", "-o", "out", status=1
    )
    assert "diverged" in result.stderr
    assert pd.read_csv("out/iris.tsne.sweep.csv").error.notna().tolist() == [False, True]
    assert Path("out/iris.tsne.sheet.png").exists()


@pytest.mark.parametrize(
    ("options", "named", "status"),
    [
        ("-p 5,60", "49.66", 1),
        ("--seeds 101", "limit", 2),
        ("--seeds 40", "limit", 2),
        ("-p 5,,9", "number", 2),
        ("-o -", "folder", 2),
    ],
)
def test_a_sweep_that_cannot_start_says_why(tsne, options, named, status):
    assert named in tsne.error("iris.csv", *options.split(), command="sweep", status=status)


def test_a_list_of_global_weights(tsne):
    summary = tsne("sweep", "iris.csv", "-p", 20, "--global-weight", "0,1", "-o", "out").stderr
    table = pd.read_csv("out/iris.tsne.sweep.csv")
    assert table.global_weight.tolist() == [0, 1]
    assert table.distance_correlation[1] > table.distance_correlation[0]
    same = tsne("embed", "iris.csv", "-p", 20, "--global-weight", 1, "-o", "-")
    assert Path("out/iris.tsne.p20-w1-seed0.csv").read_bytes() == same.stdout
    assert "weight" in summary
