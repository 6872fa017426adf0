import shutil
import time
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def folder(tsne):
    """`in/`, with three small tables, of which each lacks another species."""
    iris = pd.read_csv("iris.csv")
    Path("in").mkdir()
    for name, absent in zip("abc", iris.species.unique(), strict=True):
        iris[iris.species != absent][::2].to_csv(f"in/{name}.csv", index=False)
    return Path("in")


@pytest.fixture
def slow_folder(tsne):
    """`in/`, with four files that each take a good part of a second."""
    Path("in").mkdir()
    for name in "abcd":
        shutil.copy("digits.npy", f"in/{name}.npy")
    return Path("in")


@pytest.fixture
def statuses():
    def read(home="in"):
        table = pd.read_csv(f"{home}/batch.tsne.summary.csv")
        return dict(zip(table.file, table.status, strict=True))

    return read


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)
        return result

    return wait
