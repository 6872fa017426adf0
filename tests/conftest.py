import json
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import h5py
import numpy as np
import pytest

import tsne_cli.api.pipeline  # noqa: F401  Every kernel is then declared, whichever tests run.

SAMPLES = Path(__file__).parent.parent / "sample_data"


def pytest_configure():
    """A script's background jobs ignore SIGINT, and the tests' children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


class Command:
    """The installed `tsne`, run as a real process."""

    path = shutil.which("tsne", path=sysconfig.get_path("scripts"))

    def __call__(self, *arguments, status=0, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            streams["stdin"] = subprocess.DEVNULL
        result = subprocess.run([self.path, *map(str, arguments)], timeout=120, **streams | options)
        result.stderr = (result.stderr or b"").decode()
        assert result.returncode == status, result.stderr
        return result

    def start(self, *arguments, **options):
        return subprocess.Popen([self.path, *map(str, arguments)], **options)

    def report(self, *arguments):
        return json.loads(self("embed", *arguments, "--no-plot", "--report", "-").stdout)

    def error(self, *arguments, status=1, command="embed", **options):
        """The message of a run that must fail in two lines and leave the folder as it was."""
        before = self._folder()
        result = self(command, *arguments, "-q", status=status, **options)
        assert not result.stdout
        assert result.stderr.startswith("Error: ")
        assert len(result.stderr.splitlines()) <= 2
        assert "Unexpected" not in result.stderr
        assert self._folder() == before
        return result.stderr

    def files(self):
        return {path.name for path in Path().iterdir()}

    def _folder(self):
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def tsne(tmp_path, monkeypatch):
    """The command, in a working folder that holds only the sample data."""
    for name in ("iris.csv", "digits.npy", "digits_labels.npy"):
        shutil.copy(SAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture(scope="session")
def digits():
    return np.load(SAMPLES / "digits.npy").astype(float), np.load(SAMPLES / "digits_labels.npy")


@pytest.fixture(scope="session")
def blobs():
    def make(rows, width=10, classes=5):
        rng = np.random.default_rng(0)
        labels = np.arange(rows) % classes
        return 4 * rng.normal(size=(classes, width))[labels] + rng.normal(
            size=(rows, width)
        ), labels

    return make


@pytest.fixture(scope="session")
def same_label():
    """The share of each point's nearest on the map that have its label."""
    from sklearn.neighbors import NearestNeighbors

    def share(points, labels, k=10):
        nearest = NearestNeighbors(n_neighbors=k).fit(points).kneighbors(return_distance=False)
        return np.mean(np.asarray(labels)[nearest] == np.asarray(labels)[:, None])

    return share


@pytest.fixture
def anndata(blobs):
    """Writes the same 60 cells each time, with stored components of the given sign."""

    def write(path, sign=1):
        matrix, labels = blobs(60)
        with h5py.File(path, "w") as file:
            file["X"], file["layers/doubled"] = matrix, 2 * matrix
            file["obsm/X_pca"], file["obsm/X_umap"] = sign * matrix[:, :5], matrix[:, :2]
            for part, count in (("obs", 60), ("var", 10)):
                file[f"{part}/_index"] = [f"{part}{number}" for number in range(count)]
                file[part].attrs.update({"_index": "_index", "column-order": []})
        return labels

    return write
