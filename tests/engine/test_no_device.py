"""What holds for devices whether or not PyTorch is installed."""

import subprocess
import sys

import pytest

from tsne_cli.engine.devices import device_named
from tsne_cli.errors import UsageError
from tsne_cli.jobs.executors import InlineExecutor, open_executor
from tsne_cli.settings import Running


def test_a_device_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r"device='cuda:3'` needs the extra 'gpu'"):
        device_named("cuda:3")


def test_a_plain_run_does_not_import_pytorch():
    run = "tsne_cli.embed(numpy.random.default_rng(0).random((300, 5)), iterations=10)"
    script = f"import numpy, sys, tsne_cli; {run}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_jobs_take_turns_on_a_device():
    with open_executor(Running(), device="cuda") as executor:
        assert isinstance(executor, InlineExecutor)
    cluster = open_executor(Running(scheduler="scheduler.json"), device="cuda")
    with pytest.raises(UsageError, match="does not work with `scheduler"), cluster:
        pass
