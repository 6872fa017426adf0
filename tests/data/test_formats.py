import gzip
import io
import os
import re
import subprocess
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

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


def far_open_cell(stream):
    table = "urn:oasis:names:tc:opendocument:xmlns:table:1.0"
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    content = (
        f'<office:document-content xmlns:office="o" xmlns:table="{table}">'
        '<table:table table:name="a">'
        f"<table:table-row>{cell}</table:table-row>"
        '<table:table-row table:number-rows-repeated="89998"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="1000"/>{cell}'
        "</table:table-row></table:table></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    stream.write(
        zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<a/>"})
    )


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
        (far_open_cell, "90,000 rows and 1,001 columns"),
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


def test_arff_names_its_columns_and_states_its_categories(load, refusal):
    head = "% " + "about " * 200 + "\n@RELATION r\n@attribute 'leg count' integer [0, 8]\n"
    head += "@attribute b real\n@attribute class {1, 2, 'café'}\n@data\n"
    dataset = load(head + "4, 0.5, 2\n2, 1.5, 1\n0, 2.5, 'café'\n" * 2)
    assert (dataset.feature_names, dataset.labels.tolist()) == (
        ["leg count", "b"],
        ["2", "1", "café"] * 2,
    )
    assert "sparse rows" in refusal(head + "{0 4, 2 1}\n")


@pytest.mark.parametrize("width", [6, 300])
def test_libsvm(load, random, width):
    from sklearn.datasets import dump_svmlight_file

    matrix = (random.normal(size=(90, width)) * (random.random((90, width)) < 4 / width)).round(3)
    matrix[-1, -1] = 1
    labels = np.arange(90) % 3
    dataset = load(made_by(lambda s: dump_svmlight_file(matrix, labels, s, zero_based=False)))
    assert_array_equal(scipy.sparse.csr_array(dataset.features).toarray(), matrix)
    assert (dataset.classes, scipy.sparse.issparse(dataset.features)) == (3, width == 300)


@pytest.mark.parametrize("form", [np.array, np.transpose, scipy.sparse.csc_array])
def test_matlab(load, counts, form):
    variables = {"set": {"fea": form(counts * 1.0)}, "labels": np.arange(80) // 20}
    dataset = load(made_by(lambda stream: scipy.io.savemat(stream, variables)))
    assert_array_equal(scipy.sparse.csr_array(dataset.features).toarray(), counts)
    assert dataset.classes == 4


def test_safetensors(load, measurements):
    from safetensors.numpy import save

    vectors = np.ascontiguousarray(measurements, np.float32)
    assert load(save({"embeddings": vectors, "labels": np.arange(60) // 20})).classes == 3
    halves = save({"embeddings": (vectors.view(np.uint32) >> 16).astype(np.uint16)})
    size = int.from_bytes(halves[:8], "little")
    header = halves[8 : 8 + size].replace(b"U16", b"BF16")
    content = len(header).to_bytes(8, "little") + header + halves[8 + size :]
    assert_allclose(load(content).features, vectors, rtol=2**-7)


def test_feather_zstd_and_a_folder_of_parquet_parts(load, refusal, flowers, tmp_path):
    import pyarrow as pa

    flowers.to_parquet(folder := tmp_path / "t.parquet", partition_cols=["species"])
    (folder / "_SUCCESS").touch()
    packed = pa.compress(flowers.to_csv(index=False).encode(), "zstd", asbytes=True)
    for content in (made_by(flowers.to_feather), packed, folder):
        dataset = load(content)
        assert dict(zip(map(tuple, dataset.features), dataset.labels, strict=True)) == {
            tuple(row[:3]): row[3] for row in flowers.to_numpy()
        }
    assert len(input_files(str(folder), Settings())) == 3
    flowers[["a", "b"]].to_parquet(folder / "other.parquet")
    assert "different columns" in refusal(folder)


def hdf5_of(arrays):
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.update(arrays)
        for group in {path.rpartition("/")[0] for path in arrays if path.endswith("/_index")}:
            order = [name for name in file[group] if name != "_index"]
            file[group].attrs.update({"_index": "_index", "column-order": order})
    return stream.getvalue()


def test_loom_stores_genes_by_cells(load, counts):
    genes, types = [f"g{n}" for n in range(300)], ["B", "T"] * 40
    dataset = load(
        hdf5_of({"matrix": counts.T, "row_attrs/Gene": genes, "col_attrs/cell_type": types})
    )
    assert_array_equal(dataset.features, counts)
    assert (dataset.feature_names, dataset.labels.tolist()) == (genes, types)


def test_anndata_without_x_never_gives_an_earlier_map(load, refusal, counts):
    cells = [f"c{n}" for n in range(80)]
    maps = {
        "obs/_index": cells,
        "var/_index": ["g"],
        "obsm/X_umap": counts[:, :2],
        "obsm/a": counts[:, :3],
    }
    assert "--key" in refusal(hdf5_of(maps))
    frame = {f"obsm/adt/CD{n}": counts[:, n] for n in range(5)} | {"obsm/adt/_index": cells}
    assert load(hdf5_of(maps | frame)).feature_names == [f"CD{n}" for n in range(5)]


def test_a_second_genome_is_named(load, counts, barcodes):
    sparse = scipy.sparse.csr_array(counts)
    parts = {name: getattr(sparse, name) for name in ("data", "indices", "indptr")}
    parts |= {"shape": [300, 80], "barcodes": barcodes, "gene_names": list(map(str, range(300)))}
    content = hdf5_of({f"{genome}/{k}": v for genome in ("hg19", "mm10") for k, v in parts.items()})
    assert load(content).notes == ["read hg19; --key chooses another: mm10"]


def test_counts_in_matrix_market_lie_either_way(load, refusal, counts, barcodes, tmp_path):
    def market(matrix, comment=""):
        return made_by(lambda s: scipy.io.mmwrite(s, scipy.sparse.coo_array(matrix), comment))

    (folder := tmp_path / "cells").mkdir()
    (folder / "matrix.mtx").write_bytes(market(counts))
    (folder / "barcodes.tsv").write_text("\n".join(barcodes))
    (folder / "genes.tsv").write_text("\n".join(f"g{n}" for n in range(300)))
    for content in (folder, market(counts), market(counts.T, "metadata_json: {}")):
        assert_array_equal(load(content).features.toarray(), counts)
    assert "--transpose" in refusal(market(counts.T))


def test_a_key_is_used_once(load, counts):
    inner = made_by(lambda stream: np.savez(stream, X=counts, few=counts[:9]))
    content = zipped({"a.npz": inner, "b.npz": inner})
    assert load(content, key="b.npz").rows == 80
    assert (
        load(content, key="b.npz/few").rows == load(zipped({"a.npz": inner}), key="few").rows == 9
    )


@pytest.mark.parametrize("form", ["300 8\n{}", "{}"])
def test_the_word_total_is_no_footer(load, random, form):
    words, mark = [f"w{n}" for n in range(298)], " " if "300" in form else ","
    words += [" " if mark == " " else "the", "total"]
    lines = [mark.join([word, *map(str, random.normal(size=8).round(4))]) for word in words]
    assert load(form.format("\n".join(lines))).features.shape == (300, 8)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1"), "R object"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "R workspace"),
        (b"##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "VCF"),
        (b"SQLite format 3\0\x10\0", "SQLite"),
        (b"\x89PNG\r\n\x1a\n\0", "PNG"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "JPEG"),
        (gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar"),
        (zipped({"t/data.pkl": "x", "t/data/0": "x"}), "PyTorch"),
        (zipped({"a.zarr/.zgroup": "{}", "a.zarr/X/0.0": "x"}), "zarr"),
        (hdf5_of({"mod/rna/X": [[1, 2]], "obs/x": [1], "var/x": [1]}), "h5mu"),
        (hdf5_of({"df/block0_items": ["a"], "df/block0_values": [[1]]}), "pandas"),
        (b"1 2\nword " + np.float32([1, 2]).tobytes(), "word2vec"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named_for_what_they_are(refusal, content, named):
    assert re.search(f"it is an? [^.]*{named}|\\(.{named}\\)", refusal(content))
