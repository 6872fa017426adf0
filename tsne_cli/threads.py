"""The threads. Work is cut so that no result depends on which thread ran a piece, or how many."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from tsne_cli.cgroups import read_limits

_BLAS_LOCK = threading.Lock()
_blas_limits: list[Any] = []


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    limits = [os.process_cpu_count() or 1]
    for quota, period in read_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


class Pool:
    """The calling thread and `threads - 1` others, which take pieces of work from one queue."""

    def __init__(self, threads: int = 1) -> None:
        self.threads, self.executor = threads, ThreadPoolExecutor(max(threads - 1, 1))

    def __reduce__(self) -> tuple[Any, ...]:
        """Threads stay in their process. A copy does all its work in the caller's."""
        return Pool, ()

    def start[Item, Returned](
        self, work: Callable[[Item], Returned], items: Iterable[Item]
    ) -> Callable[[], list[Returned]]:
        """Set the other threads to work. The function returned joins in, and gives the results."""
        return self._start(work, items, caller_is_busy=True)

    def map[Item, Returned](
        self, work: Callable[[Item], Returned], items: Iterable[Item]
    ) -> list[Returned]:
        return self._start(work, items, caller_is_busy=False)()

    def _start[Item, Returned](
        self, work: Callable[[Item], Returned], items: Iterable[Item], caller_is_busy: bool
    ) -> Callable[[], list[Returned]]:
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
        helpers = [self.executor.submit(drain) for _ in range(min(wanted, self.threads - 1))]

        def finish() -> list[Returned]:
            drain()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
            # A cancelled helper stays queued until a thread is free, and must not hold these.
            finished = results.copy()
            results.clear()
            return finished

        return finish


ONE_THREAD = Pool()


@contextmanager
def open_pool(threads: int | None) -> Iterator[Pool]:
    """With `None`, a thread for each core."""
    pool = Pool(threads or usable_cores())
    # BLAS gives other bits at other thread counts, so it gets one and the pool does the spreading.
    with _BLAS_LOCK:
        _blas_limits.append(threadpool_limits(1, "blas"))
    try:
        with pool.executor:
            yield pool
    finally:
        with _BLAS_LOCK:  # Newest first, whichever pool closes, so the last restores the caller's.
            _blas_limits.pop().restore_original_limits()
