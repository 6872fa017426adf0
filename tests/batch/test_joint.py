import io
import re
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tsne_cli.data.combine.annotations import annotate
from tsne_cli.data.combine.maps import read_map
from tsne_cli.data.combine.sample_sheet import read_sample_sheet
from tsne_cli.settings import Columns, Settings

AXES = ["tsne_1", "tsne_2"]


def joint(tsne, *options):
    return pd.read_csv(
        io.BytesIO(tsne("batch", "in", "--joint", "-o", "-", *options).stdout), dtype={"code": str}
    )


def titles_in(svg):
    return re.findall(
        r"<!-- (\S+) -->(?:(?!<!--).)*<!-- (\d+) rows -->", Path(svg).read_text(), re.S
    )


def test_it_is_the_map_of_the_files_pooled_before_normalising(tsne, folder):
    tables = [pd.read_csv(folder / f"{name}.csv").assign(code="007") for name in "abc"]
    tables[1].loc[:30, "sepal_width"] = np.nan
    pd.concat(tables).to_csv("all.csv", index=False)
    tables[0].to_csv("in/a.csv", index=False)
    tables[1].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "in/b.csv", index=False, sep=";", decimal=","
    )
    tables[2].assign(remark="x").to_parquet("in/c.parquet")
    (folder / "c.csv").unlink()

    table = joint(tsne, "--normalize", "standard", "--plot", "a.svg")
    assert list(table) == ["file", "row", "species", "code", "remark", *AXES]
    assert table.file.unique().tolist() == ["a.csv", "b.csv", "c.parquet"]
    assert table.row.tolist() == [*range(1, 51)] * 3
    assert set(table.code) == {"007"}
    tsne("embed", "all.csv", "--normalize", "standard", "--no-plot")
    pd.testing.assert_frame_equal(table[AXES], pd.read_csv("all.tsne.csv")[AXES])
    assert titles_in("a.svg") == [("a.csv", "50"), ("b.csv", "50"), ("c.parquet", "50")]


def test_sample_takes_at_most_so_many_rows_of_each_file(tsne, folder):
    pd.read_csv("in/c.csv")[:12].to_csv("in/c.csv", index=False)
    table = joint(tsne, "--sample", 20)
    assert table.file.value_counts().to_dict() == {"a.csv": 20, "b.csv": 20, "c.csv": 12}
    own = table[table.file == "b.csv"]
    assert own.species.tolist() == pd.read_csv("in/b.csv").species[own.row - 1].tolist()
    assert own.row.max() > 20


def test_a_mismatch_is_named_and_can_be_excluded(tsne, folder):
    pd.read_csv("in/b.csv").drop(columns="petal_width").to_csv("in/b.csv", index=False)
    message = tsne.error("in", "--joint", command="batch")
    assert "in/b.csv lacks 1 column of in/a.csv: 'petal_width'" in message
    assert len(joint(tsne, "--exclude", "petal_width")) == 150


def test_a_bad_cell_is_placed_in_its_own_file(tsne, folder):
    lines = (folder / "c.csv").read_text().splitlines()
    lines[7] = "oops" + lines[7][3:]
    (folder / "c.csv").write_text("\n".join(lines))
    assert "in/c.csv, line 8" in tsne.error("in", "--joint", "--sample", 49, command="batch")


@pytest.mark.parametrize("keys", ["c.csv a.csv b.csv", "C a B", "raw/c.csv raw/a.csv raw/b.csv"])
def test_a_sample_sheet_gives_a_panel_for_each_condition(tsne, folder, keys):
    sheet = {
        "sample": keys.split(),
        "donor": ["d1", "d2", "d3"],
        "condition": ["sick", "well", "sick"],
    }
    pd.DataFrame(sheet).to_csv("in/sheet.csv", index=False)
    table = joint(tsne, "--labels", "in/sheet.csv", "--label", "species", "--plot", "a.svg")
    assert table.groupby("file").condition.first().tolist() == ["well", "sick", "sick"]
    assert titles_in("a.svg") == [("sick", "100"), ("well", "50")]
    assert "setosa (50)" in Path("a.svg").read_text()
    assert set(joint(tsne, "--labels", "in/sheet.csv", "--where", "condition=sick").file) == {
        "b.csv",
        "c.csv",
    }


def test_a_file_that_the_sheet_lacks_is_named(tsne, folder):
    Path("sheet.csv").write_text("file,condition\na.csv,x\nb.csv,y\n")
    assert "no row for 'c.csv'" in tsne.error(
        "in", "--joint", "--labels", "sheet.csv", command="batch"
    )


def test_dense_and_sparse_arrays_are_pooled(tsne, blobs, same_label):
    rows, labels = blobs(200)
    Path("in").mkdir()
    np.save("in/a.npy", rows[:100])
    sparse.save_npz("in/b.npz", sparse.csr_array(rows[100:]))
    assert same_label(joint(tsne)[AXES], labels) > 0.98


def test_it_writes_beside_the_files_once(tsne, folder):
    tsne("batch", "in", "--joint")
    assert {"batch.tsne.joint.csv", "batch.tsne.joint.png"} < {
        path.name for path in folder.iterdir()
    }
    assert "nothing has changed" in tsne("batch", "in", "--joint").stderr
    (folder / "c.csv").unlink()
    assert "100 rows" in tsne("batch", "in", "--joint").stderr


def test_a_joint_map_is_coloured_by_the_columns_of_its_files(tsne, folder):
    table = joint(tsne, "--sample", 20).sample(frac=1, random_state=0)
    table.to_csv("map.csv", index=False)
    found = annotate(read_map("map.csv"), ["sepal_width"], "in", Settings())
    truth = [
        pd.read_csv(folder / f).sepal_width[r - 1]
        for f, r in zip(table.file, table.row, strict=True)
    ]
    np.testing.assert_allclose(found.colors["sepal_width"], truth)


def test_anndata_files_are_pooled_by_their_genes_not_their_own_components(
    tsne, anndata, same_label
):
    Path("in").mkdir()
    labels = [anndata(f"in/{name}.h5ad", sign) for name, sign in (("a", 1), ("b", -1))]
    table = joint(tsne)
    assert same_label(table[AXES], np.concatenate(labels)) > 0.98
    assert same_label(table[AXES], table.file) < 0.6


@pytest.mark.parametrize(
    ("files", "sheet"),
    [
        ("1.csv 2.csv 3.csv", '"","file","condition"\n1,3.csv,z\n2,1.csv,x\n3,2.csv,y'),
        ("a.csv b.csv c.csv", "plate_row,sample,condition\nA,c,z\nB,a,x\nC,b,y"),
        ("a.csv b.csv c.csv", "c,z\na,x\nb,y"),
        ("a.csv b.csv c.csv", "specimen;treatment\nc.fcs;z\na.fcs;x\nb.fcs;y"),
        ("001.csv 002.csv 003.csv", "sample,condition\n3,z\n1,x\n2,y"),
        ("d1/outs/m.csv d2/outs/m.csv d3/outs/m.csv", "sample,condition\nd3,z\nd1,x\nd2,y"),
        ("a_matrix.csv b_matrix.csv c_matrix.csv", "sample,condition\nc,z\na,x\nb,y"),
    ],
)
def test_sheets_as_people_write_them_find_their_files(tmp_path, files, sheet):
    sources = {name: str(tmp_path / name) for name in files.split()}
    (tmp_path / "sheet.csv").write_text(sheet)
    found = read_sample_sheet(sources, Columns(labels=str(tmp_path / "sheet.csv")), "utf-8")
    assert found.condition.as_text().tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("sheet", "options", "named", "status"),
    [
        ("before,after,dose\na,b,1\nb,c,2\nc,a,3", ["--joint"], "both 'before' and 'after'", 1),
        ("sample,dose\nx,1\ny,2\nz,3", ["--joint"], "no column of it names the files", 1),
        ("sample,dose\na,1\nb,2\nc,3", [], "Add --joint", 2),
    ],
)
def test_a_sheet_that_cannot_serve_says_why(tsne, folder, sheet, options, named, status):
    Path("sheet.csv").write_text(sheet)
    assert named in tsne.error(
        "in", "--labels", "sheet.csv", *options, command="batch", status=status
    )


def test_a_population_may_be_absent_from_a_file_and_files_may_be_the_label(tsne, folder):
    table = joint(tsne, "--where", "species=setosa", "--label", "file", "--plot", "a.svg")
    assert table.file.value_counts().to_dict() == {"b.csv": 25, "c.csv": 25}
    assert "c.csv (25)" in Path("a.svg").read_text()


def test_a_feature_that_one_file_leaves_blank_is_a_mismatch(tsne, folder):
    pd.read_csv("in/a.csv").assign(petal_width=np.nan).to_csv("in/a.csv", index=False)
    assert "in/a.csv lacks 1 column" in tsne.error("in", "--joint", command="batch")


def test_a_detector_that_holds_another_marker_is_a_mismatch(tsne):
    Path("in").mkdir()
    events = np.random.default_rng(0).uniform(0, 5000, 120).tolist()
    for name, markers in (("a", ["CD3", "CD4 PE", "CD8"]), ("b", ["CD3 FITC", "CD19 PE", ""])):
        with Path(f"in/{name}.fcs").open("wb") as file:
            flowio.create_fcs(file, events, ["FL1-A", "FL2-A", "FL3-A"], markers)
    assert "FL2-A is CD4 PE in in/a.fcs, and CD19 PE" in tsne.error(
        "in", "--joint", command="batch"
    )
    assert len(joint(tsne, "--exclude", "FL2-A")) == 80


def test_parquet_output_keeps_the_types_of_the_files(tsne, blobs):
    table = pd.DataFrame(blobs(60)[0]).add_prefix("m")
    table = table.assign(
        id=2**60 + np.arange(60), ok=[True, False] * 30, seen=pd.Timestamp(2024, 1, 2)
    )
    table[:30].to_parquet("a.parquet")
    table[30:].to_parquet("b.parquet", index=False)
    tsne("batch", "a.parquet", "b.parquet", "--joint", "-o", "m.parquet", "--no-plot")
    kept = ["id", "ok", "seen"]
    pd.testing.assert_frame_equal(pd.read_parquet("m.parquet")[kept], table[kept])
