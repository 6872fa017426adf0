import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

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
    data, labels = blobs(200)
    Path("in").mkdir()
    np.save("in/a.npy", data[:100])
    sparse.save_npz("in/b.npz", sparse.csr_array(data[100:]))
    assert same_label(joint(tsne)[AXES], labels) > 0.98


def test_it_writes_beside_the_files_once(tsne, folder):
    tsne("batch", "in", "--joint")
    assert {"batch.tsne.joint.csv", "batch.tsne.joint.png"} < {
        path.name for path in folder.iterdir()
    }
    assert "nothing has changed" in tsne("batch", "in", "--joint").stderr
    (folder / "c.csv").unlink()
    assert "100 rows" in tsne("batch", "in", "--joint").stderr
