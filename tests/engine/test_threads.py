import threading

import pytest

from tsne_cli.engine.native.threads import open_pool


def test_all_threads_work_at_once_and_results_keep_their_order():
    everyone = threading.Barrier(3, timeout=30)

    def work(item):
        everyone.wait()
        return -item

    with open_pool(3) as pool:
        assert pool.map(work, range(6)) == [0, -1, -2, -3, -4, -5]


def test_work_may_hand_out_more_work(pool):
    assert pool.map(lambda n: sum(pool.map(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_a_failure_in_any_thread_reaches_the_caller(pool):
    with pytest.raises(ZeroDivisionError):
        pool.start(lambda n: 1 / n, range(-50, 50))()
