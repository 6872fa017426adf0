"""Jobs in warm worker processes: small ones side by side, and a large one with all the cores.

Each worker has a pipe of its own, so a killed one fails its job alone. In a `ProcessPoolExecutor`
it would fail every pending job, and the others would outlive a killed parent.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from tsne_cli.errors import TsneError
from tsne_cli.jobs.executors.base import Job, announce
from tsne_cli.memory import memory_limit
from tsne_cli.mentions import option
from tsne_cli.progress import Overview
from tsne_cli.settings import Running
from tsne_cli.threads import usable_cores

SERVE = "from tsne_cli.jobs.executors.worker import serve; serve()"
# Threads do nothing for a job below the first weight. One above the second gets them all.
SMALL_WEIGHT, LARGE_WEIGHT = 100_000, 20_000_000
# Two, so that the cores have work while one is starting, reading or writing.
LARGE_AT_ONCE = 2
WORKER_BYTES = 200_000_000
MEMORY_SHARE = 0.7


class Worker:
    def __init__(self, inbox: SimpleQueue[tuple[Worker, tuple[Any, ...]]]) -> None:
        # In a session of its own, Ctrl-C reaches it only through the end of its parent.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._inbox = inbox
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._inbox.put((self, pickle.load(stream)))
        status = self.process.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        error = TsneError(
            f"Its worker process {how}", f"If memory ran out, try {option('sample')}."
        )
        self._inbox.put((self, ("outcome", error)))

    def send(self, *message: object) -> None:
        assert self.process.stdin
        with suppress(OSError):  # The listener reports a death.
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def dismiss(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        self._listener.join()


class LocalExecutor:
    def __init__(self, running: Running) -> None:
        self._cores, self._debug = running.threads or usable_cores(), running.debug
        self._budget = MEMORY_SHARE * memory_limit()
        self._workers: list[Worker] = []
        self._inbox: SimpleQueue[tuple[Worker, tuple[Any, ...]]] = SimpleQueue()

    def __enter__(self) -> LocalExecutor:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.dismiss()

    def require(self, paths: Sequence[Path]) -> None:
        """Workers here see what this process sees."""

    def run[Value](
        self, jobs: Sequence[Job[Value]], overview: Overview
    ) -> Iterator[tuple[Job[Value], Value | TsneError]]:
        waiting = deque(sorted(jobs, key=lambda job: -job.weight))
        running: dict[Worker, tuple[Job[Value], int]] = {}
        # Workers that are warm end a few small jobs before another could start.
        is_brief = len(jobs) <= 3 * len(self._workers) and all(
            j.weight < SMALL_WEIGHT for j in jobs
        )
        most = len(self._workers) if is_brief else len(jobs)
        while waiting or running:
            while waiting and len(running) < most:
                if not (threads := self.threads_for(waiting, list(running.values()))):
                    break
                worker, job = self._idle_worker(running), waiting.popleft()
                running[worker] = job, threads
                overview.update(job.name)
                worker.send(job, threads, self._debug)
            worker, (kind, *content) = self._inbox.get()
            if worker not in running:
                continue
            if kind == "progress":
                overview.update(running[worker][0].name, *content)
            else:
                job = running.pop(worker)[0]
                announce(job, content[0], overview)
                yield job, content[0]

    def threads_for(self, waiting: Sequence[Job[Any]], running: list[tuple[Job[Any], int]]) -> int:
        """For the first and heaviest of the waiting jobs, or 0 while it must wait."""
        job, others = waiting[0], [job for job, _ in running]
        if others and sum(WORKER_BYTES + each.memory for each in (job, *others)) > self._budget:
            return 0
        if job.weight > LARGE_WEIGHT or 2 * (WORKER_BYTES + job.memory) > self._budget:
            return self._cores if len(others) < min(LARGE_AT_ONCE, self._cores) else 0
        if (free := self._cores - sum(threads for _, threads in running)) <= 0:
            return 0
        if job.weight < SMALL_WEIGHT:
            return 1
        # Its share of the work that is left, so that no job ends long after the rest.
        share = job.weight / sum(each.weight for each in (*waiting, *others))
        return min(max(round(share * self._cores), free // len(waiting), 1), free)

    def _idle_worker(self, busy: dict[Worker, Any]) -> Worker:
        for worker in self._workers:
            if worker not in busy and worker.process.poll() is None:
                return worker
        self._workers.append(Worker(self._inbox))
        return self._workers[-1]
