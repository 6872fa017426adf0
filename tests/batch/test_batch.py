import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from scipy.io import mmwrite

from tsne_cli.jobs.batch.colors import assign_colors
from tsne_cli.plots.palette import COLORS, GREY


def legend_of(svg):
    """Each entry's colour, which stands just before its text."""
    entries = re.findall(
        r"fill: (#\w{6})\"/>\s*</g>\s*</g>\s*<g id=\"text_\d+\">\s*<!-- (\w+)",
        Path(svg).read_text(),
    )
    return {name: color for color, name in entries}


def test_each_file_gets_what_embed_writes_and_the_batch_a_table_and_a_sheet(tsne, folder):
    shutil.copy("digits.npy", folder)
    summary = tsne("batch", "in", "-p", 10, "--report", "r.json").stderr
    for name, output in (("a.csv", "a.tsne.csv"), ("digits.npy", "digits.tsne.csv")):
        assert (folder / output).read_bytes() == tsne(
            "embed", folder / name, "-p", 10, "-o", "-"
        ).stdout
    table = pd.read_csv("in/batch.tsne.summary.csv")
    assert table.rows.tolist() == [50, 50, 50, 1797]
    assert table.neighbors_kept.between(0.5, 1).all()
    assert re.search(r"digits.npy +done +1,797 +0\.\d{3} +0\.5\d\d", summary)
    assert {path.name for path in folder.glob("*.png")} == {
        *(f"{name}.tsne.png" for name in ("a", "b", "c", "digits")),
        "batch.tsne.sheet.png",
    }
    files = json.loads(Path("r.json").read_text())["files"]
    assert [each["settings"]["perplexity"] for each in files] == [10] * 4


def test_pictures_are_those_of_embed_when_the_labels_are_the_same(tsne):
    tsne("batch", "iris.csv", "--compare", "--fidelity", "-o", "out")
    tsne("embed", "iris.csv", "--compare", "--fidelity")
    assert Path("out/iris.tsne.png").read_bytes() == Path("iris.tsne.png").read_bytes()


def test_only_data_is_taken_and_no_two_files_share_an_output(tsne, folder, statuses):
    (folder / "sub").mkdir()
    (folder / ".git").mkdir()
    for name in (
        ".hidden.csv",
        "~$a.xlsx",
        "README.txt",
        "x.tsne.csv",
        ".git/d.csv",
        "sub/a.csv",
        "A.tsv",
    ):
        shutil.copy(folder / "a.csv", folder / name)
    for matrix, labels in (("a.npy", "a_labels.npy"), ("X_train.npy", "y_train.npy")):
        np.save(folder / matrix, np.load("digits.npy")[:30])
        np.save(folder / labels, np.load("digits_labels.npy")[:30])
    (folder / "notes.md").write_text("hello")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.csv")
    tsne("embed", "in/b.csv", "--save-model", "in/m.npz", "--no-plot")

    result = tsne("batch", "in", "-r", "-o", "in/out", "--no-plot", "-n", 10)
    assert "skipped as labels: a_labels.npy, y_train.npy" in result.stderr
    written = {str(path.relative_to("in/out")) for path in Path("in/out").rglob("*.tsne.csv")}
    stems = "a.csv", "a.npy", "A.tsv", "b", "c", "X_train", "sub/a"
    assert written == {f"{stem}.tsne.csv" for stem in stems}
    tsne("batch", "in", "-r", "-o", "in/out", "--no-plot", "-n", 10)
    assert list(statuses("in/out").values()) == ["unchanged"] * 7


@pytest.mark.parametrize(
    ("paths", "taken"),
    [
        (["in"], "a.csv b.csv c.csv"),
        (["in", "--pattern", "[AB].*"], "a.csv b.csv"),
        (["in", "-r", "--pattern", "*.odd"], "sub/d.odd"),
        (["in/[ab].csv", "./in/a.csv", "in/sub/d.odd"], "a.csv b.csv sub/d.odd"),
        (["in/a.csv", "in/a.tsne.csv", "in/a.tsne.png", "in/notes.md"], "a.csv"),
    ],
)
def test_paths_globs_and_patterns_choose_the_files(tsne, folder, paths, taken):
    (folder / "sub").mkdir()
    for name in ("sub/d.odd", "a.tsne.csv", "a.tsne.png", "notes.md"):
        shutil.copy(folder / "a.csv", folder / name)
    before = set(Path().rglob("*"))
    files = json.loads(tsne("batch", *paths, "--dry-run", "--report", "-").stdout)["files"]
    assert [each["file"] for each in files] == taken.split()
    assert set(Path().rglob("*")) == before


def test_a_10x_folder_and_a_prefixed_triple_are_one_input_each(tsne, statuses):
    counts = sparse.coo_array(np.random.default_rng(0).poisson(1, (120, 30)))
    Path("in/sample").mkdir(parents=True)
    for prefix in ("in/sample/", "in/GSM1_"):
        mmwrite(f"{prefix}matrix.mtx", counts)
        Path(f"{prefix}barcodes.tsv").write_text("".join(f"cell{n}\n" for n in range(30)))
        Path(f"{prefix}genes.tsv").write_text("".join(f"id{n}\tgene{n}\n" for n in range(120)))
    tsne("batch", "in", "--no-plot")
    assert statuses() == {"GSM1_matrix.mtx": "done", "sample": "done"}
    assert len(pd.read_csv("in/sample.tsne.csv")) == 30


def test_a_bad_file_fails_alone(tsne, folder, statuses):
    (folder / "=bad().csv").write_text("a,b\nx,y\n")
    result = tsne("batch", "in", "-q", status=1)
    [error] = result.stderr.splitlines()
    assert error.startswith("Error: =bad().csv: ")
    assert statuses() == {
        "'=bad().csv": "failed",
        "a.csv": "done",
        "b.csv": "done",
        "c.csv": "done",
    }
    assert (folder / "batch.tsne.sheet.png").exists()


@pytest.mark.parametrize(
    ("arguments", "named", "status"),
    [
        ("nowhere", "Nothing matches nowhere", 1),
        ("in --pattern *.fcs", "No data file", 1),
        ("in -o iris.csv/out", "Cannot make the folder", 1),
        ("in -o out.xlsx --joint", "named like a file", 2),
        ("in --joint --format fcs", "needs FCS files", 2),
        ("in --labels nowhere.csv", "does not exist", 1),
        ("-", "pipe", 2),
        ("in -o -", "stream", 2),
        ("in --save-model m.npz", "--joint", 2),
        ("in --sigma 1 -p 5", "--sigma", 2),
    ],
)
def test_a_batch_that_cannot_start_says_why(tsne, folder, arguments, named, status):
    assert named in tsne.error(*arguments.split(), command="batch", status=status)


def test_a_second_run_does_only_what_is_missing_or_changed(tsne, folder, statuses):
    shutil.copy(folder / "c.csv", folder / "d.csv")
    tsne("batch", "in")
    untouched = [(folder / name).stat().st_mtime_ns for name in ("d.tsne.csv", "d.tsne.png")]
    before = (folder / "a.csv").stat()
    (folder / "a.csv").write_text((folder / "a.csv").read_text().replace("7.0,", "7.1,"))
    os.utime(folder / "a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "b.tsne.csv").unlink()
    (folder / "c.tsne.png").unlink()
    tsne("batch", "in", "--threads", 1, "-q")
    assert list(statuses().values()) == ["done", "done", "redrawn", "unchanged"]
    assert untouched == [
        (folder / name).stat().st_mtime_ns for name in ("d.tsne.csv", "d.tsne.png")
    ]
    assert pd.read_csv("in/batch.tsne.summary.csv").kl.notna().all()


def test_other_options_force_or_a_damaged_ledger_do_everything_again(tsne, folder, statuses):
    for options in ([], ["--seed", 1], ["--seed", 1, "--force"]):
        tsne("batch", "in", "--no-plot", *options)
        assert set(statuses().values()) == {"done"}
    for path in (folder / ".tsne-batch").iterdir():
        path.write_text("[1, 2")
    tsne("batch", "in", "--no-plot", "--seed", 1)
    assert set(statuses().values()) == {"done"}


def test_a_label_keeps_its_colour_in_every_picture_and_after_a_resume(tsne, folder):
    (folder / "b.csv").rename("b.csv")
    (folder / "c.csv").rename("c.csv")
    tsne("batch", "in", "--plot", "sheet.svg")
    first = legend_of("in/a.tsne.svg")
    shutil.move("b.csv", folder)
    shutil.move("c.csv", folder)
    tsne("batch", "in", "--plot", "sheet.svg")
    colors = legend_of("sheet.svg")
    assert len(set(colors.values())) == 3
    for legend in (first, *(legend_of(f"in/{name}.tsne.svg") for name in "abc")):
        assert len(legend) == 2
        assert legend.items() <= colors.items()


def test_colours_are_reused_only_by_labels_that_never_meet():
    files = [dict.fromkeys([f"{kind}{n}" for n in range(100)] + ["shared"], 1) for kind in "abc"]
    colors = assign_colors(files, {})
    assert all(len({colors[name] for name in file}) == 101 for file in files)
    assert colors["a0"] == colors["b0"]
    again = assign_colors([*files, {"a0": 1, "b0": 1}], colors)
    assert again["a0"] != again["b0"]
    assert [name for name in colors if again[name] != colors[name]] == ["b0"]
    assert set(again.values()) <= set(COLORS)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_leaves_no_worker_and_resumes(
    tsne, slow_folder, statuses, wait_for, ending
):
    job = "batch", "in", "--threads", 1, "-n", 1500
    with tsne.start(*job, stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(slow_folder.glob(".tsne-batch/*.json")))
        workers = psutil.Process(process.pid).children()
        process.send_signal(ending)
        # The workers hold the pipe too, so it closes only once they are gone.
        assert b"Traceback" not in process.communicate(timeout=5)[1]
    assert (process.returncode, len(workers)) == (-ending, 1)
    tsne(*job)
    assert {"redrawn", "done"} == set(statuses().values())
    assert len({path.read_bytes() for path in slow_folder.glob("?.tsne.csv")}) == 1
    assert len(list(slow_folder.glob("?.tsne.png"))) == 4


def test_a_killed_worker_fails_its_file_alone(tsne, slow_folder, statuses, wait_for):
    job = "batch", "in", "--threads", 2, "--no-plot"
    with tsne.start(*job, stderr=subprocess.PIPE) as process:
        wait_for(psutil.Process(process.pid).children)[0].kill()
        assert b"killed by signal 9" in process.communicate(timeout=100)[1]
    assert process.returncode == 1
    assert sorted(statuses().values()) == ["done"] * 3 + ["failed"]
    tsne(*job)
    assert sorted(statuses().values()) == ["done"] + ["unchanged"] * 3


@pytest.mark.parametrize(
    "options", ["--joint -o in/a.csv", "--report in/a.csv", "--joint --report in/a.csv"]
)
def test_an_input_is_never_overwritten(tsne, folder, options):
    before = (folder / "a.csv").read_bytes()
    assert "is an input" in tsne("batch", "in", *options.split(), status=2).stderr
    assert (folder / "a.csv").read_bytes() == before


def test_outputs_under_the_users_own_names_are_not_taken_for_data(tsne, folder, statuses):
    for _ in range(2):
        tsne(
            "batch",
            "in",
            "--joint",
            "-o",
            "in/all.npy",
            "--report",
            "in/r.json",
            "--force",
            "--no-plot",
        )
    tsne("batch", "in", "--no-plot")
    assert list(statuses()) == ["a.csv", "b.csv", "c.csv"]


def test_samples_that_are_only_named_like_side_files_are_data(tsne, folder):
    for name in ("target.csv", "a_y.csv", "notes.csv", "metadata.csv"):
        shutil.copy(folder / "a.csv", folder / name)

    def taken(path):
        return [
            f["file"]
            for f in json.loads(tsne("batch", path, "--dry-run", "--report", "-").stdout)["files"]
        ]

    assert taken("in") == ["a.csv", "a_y.csv", "b.csv", "c.csv", "notes.csv", "target.csv"]
    assert taken("in/metadata.csv") == ["metadata.csv"]


def test_spellings_share_a_colour_and_an_unlabelled_map_has_none(tsne, folder):
    table = pd.read_csv("in/b.csv")
    table.assign(species=table.species.str.title()).to_csv("in/b.csv", index=False)
    for name in ("a", "b", "c"):
        (folder / f"{name}.csv").rename(folder / f"labelled_{name}.csv")
    table.drop(columns="species")[:37].to_csv("in/plain.csv", index=False)
    tsne("batch", "in", "--plot", "sheet.svg")
    assert (
        legend_of("in/labelled_b.tsne.svg")["Setosa"]
        == legend_of("in/labelled_c.tsne.svg")["setosa"]
    )
    assert len(legend_of("sheet.svg")) == 3
    assert Path("sheet.svg").read_text().count(f"fill: {GREY}") == 37


def test_a_batch_has_as_many_sheets_as_it_needs(tsne, folder):
    for number in range(62):
        np.save(folder / f"{number}.npy", np.eye(5))
    job = "batch", "in", "-n", 5, "--plot", "sheet.png"
    tsne(*job)
    assert Path("sheet.tsne.2.png").exists()
    (folder / "a.csv").unlink()
    tsne(*job)
    assert not Path("sheet.tsne.2.png").exists()


def test_an_unreadable_folder_is_named_and_the_rest_are_done(tsne, folder, statuses):
    locked = folder / "locked"
    locked.mkdir(mode=0)
    # Root reads every folder, unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * os.access(
        locked, os.R_OK
    )
    run = subprocess.run([*as_user, tsne.path, "batch", "in", "-r"], capture_output=True, text=True)
    locked.rmdir()
    assert (run.returncode, "locked" in run.stderr) == (1, True)
    assert list(statuses().values()).count("done") == 3
