import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsne_cli.cli.options import OPTIONS, SHARED

PNG = b"\x89PNG"
TEXTBOOK = "--method exact --sigma 0.2 --normalize minmax --optimizer adam --init random"


def test_iris_gives_a_table_a_picture_and_a_summary(tsne, same_label):
    result = tsne("embed", "iris.csv")
    table = pd.read_csv("iris.tsne.csv")
    assert list(table) == ["species", "tsne_1", "tsne_2"]
    assert table["species"].tolist() == pd.read_csv("iris.csv")["species"].tolist()
    assert same_label(table[["tsne_1", "tsne_2"]].to_numpy(), table["species"]) > 0.93
    assert Path("iris.tsne.png").read_bytes().startswith(PNG)
    assert result.stdout == b""
    for fact in (
        "150 rows, 4 features, 3 classes",
        "label: species",
        "perplexity 30",
        "iris.tsne.png",
    ):
        assert fact in result.stderr
    assert "replaced" not in result.stderr
    assert tsne("embed", "iris.csv").stderr.count("replaced") == 2


def test_the_textbook_recipe_separates_iris(tsne, same_label):
    shares = []
    for seed in range(5):
        job = ("embed", "iris.csv", *TEXTBOOK.split(), "--seed", seed, "-q", "--no-plot")
        assert tsne(*job).stderr == ""
        table = pd.read_csv("iris.tsne.csv")
        points = table[["tsne_1", "tsne_2"]].to_numpy()
        # Outlying flowers have next to no affinity at this bandwidth, and up to two land anywhere.
        assert same_label(points, table["species"] == "setosa") > 0.98
        shares.append(same_label(points, table["species"]))
    # Two species overlap: among the measurements themselves the share is 0.94.
    assert np.mean(shares) > 0.92


def test_an_array_with_labels(tsne, digits, same_label):
    Path("out").mkdir()
    tsne("embed", "digits.npy", "--labels", "digits_labels.npy", "-o", "out/map.NPY")
    points = np.load("out/map.NPY")
    assert (points.shape, points.dtype) == ((1797, 2), np.float32)
    assert same_label(points, digits[1]) > 0.97
    assert sorted(path.name for path in Path("out").iterdir()) == ["map.NPY", "map.tsne.png"]


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("--no-plot", {"iris.tsne.csv": b"species,"}),
        ("--format tsv --no-plot", {"iris.tsne.tsv": b"species\t"}),
        ("-o a.tsne.npy", {"a.tsne.npy": b"\x93NUMPY", "a.tsne.png": PNG}),
        ("-o a.txt --format csv --plot b.svg", {"a.txt": b"species,", "b.svg": b"<?xml"}),
        ("-o - --plot b.pdf", {"b.pdf": b"%PDF"}),
        ("-o -", {}),
        ("--dry-run", {}),
    ],
)
def test_the_files_written(tsne, options, written):
    before = tsne.files()
    tsne("embed", "iris.csv", "-n", 20, *options.split())
    assert tsne.files() - before == set(written)
    for name, start in written.items():
        assert Path(name).read_bytes().startswith(start)


def test_the_report(tsne):
    tsne("embed", "iris.csv", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    expected = {"rows": 150, "features": 4, "label": "species", "classes": 3, "ids": []}
    assert report["input"].items() >= expected.items()
    chosen = {
        "perplexity": 30,
        "method": "exact",
        "pca": 0,
        "learning_rate": 120,
        "iterations": 750,
    }
    assert report["settings"].items() >= chosen.items()
    assert 0.1 < report["quality"]["kl"] < 0.15
    assert report["quality"]["neighbors_kept"] > 0.75
    assert report["quality"]["distance_correlation"] > 0.9
    assert (
        report["outputs"].items() >= {"embedding": "iris.tsne.csv", "plot": "iris.tsne.png"}.items()
    )
    assert report["timings"].keys() >= {"read", "affinities", "optimize", "plot"}


def test_a_dry_run_resolves_everything_and_computes_no_map(tsne):
    report = tsne.report("digits.npy", "--dry-run", "--pca", 10)
    assert report.keys() == {"version", "input", "settings", "notes"}
    assert (report["input"]["features"], report["input"]["classes"]) == (64, None)
    assert (report["settings"]["method"], report["settings"]["pca"]) == ("fast", 10)
    assert report["settings"]["variance_kept"] == pytest.approx(0.738, abs=0.002)


def test_a_default_perplexity_is_lowered_and_said(tsne):
    report = tsne.report("iris.csv", "--sample", 31, "--dry-run")
    assert report["settings"]["perplexity"] == 10
    assert any("lowered to 10" in note for note in report["notes"])


@pytest.mark.parametrize("method", ["exact", "fast"])
def test_every_option_changes_the_result(tsne, method):
    changes = ["", "--normalize standard", "--normalize minmax", "--pca 2", "-p 10", "-n 61"]
    changes += ["--learning-rate 5", "--early-exaggeration 4", "--init random", "--seed 1"]
    changes += ["--optimizer adam", "--optimizer adam --learning-rate 0.5", "--exclude 1"]
    changes += ["--optimizer adam --early-exaggeration 4"]
    changes += ["--sigma 0.5", "--sigma 1"] if method == "exact" else ["--method exact"]
    job = (
        "embed",
        "iris.csv",
        "-q",
        "-o",
        "-",
        "--method",
        method,
        "-n",
        60,
        "--normalize",
        "none",
    )
    assert len({tsne(*job, *change.split()).stdout for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("rows", "width", "options"),
    [(700, 10, "--method exact"), (2500, 10, ""), (45_000, 10, ""), (5000, 200, "--pca 20")],
)
def test_the_same_bytes_at_any_thread_count(tsne, blobs, rows, width, options):
    np.save("x.npy", blobs(rows, width)[0])
    job = ("embed", "x.npy", "-q", "-o", "-", "--format", "npy", "-n", 100, *options.split())
    assert len({tsne(*job, "--threads", threads).stdout for threads in (1, 3, 8)}) == 1


def test_quiet_leaves_only_warnings(tsne):
    [line] = tsne("embed", "iris.csv", "-q", "--no-plot", "--sigma", 0.001).stderr.splitlines()
    assert line.startswith("Warning: --sigma 0.001 leaves")


def test_every_setting_has_an_option():
    set_by_jobs = [
        "apply_gains",
        "batch_method",
        "follows_init",
        "grouping",
        "is_partial",
        "purpose",
        "spelling",
        "stays_narrow",
    ]
    assert sorted([option.name for option in OPTIONS] + set_by_jobs) == sorted(
        n for g in SHARED.values() for n in g
    )


def test_help_has_examples_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tsne_cli", "embed", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "tsne embed iris.csv" in result.stdout
    assert "click" in result.stderr
    assert "numpy" not in result.stderr
    assert "rich" not in result.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("em", "plain,embed"),
        ("embed --perp", "plain,--perplexity"),
        ("embed --method f", "plain,fast"),
        ("embed ir", "file,ir"),
    ],
)
def test_shell_completion(tsne, words, offered):
    asked = {"_TSNE_COMPLETE": "bash_complete", "COMP_WORDS": f"tsne {words}"}
    result = tsne(env=os.environ | asked | {"COMP_CWORD": str(len(words.split()))})
    assert result.stdout.decode().split() == [offered]
