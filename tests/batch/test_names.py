"""A name that we chose never replaces another input's result."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


@pytest.fixture
def days(folder):
    """`day1/a.csv` and `day2/a.csv`, which lack setosa and versicolor."""
    for day, name in (("day1", "a"), ("day2", "b")):
        Path(day).mkdir()
        shutil.copy(folder / f"{name}.csv", f"{day}/a.csv")


def species(path):
    return set(pd.read_csv(path).species)


def ink(embedding):
    """Where its picture is not white. The colours depend on what else is in the folder."""
    with Image.open(embedding.with_suffix(".png")) as picture:
        return np.asarray(picture.convert("L")) < 250


def test_a_second_folder_takes_longer_names(tsne, days):
    tsne("batch", "day1", "-o", "maps")
    first = {path: path.read_bytes() for path in Path("maps").glob("*.tsne.*")}
    assert "so this one is day2-a.tsne.csv" in tsne("batch", "day2", "-o", "maps").stderr
    assert {path: path.read_bytes() for path in first} == first
    assert species("maps/day2-a.tsne.csv") == species("day2/a.csv")
    assert "1 unchanged" in tsne("batch", "day2", "-o", "maps").stderr


def test_two_batches_at_once_keep_their_own_maps_and_pictures(tsne, days):
    runs = [
        tsne.start("batch", day, "-o", "maps", stderr=subprocess.DEVNULL)
        for day in ("day1", "day2")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    for day in ("day1", "day2"):
        tsne("batch", day)
        alone = Path(day, "a.tsne.csv")
        [shared] = (p for p in Path("maps").glob("*a.tsne.csv") if species(p) == species(alone))
        assert (ink(shared) ^ ink(alone)).sum() < 0.05 * ink(alone).sum()


@pytest.mark.parametrize("is_remembered", [True, False])
def test_new_rows_leave_the_training_map(tsne, folder, monkeypatch, tmp_path, is_remembered):
    shutil.copy("in/a.csv", "iris.train")
    shutil.copy("in/b.csv", "iris.test")
    tsne("embed", "iris.train", "--save-model", "m.npz", "--no-plot")
    if not is_remembered:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "iris.csv" / "unwritable"))
    assert "iris.test.tsne.csv" in tsne("transform", "m.npz", "iris.test", "--no-plot").stderr
    assert species("iris.tsne.csv") == species("iris.train")
    assert species("iris.test.tsne.csv") == species("iris.test")


def test_a_batch_says_that_it_replaced_a_tuned_map(tsne, days):
    tsne("embed", "day1/a.csv", "--perplexity", 5, "--no-plot")
    assert "replaced the earlier a.tsne.csv" in tsne("batch", "day1", "--no-plot").stderr


def test_scores_are_not_appended_to_their_input(tsne):
    tsne("embed", "iris.csv", "--no-plot")
    with Path("iris.csv").open("a") as data:
        assert "is an input" in tsne.error(
            "iris.csv", "iris.tsne.csv", command="score", stdout=data, status=2
        )


def test_a_repeated_option_is_never_dropped(tsne):
    tsne("embed", "iris.csv", "--plot", "a.png", "--plot", "b.svg")
    assert {"a.png", "b.svg"} < tsne.files()
    assert "--output" in tsne.error("iris.csv", "-o", "a.csv", "-o", "b.csv", status=2)
    tsne("embed", "iris.csv", "--exclude", "sepal_width", "--exclude", "petal_width", "--no-plot")
    assert {"sepal_width", "petal_width"} < set(pd.read_csv("iris.tsne.csv"))
