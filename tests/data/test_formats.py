import gzip
import io
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from tsne_cli.data.load import input_files
from tsne_cli.data.normalize.normalizer import fit_normalizer
from tsne_cli.data.read.filenames import is_no_data, output_stem
from tsne_cli.settings import Columns, Preparing, Settings


def made_by(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "i8", "f2", "<f4", ">f8", "g"])
@pytest.mark.parametrize("order", "CF")
def test_npy_in_any_type_and_layout(load, random, dtype, order):
    images = random.integers(0, 50, (20, 4, 3)).astype(dtype, order=order)
    features = load(images).features
    assert_array_equal(features, images.reshape(20, 12))
    assert features.dtype in (np.float32, np.float64)


def test_npy_keeps_large_whole_numbers_exact(load, random):
    values = random.integers(0, 100, (20, 3)) + 10**9
    assert_array_equal(load(values).features, values)


def test_npy_with_named_fields_is_a_table(load, flowers):
    dataset = load(np.array(flowers.to_records(index=False, column_dtypes={"species": "U4"})))
    assert (dataset.feature_names, dataset.label) == (["a", "b", "c"], "species")


def test_npy_to_npy_imports_no_heavy_library(save, random):
    program = """
import io, sys
from tsne_cli.data.load import load_dataset
from tsne_cli.data.normalize.normalizer import fit_normalizer
from tsne_cli.data.write import write_embedding
from tsne_cli.settings import *
features, metadata = load_dataset(sys.argv[1], Settings(Columns(labels=sys.argv[2])))
matrix = fit_normalizer(features, Preparing()).apply(features.matrix)
write_embedding(io.BytesIO(), "npy", metadata, matrix, {})
print(metadata.classes, *{"pandas", "pyarrow", "scipy", "h5py"} & set(sys.modules))
"""
    paths = save(random.normal(size=(30, 4))), save(np.arange(30) % 3, "labels")
    assert subprocess.check_output([sys.executable, "-c", program, *paths]).split() == [b"3"]


def test_npz_pairs_a_matrix_with_its_own_labels(load, random):
    train, test = random.normal(size=(2, 30, 5))
    arrays = {
        "x_test": test,
        "y_test": np.arange(30) % 2,
        "x_train": train,
        "y_train": np.arange(30) % 3,
    }
    content = made_by(lambda stream: np.savez(stream, **arrays))
    assert (load(content).label, load(content).classes) == ("y_train", 3)
    assert_array_equal(load(content, key="x_test").features, test)


@pytest.mark.parametrize("write", [scipy.sparse.save_npz, scipy.io.mmwrite])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_files_stay_sparse(load, counts, write, layout):
    dataset = load(made_by(lambda s: write(s, scipy.sparse.csr_array(counts).asformat(layout))))
    assert_array_equal(dataset.features.toarray(), counts)
    assert (
        fit_normalizer(dataset.whole.features, Preparing()).apply(dataset.features).format == "csr"
    )


@pytest.mark.parametrize(
    "write",
    [
        pd.DataFrame.to_parquet,
        pd.DataFrame.to_excel,
        lambda frame, stream: frame.to_excel(stream, startrow=3, startcol=2, index=False),
        lambda frame, stream: frame.to_json(stream, orient="records", lines=True),
        lambda frame, stream: frame.to_json(stream, orient="records", indent=2),
    ],
)
def test_typed_tables_read_like_csv(load, flowers, write):
    flowers = flowers.assign(seen=pd.date_range("2024-01-01", periods=60).strftime("%F"))
    flowers.loc[3, "b"] = np.nan
    dataset, expected = load(made_by(lambda stream: write(flowers, stream))), load(flowers)
    assert_array_equal(dataset.features, expected.features)
    assert_array_equal(dataset.labels, expected.labels)


def test_parquet_lists_ids_and_dates(load, written, random):
    vectors = random.normal(size=(20, 8)).astype(np.float32)
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + n for n in range(19)] + [None]),
            "seen": pd.date_range("2024-01-01", periods=20),
            "kind": pd.Categorical(["x", "y"] * 10),
            "vector": [*vectors[:19], None],
        }
    )
    dataset = load(frame.to_parquet())
    assert_array_equal(dataset.features, vectors[:19])
    assert written(dataset).splitlines()[2].startswith(b"1152921504606846977,2024-01-02")
    assert dataset.label == "kind"


def test_a_workbook_gives_the_sheet_with_the_data(load, refusal, flowers):
    with pd.ExcelWriter(stream := io.BytesIO(), engine="openpyxl") as workbook:
        pd.DataFrame({"about": ["made up"]}).to_excel(workbook, sheet_name="Notes")
        flowers.to_excel(workbook, sheet_name="All")
        flowers[:30].to_excel(workbook, sheet_name="Half")
    assert load(stream.getvalue()).rows == 60
    assert load(stream.getvalue(), key="half").rows == 30
    assert "Did you mean Half" in refusal(stream.getvalue(), key="Halve")


def test_a_zip_gives_its_one_data_file(load, refusal, flowers):
    text = flowers.to_csv(index=False)
    assert load(zipped({"__MACOSX/._a.csv": "x", "README": "x", "d/a.csv": text})).rows == 60
    both = zipped({"a.csv": text, "b.csv": flowers[:9].to_csv()})
    assert "--key" in refusal(both)
    assert load(both, key="b.csv").rows == 9


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_may_carry_any_format(load, tmp_path, flowers):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(flowers.to_parquet())]).start()
    assert load(pipe).classes == 3


def test_a_10x_folder_gives_cells_by_genes(load, save, tmp_path, counts, barcodes):
    kinds = ["Gene Expression"] * 290 + ["Antibody Capture"] * 10
    matrix = made_by(lambda stream: scipy.io.mmwrite(stream, scipy.sparse.coo_array(counts.T)))
    files = {
        save(gzip.compress(matrix), "s1_matrix.mtx.gz"),
        save("\n".join(barcodes), "s1_barcodes.tsv"),
        save("".join(f"E{n}\tg{n}\t{kind}\n" for n, kind in enumerate(kinds)), "s1_features.tsv"),
    }
    for source in (tmp_path, tmp_path / "s1_matrix.mtx.gz"):
        assert_array_equal(load(source).features.toarray(), counts[:, :290])
        assert set(input_files(str(source), Settings())) == files
    assert load(tmp_path, key="Antibody Capture").feature_names[0] == "g290"


def add_sparse(group, matrix):
    for part in ("data", "indices", "indptr"):
        group[part] = getattr(scipy.sparse.csr_array(matrix), part)


def test_10x_hdf5(load, counts, barcodes):
    with h5py.File(stream := io.BytesIO(), "w") as file:
        add_sparse(group := file.create_group("matrix"), counts)
        group["shape"], group["barcodes"] = counts.T.shape, np.array(barcodes, "S")
        group["features/name"] = np.array([f"g{n}" for n in range(300)], "S")
        group["features/feature_type"] = np.array(["Gene Expression"] * 300, "S")
    dataset = load(stream.getvalue())
    assert_array_equal(dataset.features.toarray(), counts)
    assert dataset.carried[0].text.tolist() == barcodes


@pytest.fixture
def h5ad(counts, barcodes, random):
    with h5py.File(stream := io.BytesIO(), "w") as file:
        add_sparse(file.create_group("X"), counts)
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": counts.shape})
        file["obsm/X_pca"] = random.normal(size=(80, 10))
        file["obs/_index"], file["obs/n_genes"] = barcodes, (counts > 0).sum(axis=1)
        file["obs/cell_type/categories"] = ["B", "T"]
        file["obs/cell_type/codes"] = np.arange(80) % 3 - 1
        file["obs"].attrs.update({"_index": "_index", "column-order": ["n_genes", "cell_type"]})
        file["var/_index"] = [f"g{n}" for n in range(300)]
        file["var"].attrs["_index"] = "_index"
    return stream.getvalue()


def test_h5ad_gives_its_components_and_names_the_rest(load, h5ad, counts):
    dataset = load(h5ad)
    assert dataset.features.shape == (80, 10)
    assert dataset.labels[:3].tolist() == ["", "B", "T"]
    assert "--key chooses another: X" in dataset.notes[0]
    assert_array_equal(load(h5ad, key="X").features.toarray(), counts)


def test_h5ad_output_is_the_input_with_the_map(load, written, h5ad):
    with h5py.File(io.BytesIO(written(load(h5ad, where=("cell_type=T",)), "h5ad"))) as file:
        assert_array_equal(file["obsm/X_tsne"][:6, 0], [np.nan, np.nan, 0, np.nan, np.nan, 1])
        assert file["obsm/X_pca"].shape == (80, 10)


SPILLOVER = np.array([[1, 0.2], [0.1, 1]])


@pytest.fixture
def dyes(random):
    return random.lognormal(7, 1, (200, 2))


@pytest.fixture
def fcs(dyes, random):
    events = np.column_stack([random.uniform(1e4, 1e5, (200, 2)), dyes @ SPILLOVER, range(200)])
    channels, markers = ["FSC-A", "SSC-A", "B1-A", "R1-A", "Time"], ["", "", "CD3", "CD19 APC", ""]
    keywords = {"spillover": "2,B1-A,R1-A," + ",".join(map(str, SPILLOVER.ravel()))}
    return made_by(lambda s: flowio.create_fcs(s, events.ravel(), channels, markers, keywords))


def test_fcs_is_compensated_and_knows_its_markers(load, fcs, dyes):
    assert_allclose(load(fcs).features, dyes, rtol=1e-4)
    assert_allclose(load(fcs, compensate=False).features, dyes @ SPILLOVER, rtol=1e-6)
    assert load(fcs, columns="cd19,FSC-A").feature_names == ["FSC-A", "R1-A"]
    assert fit_normalizer(load(fcs).whole.features, Preparing()).cofactor == 150


def test_fcs_output_gains_two_channels_and_is_compensated_once(load, written, fcs):
    copy = written(load(fcs), "fcs")
    flow = flowio.FlowData(io.BytesIO(copy))
    assert flow.pnn_labels[-2:] == ["tsne_1", "tsne_2"]
    assert flow.as_array()[7, -2:].tolist() == [7, 7.5]
    assert_array_equal(load(copy).features, load(fcs).features)


def test_every_truncated_file_is_named_as_such(refusal, flowers, counts, h5ad, fcs):
    sparse = scipy.sparse.coo_array(counts)
    files = [
        h5ad,
        fcs,
        flowers.to_parquet(),
        made_by(flowers.to_excel),
        flowers.to_json(orient="records", lines=True).encode(),
        gzip.compress(flowers.to_csv().encode()),
        zipped({"a.csv": flowers.to_csv()}),
        made_by(lambda stream: np.save(stream, counts)),
        made_by(lambda stream: np.savez(stream, counts)),
        made_by(lambda stream: scipy.io.mmwrite(stream, sparse)),
    ]
    for content in files:
        assert "truncated or corrupt" in refusal(content[: len(content) * 3 // 5])


def test_pickles_are_refused(refusal, flowers):
    assert "pickle" in refusal(np.array([[1, "a"]], dtype=object))
    assert "pickle" in refusal(made_by(flowers.to_pickle))


def test_a_sparse_index_out_of_range_is_corrupt(refusal):
    parts = {
        "format": b"csr",
        "shape": [2, 2],
        "data": [1, 1],
        "indices": [0, 10**6],
        "indptr": [0, 1, 2],
    }
    assert "corrupt" in refusal(made_by(lambda stream: np.savez(stream, **parts)))


def huge_npy(stream):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 1000)}
    np.lib.format.write_array_header_1_0(stream, header)


def huge_hdf5(stream):
    with h5py.File(stream, "w") as file:
        file.create_dataset("x", (10**6, 10**4), "f4", chunks=(10, 10))


def far_cell(stream):
    with pd.ExcelWriter(stream, engine="openpyxl") as workbook:
        pd.DataFrame({"a": [1, 2]}).to_excel(workbook)
        workbook.book.active["XFD1048576"] = 1


def market(shape):
    header = f"%%MatrixMarket matrix coordinate real general\n{shape}\n1 1 1\n"
    return lambda stream: stream.write(header.encode())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (huge_npy, "truncated or corrupt"),
        (huge_hdf5, "GB of memory"),
        (far_cell, "limit is"),
        (market("4000000000 4000000000 1"), "limits are"),
        (market("1000 1000 9000000000"), "GB of memory"),
        (lambda stream: stream.write(gzip.compress(b"0,0\n" * 2**22) * 1000), "compression bomb"),
    ],
)
def test_a_huge_claim_is_refused_under_a_memory_cap(save, write, expected):
    program = """
import resource, sys, psutil
from tsne_cli import errors, settings
from tsne_cli.data.load import load_dataset
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    load_dataset(sys.argv[1], settings.Settings())
except errors.TsneError as error:
    print(error.message, error.hint)
"""
    command = [sys.executable, "-c", program, save(made_by(write))]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert expected in subprocess.check_output(command, text=True, timeout=60, env=environment)


def test_what_is_no_data_file_gets_a_plain_error(refusal, tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "matrix.mtx" in refusal(tmp_path)
    assert "is empty" in refusal("")
    assert "no rows" in refusal("a,b,c\n")
    assert "no numeric column" in refusal("name,town\nAda,Rome\nBo,Oslo\n")


def test_names_of_inputs_and_outputs(tmp_path):
    stems = [output_stem(name) for name in ("d/a.csv.gz", "a.v2.npy", "a", str(tmp_path))]
    assert stems == ["a", "a.v2", "a", tmp_path.name]
    files = input_files("-", Settings(Columns(labels="meta.csv")))
    assert [file.name for file in files] == ["meta.csv"]


@pytest.mark.parametrize(
    ("name", "is_aside"),
    [
        *[
            (name, True)
            for name in ("README", "readme_first.txt", "LICENSE-MIT", "iris.names", "a.R")
        ],
        *[
            (name, False)
            for name in ("license_plates.csv", "notes.csv", "notes.csv.gz", "threadmetrics.txt")
        ],
    ],
)
def test_one_rule_says_which_files_are_no_data(load, flowers, tmp_path, name, is_aside):
    assert is_no_data(Path(name)) == is_aside
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w") as archive:
        archive.writestr("flowers.csv", flowers.to_csv(index=False))
        archive.writestr(name, flowers[:9].to_csv(index=False))
    assert load(path, key=None if is_aside else "flowers.csv").rows == 60
    assert load(path, key=name).rows == 9
