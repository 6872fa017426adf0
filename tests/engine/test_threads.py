import threading

import numpy as np
import pytest

import tsne_cli
from tsne_cli.threads import open_pool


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


def test_a_large_map_is_the_same_on_any_number_of_threads(blobs):
    data = np.tile(blobs(70_000)[0][:, :10], 2)
    maps = [tsne_cli.embed(data, normalize="standard", threads=n).points for n in (1, 7)]
    np.testing.assert_array_equal(*maps)
