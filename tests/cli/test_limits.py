"""Memory caps, odd sizes, and what other platforms do differently."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsne_cli import cgroups
from tsne_cli.cli import main
from tsne_cli.memory import memory_limit
from tsne_cli.threads import usable_cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


@pytest.fixture
def peak_megabytes(tsne):
    """Through a small process, since a child starts with its parent's peak."""
    launch = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def run(*arguments):
        command = tsne.path, "embed", *map(str, arguments), "-q", "--threads", "2", "--no-plot"
        return int(subprocess.check_output([sys.executable, "-c", launch, *command])) / 1000

    return run


@pytest.mark.parametrize("megabytes", [1000, 1600, 1800])
def test_a_small_file_runs_under_a_cap_on_address_space(tsne, blobs, megabytes):
    import resource

    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20,) * 2)

    pd.DataFrame(blobs(14_000)[0]).add_prefix("x").to_csv("x.csv", index=False)
    arguments = "embed", "x.csv", "-n", 60, "--no-plot", "-o", "-"
    assert tsne(*arguments).stdout == tsne(*arguments, preexec_fn=confine).stdout


def test_one_long_label_costs_only_its_own_length(blobs, peak_megabytes):
    data, labels = blobs(50_000)
    table = pd.DataFrame(data).add_prefix("x").assign(label=np.char.add("c", labels.astype(str)))
    table.loc[7, "label"] = "long " * 600
    table.to_csv("x.csv", index=False)
    assert peak_megabytes("x.csv", "-n", 60, "--save-model", "m.npz") < 700
    assert Path("m.npz").stat().st_size < 4e6


def test_few_very_wide_rows_need_a_few_times_their_size(blobs, peak_megabytes):
    np.save("x.npy", blobs(81, width=300_000)[0].astype(np.float32))
    assert peak_megabytes("x.npy") < 1000


JOB = "system.slice/job_7"


@pytest.mark.parametrize(
    ("own", "files", "cores", "memory"),
    [
        ("0::/", {}, 64, None),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64, None),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "9000"}, 3, 9000),
        (f"0::/{JOB}/step", {f"{JOB}/cpu.max": "4 2", f"{JOB}/memory.max": "700"}, 2, 700),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, 64, None),
        (
            f"3:cpu,cpuacct:/{JOB}\n2:memory:/{JOB}",
            {
                f"cpu/{JOB}/cpu.cfs_quota_us": "5",
                f"cpu/{JOB}/cpu.cfs_period_us": "10",
                f"memory/{JOB}/memory.limit_in_bytes": "800",
            },
            1,
            800,
        ),
    ],
)
def test_the_limits_of_a_container_or_a_job_are_found(
    tmp_path, monkeypatch, own, files, cores, memory
):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    assert usable_cores() == cores
    assert memory_limit() == memory if memory else memory_limit() > 1e8


def test_click_is_told_to_leave_patterns_alone_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(main.tsne, "main", lambda **options: given.update(options))
    main._exit_status()
    assert given["windows_expand_args"] is False
