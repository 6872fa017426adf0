"""Jobs on a Dask cluster, one at a time on each worker, with all of that worker's threads."""

import logging
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import distributed

from tsne_cli.errors import TsneError
from tsne_cli.jobs.executors.base import Job, announce
from tsne_cli.mentions import option
from tsne_cli.progress import Overview, Progress
from tsne_cli.settings import Running
from tsne_cli.version import __version__

CONNECT_SECONDS = 4
# A nanny needs a few seconds to start a worker in place of a killed one.
LONGEST_WITHOUT_WORKERS = 20
LONGEST_SILENCE = 30
# matplotlib's settings and BLAS's thread count belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def connect(address: str, running: Running) -> Iterator[ClusterExecutor]:
    # What Dask would say of versions and lost connections is said here, in fewer words.
    for name in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.WARNING if running.debug else logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"):
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise TsneError(
                f"Cannot reach a Dask scheduler at {address}",
                "Start one with `dask scheduler`, and give the address that it prints.",
            ) from error
        try:
            _check_workers(client, address)
            yield ClusterExecutor(client, running)
        finally:
            with suppress(OSError):
                client.close(timeout=CONNECT_SECONDS)


def _check_workers(client: Any, address: str) -> None:
    def version() -> str | None:
        """Local to this function, so that it travels whole to a worker that lacks the product."""
        from importlib import import_module, util

        return import_module("tsne_cli").__version__ if util.find_spec("tsne_cli") else None

    # The scheduler unpickles each job too.
    if (theirs := _within_time(client.run_on_scheduler, version)) != __version__:
        raise _other_version(f"scheduler at {address}", theirs, __version__)
    try:
        _within_time(client.wait_for_workers, 1, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise TsneError(
            f"The scheduler at {address} has no workers",
            f"Start some with `dask worker {address}`.",
        ) from error
    for worker, answer in _within_time(client.run, version, on_error="return").items():
        if isinstance(answer, Exception):
            raise TsneError(
                f"The worker at {worker} cannot run our code: {answer}",
                "It needs the same versions of Python, Dask and tsne as this machine.",
            )
        if answer != __version__:
            raise _other_version(f"worker at {worker}", answer, __version__)


def _within_time(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A scheduler that hangs keeps its connections open, so Dask would wait for ever."""
    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            answer.set_result(call(*arguments, **options))
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    if not wait([answer], LONGEST_SILENCE).done:
        raise TsneError("The cluster does not answer", "Start it again, and run this again.")
    return answer.result()


def _unseen(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


def _other_version(machine: str, theirs: str | None, ours: str) -> TsneError:
    installed = f"tsne {theirs}" if theirs else "no tsne"
    return TsneError(
        f"The {machine} has {installed}, and this is {ours}",
        "Install the same version on the scheduler and every worker.",
    )


def _run_on_worker[Value](job: Job[Value], version: str, running: Running) -> Value | TsneError:
    worker = distributed.get_worker()
    if version != __version__:  # It joined after the check.
        return _other_version(f"worker at {worker.address}", __version__, version)
    with _ONE_AT_A_TIME:
        return job.outcome(running.threads or worker.state.nthreads, Progress(), running.debug)


class ClusterExecutor:
    """Dask itself moves the job of a killed worker to another."""

    def __init__(self, client: Any, running: Running) -> None:
        self._client, self._running, self._is_lost = client, running, False

    def require(self, paths: Sequence[Path]) -> None:
        wanted = [path.absolute() for path in paths if path.exists()]
        for worker, unseen in _within_time(
            self._client.run, _unseen, wanted, on_error="ignore"
        ).items():
            if unseen:
                raise TsneError(
                    f"The worker at {worker} cannot see {unseen[0]}",
                    "Workers need the inputs and the output folder under the same paths.",
                )

    def run[Value](
        self, jobs: Sequence[Job[Value]], overview: Overview
    ) -> Iterator[tuple[Job[Value], Value | TsneError]]:
        waiting = deque(sorted(jobs, key=lambda job: -job.weight))
        running: dict[Any, tuple[Job[Value], str]] = {}
        last_manned = monotonic()
        while waiting or running:
            workers = self._workers()
            last_manned = monotonic() if workers else last_manned
            if workers is None or monotonic() > last_manned + LONGEST_WITHOUT_WORKERS:
                lost = "its scheduler" if workers is None else "all its workers"
                error = TsneError(f"The cluster lost {lost}", "Start it again, and run this again.")
                for job in (*(job for job, _ in running.values()), *waiting):
                    announce(job, error, overview)
                    yield job, error
                return
            idle = sorted(workers - {worker for _, worker in running.values()})
            while waiting and idle:
                job, worker = waiting.popleft(), idle.pop()
                running[self._submit(job, worker)] = job, worker
                overview.update(job.name)
            for future in self._ended(list(running)):
                job, outcome = running.pop(future)[0], _outcome(future)
                future.release()  # Or Dask would do it again if its worker died.
                announce(job, outcome, overview)
                yield job, outcome

    def _workers(self) -> set[str] | None:
        with suppress(OSError, TsneError):
            if self._client.status == "running" and not self._is_lost:
                return set(_within_time(self._client.nthreads))
        self._is_lost = True
        return None

    def _submit(self, job: Job[Any], worker: str) -> Any:
        arguments = _run_on_worker, job, __version__, self._running
        return self._client.submit(*arguments, pure=False, workers=worker, allow_other_workers=True)

    @staticmethod
    def _ended(futures: list[Any]) -> list[Any]:
        with suppress(OSError, CancelledError):
            distributed.wait(futures, timeout=1, return_when="FIRST_COMPLETED")
        return [future for future in futures if future.done()]


def _outcome(future: Any) -> Any:
    try:
        return future.result(timeout=LONGEST_WITHOUT_WORKERS)
    except distributed.KilledWorker:
        return TsneError(
            "Every worker that tried it died", f"If memory ran out, try {option('sample')}."
        )
    except Exception as error:
        return TsneError(f"The cluster failed it: {type(error).__name__} {error}".splitlines()[0])
