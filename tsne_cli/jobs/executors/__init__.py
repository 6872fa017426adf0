"""Running many jobs: in worker processes on this machine, or on a Dask cluster."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tsne_cli.errors import UsageError, missing_extra
from tsne_cli.jobs.executors.base import Executor, Job
from tsne_cli.jobs.executors.inline import InlineExecutor
from tsne_cli.mentions import option
from tsne_cli.settings import Running, Tsne

__all__ = ["Executor", "Job", "open_executor"]


@contextmanager
def open_executor(
    running: Running, alone: bool = False, device: str = Tsne.device
) -> Iterator[Executor]:
    """Work that is `alone` has no other that its failure could harm.

    Each job on a device counts on all of its memory, so they take turns in this process.
    """
    takes_turns = device != Tsne.device
    if takes_turns and running.scheduler is not None:
        raise UsageError(
            f"{option('device', device)} does not work with {option('scheduler')}",
            "Drop one of the two.",
        )
    if running.scheduler is None and (alone or takes_turns):
        yield InlineExecutor(running)
        return
    if running.scheduler is None:
        from tsne_cli.jobs.executors.local import LocalExecutor

        with _surviving_broken_pipes(), LocalExecutor(running) as local:
            yield local
        return
    if not find_spec("distributed"):
        raise missing_extra(option("scheduler"), "cluster")
    from tsne_cli.jobs.executors.cluster import connect

    with _surviving_broken_pipes(), connect(running.scheduler, running) as cluster:
        yield cluster


@contextmanager
def _surviving_broken_pipes() -> Iterator[None]:
    """Writing to a worker that has just died must not end this process."""
    if not hasattr(signal, "SIGPIPE") or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGPIPE, before)
