import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tsne_cli.engine.affinities.symmetric import count_columns
from tsne_cli.engine.forces import attraction
from tsne_cli.engine.native import KERNELS, store
from tsne_cli.engine.native.store import is_stored

JOB = ("embed", "digits.npy", "--format", "npy", "-o", "-", "-n", 20)


def test_a_kernel_refuses_an_array_of_the_wrong_layout():
    counts = np.zeros(3, np.uint32)
    for columns in (np.array([0, 2, 2]), np.zeros(6, np.uint32)[::2], np.zeros((1, 3), np.uint32)):
        with pytest.raises(TypeError, match="count_columns"):
            count_columns(columns, 9, 0, counts)
    count_columns(np.array([0, 2, 2], np.uint32), 9, 0, counts)
    assert counts.tolist() == [1, 0, 2]


def test_kernels_compile_once_and_damaged_ones_again(tsne):
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONPROFILEIMPORTTIME": "1"}
    first = tsne(*JOB, env=environment)
    assert "Compiling" in first.stderr
    stored = sorted(Path("cache").glob("*.o"))
    assert len(stored) == sum(kernel.need == "always" for kernel in KERNELS)

    second = tsne(*JOB, env=environment)
    assert "Compiling" not in second.stderr
    imported = {line.split("|")[-1].strip() for line in second.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "scipy", "pandas", "pyarrow", "matplotlib", "sklearn"}

    stored[0].write_bytes(stored[0].read_bytes()[:200])
    third = tsne(*JOB, env=environment)
    assert "Compiling" in third.stderr
    assert first.stdout == second.stdout == third.stdout


def test_without_the_shortcut_numbas_public_way_gives_the_same_map(tsne):
    script = (
        "import llvmlite.binding as llvm; del llvm.ObjectFileRef.from_data; "
        "from tsne_cli.cli.main import run; run()"
    )
    command = [sys.executable, "-c", script, *map(str, JOB)]
    assert subprocess.run(command, capture_output=True, check=True).stdout == tsne(*JOB).stdout


def test_kernels_compile_where_numba_is_switched_off(tsne):
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "NUMBA_DISABLE_JIT": "1"}
    assert tsne(*JOB, env=environment).stdout == tsne(*JOB).stdout
    assert len(list(Path("cache").glob("*.o"))) == sum(
        kernel.need == "always" for kernel in KERNELS
    )


@pytest.fixture
def build_id():
    def fresh():
        store._toolchain.cache_clear()
        return store._build_id.__wrapped__(attraction.attract)

    yield fresh
    store._toolchain.cache_clear()


def test_stored_code_is_keyed_on_numbas_settings(build_id, monkeypatch, tmp_path):
    usual = build_id()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert build_id() == usual
    monkeypatch.setenv("NUMBA_LOOP_VECTORIZE", "0")
    unvectorized = build_id()
    monkeypatch.chdir(tmp_path)
    Path(".numba_config.yaml").write_text("opt: 0")
    assert len({usual, unvectorized, build_id()}) == 3


@pytest.mark.parametrize("name", ["numba/_version.py", "tsne_cli/arrays.py", "native/lanes.py"])
def test_stored_code_is_keyed_on_the_files_that_shape_it(build_id, monkeypatch, name):
    usual, read = build_id(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * path.match(name))
    assert build_id() != usual


def test_stored_code_is_keyed_on_imported_numbers(build_id, monkeypatch):
    usual = build_id()
    monkeypatch.setattr(attraction, "TILE", 8)
    assert build_id() != usual


def test_a_run_needs_no_writable_cache(tsne):
    unwritable = os.environ | {"NUMBA_CACHE_DIR": "iris.csv/cache"}
    assert tsne(*JOB, env=unwritable).stdout == tsne(*JOB).stdout


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_every_kernel_can_be_loaded_without_numba(kernel):
    kernel.load()
    assert is_stored(kernel)
