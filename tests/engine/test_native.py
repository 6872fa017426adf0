import os
from pathlib import Path

import numpy as np
import pytest

from tsne_cli.engine.graph import count_columns
from tsne_cli.engine.native import KERNELS
from tsne_cli.engine.native.store import is_stored

JOB = ("embed", "digits.npy", "--format", "npy", "-o", "-", "-n", 20)


def test_a_kernel_refuses_an_array_of_the_wrong_layout():
    counts = np.zeros(3, np.uint32)
    for columns in (np.array([0, 2, 2]), np.zeros(6, np.uint32)[::2], np.zeros((1, 3), np.uint32)):
        with pytest.raises(TypeError, match="count_columns"):
            count_columns(columns, counts)
    count_columns(np.array([0, 2, 2], np.uint32), counts)
    assert counts.tolist() == [1, 0, 2]


def test_kernels_compile_once_and_damaged_ones_again(tsne):
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONPROFILEIMPORTTIME": "1"}
    first = tsne(*JOB, env=environment)
    assert "Compiling" in first.stderr
    stored = sorted(Path("cache").glob("*.o"))
    assert len(stored) == sum(kernel.is_common for kernel in KERNELS)

    second = tsne(*JOB, env=environment)
    assert "Compiling" not in second.stderr
    imported = {line.split("|")[-1].strip() for line in second.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "scipy", "pandas", "pyarrow", "matplotlib", "sklearn"}

    stored[0].write_bytes(stored[0].read_bytes()[:200])
    third = tsne(*JOB, env=environment)
    assert "Compiling" in third.stderr
    assert first.stdout == second.stdout == third.stdout


def test_a_run_needs_no_writable_cache(tsne):
    unwritable = os.environ | {"NUMBA_CACHE_DIR": "iris.csv/cache"}
    assert tsne(*JOB, env=unwritable).stdout == tsne(*JOB).stdout


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_every_kernel_can_be_loaded_without_numba(kernel):
    kernel.load()
    assert is_stored(kernel)
