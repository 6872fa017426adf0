import subprocess
import sys

import pytest

from tsne_cli.jobs.executors import Job, local
from tsne_cli.settings import Running

TINY, MEDIUM, LARGE = 5e3, 2e6, 1e8


def job(weight, memory=0):
    return Job("", print, weight, memory)


@pytest.mark.parametrize(
    ("waiting", "running", "threads"),
    [
        ([job(TINY)] * 30, [(job(TINY), 1)] * 7, 1),
        ([job(TINY)] * 30, [(job(TINY), 1)] * 8, 0),
        ([job(LARGE)] * 30, [], 8),
        ([job(LARGE)] * 30, [(job(LARGE), 8)], 8),
        ([job(LARGE)] * 30, [(job(LARGE), 8)] * 2, 0),
        ([job(TINY)], [(job(LARGE), 8)], 0),
        ([job(LARGE, 4e9)], [(job(LARGE, 4e9), 8)], 0),
        ([job(MEDIUM)] * 30, [], 1),
        ([job(MEDIUM)] * 2, [], 4),
        ([job(MEDIUM)] + [job(TINY)] * 10, [], 8),
        ([job(MEDIUM, 2e9)] * 30, [(job(MEDIUM, 2e9), 1)] * 2, 1),
        ([job(MEDIUM, 2e9)] * 30, [(job(MEDIUM, 2e9), 1)] * 3, 0),
        ([job(MEDIUM, 2e10)] * 30, [], 8),
    ],
)
def test_threads_follow_the_work_and_the_memory(monkeypatch, waiting, running, threads):
    monkeypatch.setattr(local, "memory_limit", lambda: 10**10)
    assert local.LocalExecutor(Running(threads=8)).threads_for(waiting, running) == threads


def test_a_workers_jobs_do_not_come_on_standard_input():
    """On Windows, a thread that waits there stalls the loading of OpenBLAS."""
    program = """
import os, stat
from tsne_cli.jobs.executors import worker
def tell(thread):
    os._exit(7 if stat.S_ISFIFO(os.fstat(0).st_mode) else 0)
worker.threading.Thread.start = tell
worker.serve()
"""
    assert subprocess.run([sys.executable, "-c", program], input=b"").returncode == 0
