"""The threads. Work is cut so that no result depends on which thread ran a piece, or how many."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = (int(n) for name in names for n in (CGROUP / name).read_text().split())
            limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


class Pool:
    """The calling thread and `threads - 1` others, which take pieces of work from one queue."""

    def __init__(self, threads: int, executor: ThreadPoolExecutor) -> None:
        self.threads = threads
        self._executor = executor

    def start(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Callable[[], list[Result]]:
        """Set the other threads to work. The function returned joins in, and gives the results."""
        return self._start(work, items, caller_is_busy=True)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return self._start(work, items, caller_is_busy=False)()

    def _start(
        self, work: Callable[[Item], Result], items: Iterable[Item], caller_is_busy: bool
    ) -> Callable[[], list[Result]]:
        queue = deque(enumerate(items))
        results: list[Any] = [None] * len(queue)

        def drain() -> None:
            while True:
                try:
                    position, item = queue.popleft()
                except IndexError:
                    return
                try:
                    results[position] = work(item)
                except BaseException:
                    queue.clear()
                    raise

        wanted = len(queue) if caller_is_busy else len(queue) - 1
        helpers = [self._executor.submit(drain) for _ in range(min(wanted, self.threads - 1))]

        def finish() -> list[Result]:
            drain()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
            # A cancelled helper stays queued until a thread is free, and must not hold these.
            finished = results.copy()
            results.clear()
            return finished

        return finish


@contextmanager
def open_pool(threads: int | None) -> Iterator[Pool]:
    """With `None`, a thread for each core."""
    threads = threads or usable_cores()
    # BLAS gives other bits at other thread counts, so it gets one and the pool does the spreading.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(max(threads - 1, 1)) as executor:
        yield Pool(threads, executor)
