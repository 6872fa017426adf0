import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("either_parser")

HEADER = "a,b,c,species\n"
ROWS = "1.5,20,-3.25,rose\n2.5,10,4.5,rose\n0.5,40,1.75,iris\n3.5,30,2.25,iris\n" * 3
VALUES = [[1.5, 20, -3.25], [2.5, 10, 4.5], [0.5, 40, 1.75], [3.5, 30, 2.25]] * 3
CLEAN = HEADER + ROWS

AS_PEOPLE_SAVE_IT = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "space after comma": CLEAN.replace(",", ", "),
    "title": "Flowers, as measured in 2024\n\n" + CLEAN,
    "padded title": "Flowers,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "comments": "# one, two, three, four\n" + CLEAN + "# more\n" + "# the end,,,\n",
    "many comments": "# a remark, and another\n" * 400 + CLEAN,
    "footnote": CLEAN + "\nSource: a survey\n",
    "padded footnotes": CLEAN + ",,,\nSource: a survey,,,\nAll in cm,,,\n",
    "numpy header": "# " + CLEAN,
    "groups above": "size,size,other,\n" + CLEAN,
    "units below": HEADER + "cm,cm,kg,\n" + ROWS,
    "rule below": HEADER + "-,-,-,\n" + ROWS,
    "empty rows": HEADER + "\n,,,\n" + ROWS.replace("rose\n0", "rose\n,,,\n  \n0") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "commas after the data only": HEADER + ROWS.replace("\n", ",\n"),
    "totals": CLEAN + "Total,300,15.75,\n",
    "repeated header": HEADER + ROWS.replace("rose\n0", f"rose\n{HEADER}0", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "accounting minus": CLEAN.replace("-3.25", "(3.25)"),
    "percent": CLEAN.replace(",20,", ",2000%,"),
    "letter case": CLEAN.replace("rose", "Rose.", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, variant):
    dataset = load(AS_PEOPLE_SAVE_IT[variant])
    assert_array_equal(dataset.features, VALUES)
    assert dataset.feature_names == ["a", "b", "c"]
    assert dataset.labels.tolist() == ["rose", "rose", "iris", "iris"] * 3


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(8, 40), st.integers(1, 6)),
    delimiter=st.sampled_from(",;\t |"),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    header=st.booleans(),
    preamble=st.sampled_from(["", "\ufeff", "# a comment\n", "\n\n"]),
    label_first=st.booleans(),
    classes=st.sampled_from([("x", "y"), ("a b", "c, d"), ('6" pot', "é;中"), ("-/-", "+/+")]),
)
def test_any_dialect_reads_back_the_same(
    load, seed, shape, delimiter, decimal, quoting, newline, header, preamble, label_first, classes
):
    random = np.random.default_rng(seed)
    values = (random.normal(size=shape) * 10.0 ** random.integers(0, 4, shape[1])).round(4)
    labels = [classes[row % 2] for row in range(shape[0])]
    rows = [[f"{value:.4f}".replace(".", decimal) for value in row] for row in values]
    rows = [[f"m{column}" for column in range(shape[1])]] * header + rows
    words = ["kind"] * header + labels
    rows = [[w, *row] if label_first else [*row, w] for w, row in zip(words, rows, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline).writerows(rows)
    dataset = load(preamble + text.getvalue())
    assert_array_equal(dataset.features, values)
    assert dataset.labels.tolist() == labels


def test_the_header_that_r_writes_is_one_field_short(load):
    dataset = load('"a" "b"\n' + "".join(f'"car {n}" {n * n}.5 {9 - n}.25\n' for n in range(9)))
    assert dataset.feature_names == ["a", "b"]
    assert dataset.ids == ["column_1"]
    assert dataset.features[2].tolist() == [4.5, 7.25]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [range(12), range(1990, 2002), np.arange(12) * 2.5 + 400])
def test_a_header_of_numbers_is_no_row(load, random, header, index):
    values = random.normal(size=(30, 12)).round(3)
    assert_array_equal(
        load(pd.DataFrame(values, columns=header).to_csv(index=index)).features, values
    )


def test_a_first_row_that_is_all_missing_is_a_row(load):
    for header in (HEADER, ""):
        assert load(header + "NA,NA,NA,rose\n" + ROWS).placed.tolist() == [False] + [True] * 12


def test_ids_that_look_like_headings_are_data(load):
    assert load("".join(f"ID_{n},{n % 4}.5,{n % 3}.25\n" for n in range(20))).rows == 20


def test_the_reading_flags_override_the_guesses(load):
    assert load(ROWS, header=True).rows == 11
    assert load("0,1,2\n" + "1.5,2,3\n4,5.5,7\n" * 4, header=False).rows == 9
    assert load("9,9,9,rose\n" + ROWS, skip_lines=1).rows == 12
    assert_array_equal(load(CLEAN.replace(",", ":"), delimiter=":").features, VALUES)
    assert_array_equal(load(CLEAN.encode("utf-16"), encoding="utf-16").features, VALUES)


def test_a_single_column_may_have_decimal_commas(load):
    assert load("depth\n1,5\n2,25\n3\n0,75\n4,5\n").features.ravel().tolist() == [
        1.5,
        2.25,
        3,
        0.75,
        4.5,
    ]


def test_a_comma_that_could_mark_thousands_is_not_guessed(load, refusal):
    text = "a\tb\n" + "".join(f"{n},234\t{n + 2},500\n" for n in range(1, 9))
    assert "--decimal" in refusal(text)
    assert load(text, decimal=".").features[0].tolist() == [1234, 3500]
    assert load(text, decimal=",").features[0].tolist() == [1.234, 3.5]


@pytest.mark.parametrize(
    ("last_line", "expected"),
    [
        ("1.5,lots,3,rose\n", "line 362, column 'b': 'lots' is not a number"),
        ("1.5,1_000,3,rose\n", "line 362, column 'b'"),
        ("1.5,2,inf,rose\n", "line 362, column 'c': the value is infinite"),
        ("1.5,2", "line 362: 2 cells where the others have 4"),
        ("1.5,2,3,rose,5\n", "line 362: 5 cells"),
        ('1.5,2,3,"rose\n1.5,2,3,rose\n', "line 362"),
    ],
)
def test_a_fault_far_down_is_named_with_its_place(refusal, last_line, expected):
    assert expected in refusal(HEADER + ROWS * 30 + last_line)


def test_a_fault_in_the_first_row_is_not_skipped_as_a_title(refusal):
    assert "line 2: 2 cells" in refusal(HEADER + "1.5,2\n" + ROWS)
    assert "line 1, column 'column_2'" in refusal("1.5,lots,3,rose\n" + ROWS)
    assert "line 2, column 'a'" in refusal(HEADER + "<0.1,<0.1,3,rose\n" + ROWS)


def test_another_encoding_is_named_with_its_line(refusal):
    message = refusal((CLEAN + "1,2,3,é\n").encode("cp1252"))
    assert "line 14" in message and "--encoding" in message


def test_a_column_that_starts_empty_is_still_a_feature(load, random):
    frame = pd.DataFrame({"a": random.normal(size=900), "b": random.normal(size=900)})
    frame.loc[:300, "b"] = np.nan
    assert load(frame).feature_names == ["a", "b"]


def test_wide_whole_numbers_keep_late_fractions_and_typed_edges(load, random):
    values = random.integers(0, 256, (300, 120)).astype(float)
    values[-1, 50] = 100_000.5
    lines = [f"{row:04},{','.join(f'{v:.7g}' for v in cells)}" for row, cells in enumerate(values)]
    dataset = load("\n".join(lines))
    assert_array_equal(dataset.features, values)
    assert dataset.carried[0].text[7] == "0007"


@pytest.mark.parametrize("count_line", [True, False])
def test_word_vectors_keep_every_token(load, random, count_line):
    words = ["the", '"', ",", "#", "1984", "NA", '"we', 'said."', "%", "a\u00a0b", "to", "of"]
    vectors = random.normal(size=(len(words), 25)).round(4)
    lines = [f"{word} {' '.join(map(str, row))} " for word, row in zip(words, vectors, strict=True)]
    dataset = load("\n".join([f"{len(words)} 25"] * count_line + lines))
    assert_array_equal(dataset.features, vectors)
    assert dataset.carried[0].text.tolist() == words
    assert dataset.label is None


def test_word2vec_that_is_cut_short_is_truncated(refusal):
    assert "truncated" in refusal("9 2\na 0.1 0.2\nb 0.3 0.1\nc 0.5 0.7\n")


@pytest.mark.parametrize(
    "spell", [lambda row: str(row.tolist()), str, lambda row: " ".join(map(str, row))]
)
def test_lists_in_a_cell_become_the_features(load, random, spell):
    vectors = random.normal(size=(20, 30)).round(4)
    frame = pd.DataFrame(
        {"text": [f"word {n}" for n in range(20)], "embedding": map(spell, vectors)}
    )
    assert_allclose(load(frame).features, vectors)
    assert_allclose(
        load(frame.assign(tokens=random.integers(5, 500, 20)).to_csv()).features, vectors
    )
    assert_allclose(load(frame[["embedding"]]).features, vectors)


def test_a_transposed_table_may_have_a_row_of_labels(load, flowers):
    dataset = load(flowers.rename(index="s{}".format).T.to_csv(), transpose=True)
    assert_array_equal(dataset.features, flowers[["a", "b", "c"]])
    assert dataset.labels.tolist() == flowers.species.tolist()


def test_barcodes_in_the_header_turn_the_table(load, counts, barcodes):
    genes = [f"gene{n}" for n in range(counts.shape[1])]
    text = pd.DataFrame(counts.T, genes, barcodes).to_csv(sep="\t")
    dataset = load(text)
    assert_array_equal(dataset.features, counts)
    assert (dataset.feature_names, dataset.carried[0].text.tolist()) == (genes, barcodes)
    assert load(text, transpose=False).rows == len(genes)


def test_a_unit_in_every_cell_leaves_a_feature(load, flowers):
    dataset = load(flowers.assign(a=flowers.a.map("{} cm".format), dose=["5 mg", "10 mg"] * 30))
    assert_array_equal(dataset.features, flowers[["a", "b", "c"]])


def test_names_with_spaces_do_not_split_a_tabbed_file(load, measurements):
    dataset = load(measurements.rename(index="Sample {}".format).to_csv(sep="\t", header=False))
    assert dataset.carried[0].text[7] == "Sample 7"
    assert_array_equal(dataset.features, measurements)


def test_measurements_among_many_words_are_not_dropped(refusal, flowers):
    flowers["b"] = ["<LOD" if row % 3 else value for row, value in enumerate(flowers.b)]
    assert "line 3, column 'b': '<LOD' is not a number" in refusal(flowers)


def test_each_column_may_have_its_own_decimal_mark(load, flowers):
    flowers["c"] = np.where(np.arange(60) % 3, flowers.c.round(), flowers.c)
    commas = {name: [f"{value:g}".replace(".", ",") for value in flowers[name]] for name in "bc"}
    for pasted in (commas, {"c": commas["c"]}):
        dataset = load(flowers.assign(**pasted).to_csv(sep=";", index=False))
        assert_array_equal(dataset.features, flowers[["a", "b", "c"]])


def test_single_spaces_may_surround_an_empty_cell(load, flowers):
    flowers.loc[[3, 40], "b"] = flowers.loc[7, "a"] = np.nan
    assert_array_equal(load(flowers.to_csv(sep=" ", index=False)).features, load(flowers).features)
