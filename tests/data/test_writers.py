import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsne_cli.data.write import check_format
from tsne_cli.errors import UsageError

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


@pytest.mark.parametrize("format", ["h5ad", "fcs"])
def test_a_copy_needs_an_input_of_its_format(load, flowers, format):
    with pytest.raises(UsageError, match="copy of the input"):
        check_format(format, load(flowers).whole.metadata)
