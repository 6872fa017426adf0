import threading

import pytest

from tsne_cli.engine.native import threads
from tsne_cli.engine.native.threads import open_pool, usable_cores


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


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores() == cores
