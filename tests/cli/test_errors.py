import json
import os
from pathlib import Path

import numpy as np
import pytest

from tsne_cli.cli.running import running_job
from tsne_cli.errors import TsneError
from tsne_cli.jobs.embed import embed
from tsne_cli.jobs.outputs.pictures import failing_with
from tsne_cli.mentions import option
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings, Writing


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-p 0", "--perplexity"),
        ("-p nan", "--perplexity"),
        ("-n 1.5", "whole number"),
        ("--learning-rate inf", "--learning-rate"),
        ("--learning-rate 0", "--learning-rate"),
        ("--seed -1", "--seed"),
        ("--threads 0", "--threads"),
        ("--method quick", "fast"),
        ("--perplexty 5", "--perplexity"),
        ("--sigma 1 --method fast", "exact"),
        ("--sigma 1 -p 5", "--sigma"),
        ("-p 5+", "not a number"),
        ("--dims 4", "--dims"),
        ("--dof 0", "--dof"),
        ("--init spectral", "nor a file"),
        ("--metric manhattan --pca 2", "Manhattan"),
        ("--compare --no-plot", "--compare"),
        ("--compare -o -", "--plot"),
        ("--fidelity -o a.npy --no-plot", "nowhere"),
        ("--animate run.mp4", ".gif"),
        ("--save-model m.pkl", ".npz"),
        ("--init digits.npy -o digits.npy", "input"),
        ("--plot a.png --no-plot", "--no-plot"),
        ("--plot a.bmp", ".png"),
        ("-o map.xyz", ".csv"),
        ("-o map.csv --format npy", "--format"),
        ("-o - --report -", "standard output"),
        ("-o - --plot -", "standard output"),
        ("-o a.csv --report ./a.csv", "both"),
        ("-o iris.csv", "input"),
        ("--report iris.csv", "input"),
        ("--labels digits_labels.npy -o digits_labels.npy", "input"),
    ],
)
def test_bad_usage(tsne, options, named):
    assert named in tsne.error("iris.csv", *options.split(), status=2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-p 60", "--perplexity 49.66"),
        ("-p 5+60", "--perplexity 49.66"),
        ("--init digits.npy", "no map"),
        ("--sample 3", "at least 4"),
        ("--learning-rate 1e12", "diverged"),
        ("-o nowhere/map.csv", "no folder nowhere"),
        ("-o digits.npy/map.csv", "Cannot write"),
        ("--plot nowhere/map.png", "--plot"),
        ("--report .", "folder"),
    ],
)
def test_a_failed_job_leaves_the_earlier_output(tsne, options, named):
    Path("iris.tsne.csv").write_text("earlier")
    assert named in tsne.error("iris.csv", *options.split())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (None, "data.csv"),
        ("a,b\nx,y\nz,w\nu,v\ns,t\n", "num"),
        ("a,b\n" + "1.5,2.5\n" * 9, "identical"),
    ],
)
def test_bad_data(tsne, content, named):
    if content:
        Path("data.csv").write_text(content)
    assert named in tsne.error("data.csv")


def test_exact_refuses_what_cannot_fit(tsne):
    np.save("x.npy", np.random.default_rng(0).normal(size=(1_000_000, 2)).astype(np.float32))
    assert "--method fast" in tsne.error("x.npy", "--method", "exact")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_not_overwritten_through_a_link(tsne, link):
    link("iris.csv", "iris.tsne.csv")
    assert "input" in tsne.error("iris.csv", status=2)


def test_an_input_is_not_overwritten_through_a_redirection(tsne):
    with Path("iris.csv").open("r+b") as iris:
        assert "input" in tsne.error("-", "-o", "iris.csv", status=2, stdin=iris)
        assert "input" in tsne.error("iris.csv", "-o", "-", status=2, stdout=iris)


def test_control_characters_are_spelled_out(tsne):
    assert "a\\x1b[31m.csv" in tsne.error("a\x1b[31m.csv")
    Path("a.csv").write_text(Path("iris.csv").read_text().replace("species", "[red]\x1b[2Jkind"))
    assert "[red]\\x1b[2Jkind" in tsne("embed", "a.csv", "--dry-run").stderr


def test_debug_adds_the_traceback(tsne):
    assert "Traceback" in tsne("embed", "missing.csv", "--debug", status=1).stderr


def test_an_unexpected_failure_becomes_a_plain_error(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # The command sets it, and this puts it back.
    with (
        pytest.raises(TsneError, match="Unexpected EOFError: cut"),
        running_job(Settings().updated(quiet=True)),
    ):
        raise EOFError("cut")


def test_a_failed_picture_loses_nothing(tsne, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *_, **__: 1 / 0)
    with pytest.raises(TsneError, match="picture failed"):
        embed("iris.csv", Settings(writing=Writing(report="report.json")), Progress())
    assert len(Path("iris.tsne.csv").read_text().splitlines()) == 151
    assert "plot" not in json.loads(Path("report.json").read_text())["outputs"]
    assert not Path("iris.tsne.png").exists()


def test_a_failed_picture_gives_its_cause_without_advice_for_another_command():
    with pytest.raises(TsneError) as failure, failing_with("The embedding is saved."):
        raise TsneError("Too many pixels", f"Lower {option('dpi')}.")
    assert failure.value.message == "The picture failed. Too many pixels"
    assert failure.value.hint == "The embedding is saved."
