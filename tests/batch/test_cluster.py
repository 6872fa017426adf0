"""Against a real scheduler and worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tsne_cli.errors import TsneError
from tsne_cli.jobs.executors.cluster import ClusterExecutor
from tsne_cli.settings import Running


class Cluster:
    def __init__(self, folder, wait_for, **environment):
        self.folder, self.processes, self._wait_for = folder, [], wait_for
        self.scheduler = self._start(
            "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", **environment
        )
        record = folder / "scheduler.json"
        self.address = json.loads(wait_for(lambda: record.exists() and record.read_text()))[
            "address"
        ]

    def _start(self, *arguments, **environment):
        shared = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "scheduler.json"
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-P", "-m", "dask", *map(str, arguments), *shared]
            process = subprocess.Popen(
                command, cwd=self.folder, stderr=log, env=os.environ | environment
            )
        self.processes.append(process)
        return process

    def add_workers(self, count, **environment):
        options = (
            "--no-nanny",
            "--nthreads",
            2,
            "--local-directory",
            self.folder,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        workers = [self._start("worker", *options, **environment) for _ in range(count)]
        log = self.folder / "0.log"
        self._wait_for(lambda: log.read_text().count("Register worker") >= len(self.processes) - 1)
        return workers

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory, wait_for):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), wait_for)
    yield cluster
    cluster.stop()


def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(
    tsne, slow_folder, cluster, statuses, wait_for
):
    victim, _ = cluster.add_workers(2)
    remote = "--scheduler", cluster.address
    options = "-n", 1500, "--labels", "digits_labels.npy"
    with tsne.start("batch", "in", *options, *remote, stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(slow_folder.glob(".tsne-batch/*.json")))
        assert len(list(slow_folder.glob("?.tsne.csv"))) < 4
        victim.kill()
        summary = process.communicate(timeout=100)[1].decode()
    assert (process.returncode, set(statuses().values())) == (0, {"done"}), summary
    local = tsne("embed", "digits.npy", *options, "-o", "-").stdout
    assert {path.read_bytes() for path in slow_folder.glob("?.tsne.csv")} == {local}
    assert len(list(slow_folder.glob("*.png"))) == 5

    for job in (["sweep", "digits.npy", "-p", "5,20"], ["batch", "in", "--joint", "--sample", 100]):
        tsne(*job, "--no-plot", "-o", "here")
        tsne(*job, "--no-plot", "-o", "there", *remote)
    maps = [path for path in Path("here").glob("*.csv") if "sweep" not in path.name]
    assert [path.read_bytes() == Path("there", path.name).read_bytes() for path in maps] == [
        True
    ] * 3


@pytest.fixture
def other(tmp_path_factory):
    """A folder with another version of the package."""
    other = tmp_path_factory.mktemp("other")
    (other / "tsne_cli").mkdir()
    (other / "tsne_cli" / "__init__.py").write_text('__version__ = "0.0.1"')
    return other


def test_a_scheduler_of_another_version_is_refused(tsne, folder, other, wait_for):
    cluster = Cluster(other, wait_for, PYTHONPATH=str(other))
    try:
        message = tsne.error("in", "--scheduler", cluster.address, command="batch")
    finally:
        cluster.stop()
    assert f"scheduler at {cluster.address} has tsne 0.0.1" in message


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_silent_scheduler_ends_the_batch(tsne, slow_folder, cluster, wait_for):
    cluster.add_workers(1)
    with tsne.start("batch", "in", "--scheduler", cluster.address, stderr=subprocess.PIPE) as run:
        wait_for(lambda: list(slow_folder.glob(".tsne-batch/*.json")))
        cluster.scheduler.send_signal(signal.SIGSTOP)
        assert b"lost its scheduler" in run.communicate(timeout=100)[1]
    assert run.returncode == 1


def test_a_worker_of_another_version_is_refused(tsne, folder, cluster, other):
    cluster.add_workers(1, PYTHONPATH=str(other))
    assert "has tsne 0.0.1" in tsne.error("in", "--scheduler", cluster.address, command="batch")


def test_a_scheduler_without_workers_is_an_error(tsne, cluster):
    assert "has no workers" in tsne.error(
        "iris.csv", "--scheduler", cluster.address, command="sweep"
    )


def test_a_lost_scheduler_fails_the_files_that_are_left(
    tsne, slow_folder, cluster, statuses, wait_for
):
    cluster.add_workers(1)
    with tsne.start(
        "batch", "in", "--scheduler", cluster.address, stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: list(slow_folder.glob(".tsne-batch/*.json")))
        cluster.scheduler.kill()
        errors = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert "lost its scheduler" in errors
    assert "Traceback" not in errors
    assert "failed" in statuses().values()


def test_an_unreachable_scheduler_is_an_error(tsne, folder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert "Cannot reach" in tsne.error("in", "--scheduler", address, command="batch")


def test_a_path_that_a_worker_cannot_see_is_named(tmp_path):
    # On one machine every worker sees everything, so the client's answer is played here.
    client = SimpleNamespace(
        run=lambda look, paths, **_: {"tcp://far": paths[:1], "tcp://near": []}
    )
    with pytest.raises(TsneError, match=f"tcp://far cannot see {tmp_path}"):
        ClusterExecutor(client, Running()).require([tmp_path])
