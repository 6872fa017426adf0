import io
import json
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import tsne_cli
from tsne_cli.data import stored
from tsne_cli.data.read import hdf5, npy
from tsne_cli.data.read import parquet as parquet_reader
from tsne_cli.data.table import Column
from tsne_cli.data.write import tables
from tsne_cli.engine.preprocess.narrow import NarrowRows
from tsne_cli.jobs.embed import embed
from tsne_cli.matrices import dense, is_mapped
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings

ROWS = 20_000
RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(ROWS, 120)).astype(np.float32)
GROUPS = RNG.integers(4, size=ROWS)


@pytest.fixture
def small_bands(monkeypatch):
    def shrink():
        for module in (stored, npy, hdf5, parquet_reader):
            monkeypatch.setattr(module, "BAND_BYTES", 2**17)
        monkeypatch.setattr(parquet_reader, "BATCH_VALUES", 2**13)

    return shrink


def as_npy(path, values=VALUES):
    with path.open("wb") as file:
        np.save(file, values)


def as_columns(path):
    frame = pd.DataFrame(VALUES).add_prefix("pc").assign(label=GROUPS, Time=np.arange(ROWS) / 7)
    frame.loc[::50, "pc9"] = None
    frame.to_parquet(path, row_group_size=7000)


def as_parts(path):
    pd.DataFrame(VALUES).add_prefix("pc").assign(label=GROUPS).to_parquet(
        path, partition_cols=["label"]
    )


def as_lists(path):
    lists = pa.FixedSizeListArray.from_arrays(VALUES.ravel(), 120)
    parquet.write_table(pa.table({"label": GROUPS, "embedding": lists}), path)


def as_anndata(path, is_sparse=False):
    with h5py.File(path, "w") as file:
        for name, length in ("obs", ROWS), ("var", 120):
            file.create_group(name).attrs.update({"_index": "_index", "column-order": []})
            file[name]["_index"] = np.arange(length)
        if is_sparse:
            matrix = sparse.csr_array(VALUES * (VALUES > 0))
            file.create_group("X").attrs.update(
                {"encoding-type": "csr_matrix", "shape": matrix.shape}
            )
            file["X"].update(
                {part: getattr(matrix, part) for part in ("data", "indices", "indptr")}
            )
        else:
            file["X"] = VALUES


WRITERS = {
    "npy": (as_npy, "column_3"),
    "half": (lambda path: as_npy(path, VALUES.astype(">f2")), "column_3"),
    "images": (
        lambda path: as_npy(path, np.asfortranarray(VALUES.reshape(-1, 10, 12))),
        "column_3",
    ),
    "columns": (as_columns, "pc3"),
    "parts": (as_parts, "pc3"),
    "lists": (as_lists, "embedding_3"),
    "anndata": (as_anndata, "7"),
    "sparse": (lambda path: as_anndata(path, True), "7"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_chosen_rows_come_alike_from_a_file_that_is_never_held(load, tmp_path, small_bands, kind):
    (write, column), path = WRITERS[kind], tmp_path / "large"
    write(path)
    options = {"sample": 200, "where": (f"{column}>0.5",), "transpose": False}
    whole = load(path, **options)
    small_bands()
    tracemalloc.start()
    part = load(path, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < VALUES.nbytes / 2
    np.testing.assert_array_equal(dense(part.features), dense(whole.features))
    assert (part.roles, part.notes, part.kind) == (whole.roles, whole.notes, whole.kind)
    np.testing.assert_equal(*([c.as_text() for c in each.carried] for each in (part, whole)))


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", "f2", "i1", "i8"])
def test_a_large_npy_is_mapped_or_widened_band_by_band(load, small_bands, dtype):
    small_bands()
    features = load(values := (20 * VALUES[:2000]).astype(dtype)).features
    np.testing.assert_array_equal(features, values)
    assert is_mapped(features) == (dtype in ("f4", "f8"))
    assert features.dtype == (np.float64 if dtype == "f8" else np.float32)


def test_a_bad_list_is_placed_in_the_whole_file(refusal, tmp_path, small_bands):
    lists = VALUES[:5000].tolist()
    lists[4321].pop()
    parquet.write_table(pa.table({"embedding": lists}), tmp_path / "lists")
    small_bands()
    assert "row 4322" in refusal(tmp_path / "lists", sample=4000)


def test_a_result_outlives_its_file_and_leaves_an_array_as_it_was(save, small_bands):
    small_bands()
    values = VALUES[:400] + 5
    result = tsne_cli.embed(path := save(values, "x.npy"), normalize="none")
    path.write_bytes(b"")
    np.testing.assert_array_equal(result.transform(values).points, result.points)
    tsne_cli.embed(values, normalize="none")
    tsne_cli.TSNE().fit(values)
    np.testing.assert_array_equal(values, VALUES[:400] + 5)


def test_a_long_table_is_spelled_as_a_short_one(monkeypatch):
    numbers = RNG.normal(size=3000) * 10.0 ** RNG.integers(-9, 19, 3000)
    numbers[:6] = np.nan, np.inf, 0, -0.0, 3, -1e5
    typed = numbers, numbers.astype(np.float32), GROUPS[:3000] - 2, VALUES[:3000, 0].astype("f2")
    columns = [Column("a,b", text=np.array(["=x", 'q"'] * 1500, object))]
    columns += [Column("number", numbers=each) for each in typed]
    streams = io.BytesIO(), io.BytesIO()
    for stream, fewest in zip(streams, (1, 10**6), strict=True):
        monkeypatch.setattr(tables, "FEWEST_ARROW_ROWS", fewest)
        tables.write_text(stream, columns, ",")
    assert streams[0].getvalue() == streams[1].getvalue()


@pytest.mark.parametrize(
    ("dtype", "options", "is_narrow"),
    [
        ("f2", {"audit": True, "fidelity": True, "global_weight": 1, "normalize": "none"}, True),
        ("i1", {"metric": "manhattan"}, True),
        ("u1", {"pca": 5, "normalize": "none"}, True),
        ("i1", {"normalize": "standard"}, False),
        ("i1", {"metric": "cosine"}, False),
        ("i1", {"na_values": "-128"}, False),
    ],
)
def test_a_narrow_file_stays_narrow_and_gives_the_map_of_its_float32_copy(
    tmp_path, small_bands, monkeypatch, dtype, options, is_narrow
):
    small_bands()
    values = VALUES[:6100, :6] @ VALUES[:6, :30] * 15 + 128 * (dtype == "u1")
    values[:, 0] *= 1e-6 if dtype == "f2" else 1  # Subnormal.
    values[:40] = values[0]
    values = values.clip(*(0, 255) if dtype == "u1" else (-128, 127)).astype(dtype)
    settings = Settings().updated(iterations=5, perplexity=(5,), no_plot=True, **options)
    take, taken, outputs = NarrowRows.__getitem__, [], []

    def noting(self, rows):
        taken.append(rows)
        return take(self, rows)

    monkeypatch.setattr(NarrowRows, "__getitem__", noting)
    monkeypatch.delattr(NarrowRows, "__array__")
    for each in values, values.astype(np.float32):
        as_npy(path := tmp_path / f"{each.dtype}.npy", each)
        output, report = path.with_suffix(".csv"), path.with_suffix(".json")
        embed(str(path), settings.updated(output=str(output), report=str(report)), Progress())
        outputs.append((output.read_bytes(), json.loads(report.read_text())["quality"]))
    assert outputs[0] == outputs[1]
    assert bool(taken) == is_narrow
