import io
from types import SimpleNamespace

import flowio
import numpy as np
import pandas as pd
import pytest

from tsne_cli.cli.flags import as_flag, for_terminal
from tsne_cli.data.load import load_dataset
from tsne_cli.data.write import write_embedding
from tsne_cli.errors import TsneError
from tsne_cli.mentions import spelled
from tsne_cli.settings import Settings


@pytest.fixture
def save(tmp_path):
    """Write text, bytes, an array or a data frame to a file, and give its path."""

    def save(content, name="input"):
        path = tmp_path / name
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        elif isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """Load a path, or anything that `save` takes, with options named as in the settings.

    The features and the metadata come as one flat namespace.
    """

    def load(content, **options):
        if "labels" in options:
            options["labels"] = str(save(options["labels"], "sidecar"))
        path = content if hasattr(content, "is_file") else save(content)
        dataset = features, metadata = load_dataset(str(path), Settings().updated(**options))
        view = (
            vars(metadata) | vars(features) | {"rows": metadata.rows, "classes": metadata.classes}
        )
        view["notes"] = spelled(metadata.notes, as_flag)
        return SimpleNamespace(
            **view, features=features.matrix, feature_names=features.names, whole=dataset
        )

    return load


@pytest.fixture
def refusal(load):
    """The error that loading ends in, with its hint."""

    def refusal(content, **options):
        with pytest.raises(TsneError) as caught:
            load(content, **options)
        return for_terminal(f"{caught.value.message} {caught.value.hint}")

    return refusal


@pytest.fixture
def written():
    """The bytes of a dataset's output, with each row's number from 0 as its coordinates."""

    def written(dataset, format="csv"):
        coordinates = np.arange(dataset.rows, dtype=np.float32)[:, None] + np.float32([0, 0.5])
        stream, metadata = io.BytesIO(), dataset.whole.metadata
        write_embedding(stream, format, metadata, coordinates[dataset.placed], {})
        return stream.getvalue()

    return written


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def measurements(random):
    return pd.DataFrame(random.normal(10, 2, (60, 3)).round(2), columns=["a", "b", "c"])


@pytest.fixture
def flowers(measurements):
    return measurements.assign(species=np.repeat(["rose", "iris", "lily"], 20))


@pytest.fixture
def counts(random):
    """Cells by genes, of many library sizes and mostly zero."""
    return random.poisson(random.lognormal(-1, 1.5, 300) * random.uniform(0.5, 3, (80, 1)))


@pytest.fixture
def barcodes(random):
    return ["".join(random.choice(list("ACGT"), 16)) + "-1" for _ in range(80)]


@pytest.fixture(params=["python", "pyarrow"])
def either_parser(request, monkeypatch):
    """Small files go through Python and large ones through pyarrow; both must agree."""
    threshold = 0 if request.param == "pyarrow" else 2**60
    monkeypatch.setattr("tsne_cli.data.read.text.delimited.ARROW_FROM_BYTES", threshold)


@pytest.fixture
def spillover():
    return np.array([[1, 0.2], [0.1, 1]])


@pytest.fixture
def dyes(random):
    return random.lognormal(7, 1, (200, 2))


@pytest.fixture
def fcs(dyes, spillover, random):
    events = np.column_stack([random.uniform(1e4, 1e5, (200, 2)), dyes @ spillover, range(200)])
    channels, markers = ["FSC-A", "SSC-A", "B1-A", "R1-A", "Time"], ["", "", "CD3", "CD19 APC", ""]
    keywords = {"spillover": "2,B1-A,R1-A," + ",".join(map(str, spillover.ravel()))}
    flowio.create_fcs(stream := io.BytesIO(), events.ravel(), channels, markers, keywords)
    return stream.getvalue()
