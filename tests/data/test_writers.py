import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

TYPED = (
    'id,a,b,note,class\n007,1.5,2,"x, ""y""",1.0\n008,NA,,NA,2.0\n009,2.5,4,,1.0\n010,0.5,1,z,2.0\n'
)


@pytest.mark.usefixtures("either_parser")
def test_the_other_columns_are_written_as_typed(load, written):
    assert written(load(TYPED)).decode().splitlines() == [
        "id,note,class,tsne_1,tsne_2",
        '007,"x, ""y""",1.0,0,0.5',
        "008,NA,2.0,,",
        "009,,1.0,2,2.5",
        "010,z,2.0,3,3.5",
    ]


def test_every_format_holds_the_same_coordinates(load, written):
    dataset = load(TYPED)
    array = np.load(io.BytesIO(written(dataset, "npy")))
    assert array.dtype == np.float32
    assert_array_equal(array[:, 0], [0, np.nan, 2, 3])
    parquet = pd.read_parquet(io.BytesIO(written(dataset, "parquet")))
    tsv = pd.read_csv(io.BytesIO(written(dataset, "tsv")), sep="\t", dtype={"id": str})
    for table in (parquet, tsv):
        assert_array_equal(table[["tsne_1", "tsne_2"]], array)
        assert table.id[0] == "007"


def test_chosen_rows_carry_their_number_and_names_do_not_clash(load, written, flowers):
    earlier = flowers.assign(tsne_1=0.25, row=np.arange(60))
    assert written(load(earlier, where=("species=iris",))).splitlines()[:2] == [
        b"row,species,input_tsne_1,input_row,tsne_1,tsne_2",
        b"21,iris,0.25,20,0,0.5",
    ]


FORMULAS = ["=1+1", "=A1", "+1+1", "-2+3", "@SUM(A1:A9)", "+cmd|' /C calc'!A0", "-A1*2", "\t=B2"]
ORDINARY = [
    "-1",
    "-1.5e-3",
    "+5",
    "-/-",
    "+/+",
    "+/-",
    "@name",
    "-",
    "+ve",
    "-5%",
    "a=b",
    "CD4+ (x)",
    "a\rb",
]


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_formulas_are_made_inert_and_labels_are_not(load, written, measurements, format, delimiter):
    cells = FORMULAS + ORDINARY
    table = (
        measurements[: len(cells)]
        .assign(**{"=note": cells})
        .to_csv(index=False, quoting=csv.QUOTE_ALL)
    )
    text = io.StringIO(written(load(table), format).decode(), newline="")
    first_cells = [row[0] for row in csv.reader(text, delimiter=delimiter)]
    assert first_cells == [f"'{cell}" for cell in ["=note", *FORMULAS]] + ORDINARY


@pytest.mark.parametrize(("format", "named"), [("h5ad", "a pipe"), ("fcs", "needs FCS files")])
def test_a_copy_needs_an_input_that_can_be_copied(tsne, format, named):
    table = Path("iris.csv").read_bytes()
    assert named in tsne.error("-", "-o", f"a.{format}", input=table, status=2)


def test_parquet_holds_numbers_as_numbers_where_that_loses_nothing(load, written):
    long_id = 2**70
    text = f"id,a,b,class,code\n{long_id},1.5,2,1,1\n5,0.5,1,NA,X\n6,2.5,4,2,Y\n7,0.7,3,1,2\n"
    table = pq.read_table(io.BytesIO(written(load(text, columns="a,b"), "parquet"))).to_pydict()
    assert table["id"] == [str(long_id), "5", "6", "7"]
    assert table["class"] == [1, None, 2, 1]
    assert table["code"] == ["1", "X", "Y", "2"]


def test_parquet_keeps_the_types_of_parquet(load, written, flowers):
    carried = {"seen": pd.date_range("2024-01-01", periods=60), "ok": np.arange(60) % 2 == 0}
    frame = flowers.assign(**carried, species=flowers.species.astype("category"))
    dataset = load(frame.to_parquet(), sample=20)
    table = pd.read_parquet(io.BytesIO(written(dataset, "parquet")))
    names = ["species", "seen", "ok"]
    pd.testing.assert_frame_equal(
        table[names], frame[names].iloc[dataset.chosen].reset_index(drop=True)
    )
