import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsne_cli.data.columns.labels import shown_as

RANDOM = np.random.default_rng(1)
CODES = np.arange(60) // 20


def roles(dataset):
    return {role.name: role.role for role in dataset.roles}


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("PatientID", RANDOM.integers(100, 900, 60), "id"),
        ("subject_id", CODES + 100, "id"),
        ("anything", np.arange(60) + 1, "id"),
        ("shuffled", RANDOM.permutation(60), "id"),
        ("restarting", np.arange(60) % 20, "id"),
        ("account", RANDOM.integers(10**8, 10**9, 60), "id"),
        ("district", [f"{n % 50:03}" for n in RANDOM.permutation(60)], "id"),
        ("title", [f"book {n}" for n in range(60)], "id"),
        ("year", 2007 + RANDOM.integers(0, 3, 60), "carried"),
        ("visit", 20240101 + RANDOM.integers(0, 20, 60), "carried"),
        ("seen", [f"2024-01-0{1 + n % 3}" for n in range(60)], "carried"),
        ("UMAP_1", RANDOM.normal(size=60), "carried"),
        ("tSNE2", RANDOM.normal(size=60), "carried"),
        ("cluster", RANDOM.integers(0, 4, 60), "carried"),
        ("target", RANDOM.normal(size=60), "carried"),
        ("recoded", CODES[::-1], "carried"),
        ("chromosome", RANDOM.choice(["1", "2", "3", "X"], 60), "carried"),
        ("refractive index", RANDOM.normal(size=60), "feature"),
        ("reaction_time", RANDOM.integers(200, 900, 60), "feature"),
        ("NO", RANDOM.integers(0, 30, 60), "feature"),
        ("population", RANDOM.integers(1000, 10**7, 60), "feature"),
        ("years_employed", RANDOM.integers(0, 30, 60), "feature"),
        ("gears", RANDOM.integers(3, 6, 60), "feature"),
        ("acid", RANDOM.integers(0, 90, 60), "feature"),
        ("constant", 7, "feature"),
        ("price", RANDOM.integers(10**6, 10**7, 60), "feature"),
        ("price_in_dong", 1000 * RANDOM.integers(10**6, 10**7, 60), "feature"),
        ("customer", RANDOM.integers(15_500_000, 15_800_000, 60), "id"),
        ("year_built", RANDOM.integers(1900, 2020, 60), "feature"),
    ],
)
def test_a_columns_role_follows_from_its_name_and_values(load, flowers, name, values, role):
    flowers.insert(1, name, values)
    assert roles(load(flowers)) == dict.fromkeys("abc", "feature") | {
        name: role,
        "species": "label",
    }


@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize("header", [True, False])
def test_whole_number_classes_at_an_edge_are_the_label(load, measurements, position, header):
    measurements.insert(position, "wine", CODES + 1)
    dataset = load(measurements.to_csv(index=False, header=header))
    assert (dataset.features.shape[1], dataset.classes) == (3, 3)


def test_one_more_rating_or_count_is_no_label(load, random, measurements):
    ratings = pd.DataFrame(random.integers(1, 6, (80, 8)))
    assert load(ratings.to_csv(index=False, header=False)).label is None
    assert load(measurements.assign(n_rooms=CODES)).label is None


def test_a_long_record_number_leads_a_file_without_header(load, flowers, random):
    flowers.insert(0, "record", (10 ** random.uniform(4, 8, 60)).astype(int))
    assert load(flowers.to_csv(index=False, header=False)).ids == ["column_1"]


def test_the_likeliest_label_wins_and_the_others_are_named(load, flowers):
    flowers.insert(0, "sex", ["f", "m"] * 30)
    dataset = load(flowers.assign(island=["x", "y", "z"] * 20))
    assert dataset.label == "species"
    assert "sex, island" in dataset.notes[0]


def test_a_cytometers_own_channels_are_no_features(load, random):
    flow = ["FSC-A", "SSC-H", "Time", "CD3", "CD4"]
    mass = ["Event_length", "Center", "Nd142Di", "Nd143Di", "Sm147Di"]
    for header, markers in ((flow, flow[3:]), (mass, mass[2:])):
        frame = pd.DataFrame(random.lognormal(5, 2, (50, 5)), columns=header)
        assert load(frame).feature_names == markers


def test_genotypes_that_differ_by_case_stay_apart(load, measurements):
    assert load(measurements.assign(label=["AA", "Aa", "aa", "A", "a", "AaBb"] * 10)).classes == 6


@pytest.mark.parametrize(
    ("options", "features", "label"),
    [
        ({"columns": "a,c"}, "ac", "species"),
        ({"columns": "2-4"}, "bc", "species"),
        ({"columns": "a:b"}, "ab", "species"),
        ({"columns": "[AB]*"}, "ab", "species"),
        ({"exclude": "2,species"}, "ac", None),
        ({"no_label": True}, "abc", None),
        ({"label": "1"}, "bc", "a"),
        ({"id": "C"}, "ab", "species"),
    ],
)
def test_the_column_flags(load, flowers, options, features, label):
    dataset = load(flowers, **options)
    assert (dataset.feature_names, dataset.label) == (list(features), label)


def test_columns_brings_back_what_the_rules_set_aside(load, flowers):
    assert load(flowers.assign(year=2000 + CODES), columns="a,year").feature_names == ["a", "year"]


def test_a_name_that_does_not_exist_gets_the_closest(refusal, flowers):
    for options in ({"label": "specie"}, {"exclude": "a,specis"}, {"where": ("spcies=rose",)}):
        assert "Did you mean species?" in refusal(flowers, **options)
    assert "Did you mean rose?" in refusal(flowers, where=("species=rosa",))
    assert "from 1 to 4" in refusal(flowers, columns="2-9")
    assert "'rose' is not a number" in refusal(flowers, columns="a,species", categorical="none")


def test_where_and_sample_choose_rows_in_file_order(load, flowers):
    assert load(flowers, where=("species=rose", "species=lily")).chosen[19:21].tolist() == [19, 40]
    dataset = load(flowers, where=("species=iris",), sample=7)
    assert_array_equal(dataset.features, flowers.iloc[dataset.chosen, :3])
    assert dataset.labels.tolist() == ["iris"] * 7
    assert dataset.chosen.tolist() == sorted(dataset.chosen)
    assert (
        load(flowers, sample=7).chosen.tolist() != load(flowers, sample=7, seed=1).chosen.tolist()
    )


@pytest.mark.parametrize(
    "sidecar",
    [
        CODES,
        CODES.astype(str),
        np.eye(3)[CODES],
        "\n".join(map(str, CODES)),
        "kind\n" + "\n".join(map(str, CODES)),
        pd.Series(CODES).to_csv(),
    ],
    ids=range(6),
)
def test_labels_by_position(load, measurements, sidecar):
    assert load(measurements, labels=sidecar).labels.tolist() == CODES.astype(str).tolist()


@pytest.mark.parametrize("header", ["", "label\n", "animal\n"])
def test_text_labels_may_hold_spaces_and_commas(load, measurements, header):
    labels = ["red fox", "big cat", "owl, grey"] * 20
    assert load(measurements, labels=header + "\n".join(labels)).labels.tolist() == labels


@pytest.mark.parametrize(
    ("header", "count"), [("", 59), ("", 61), ("label\n", 59), ("animal\n", 59)]
)
def test_labels_of_the_wrong_length_get_both_counts(refusal, measurements, header, count):
    message = refusal(measurements, labels=header + "\n".join((["x", "y"] * 31)[:count]))
    assert f"has {count} rows" in message and "has 60" in message


def test_a_vocabulary_names_the_rows_quotes_and_all(load, measurements):
    words = ['"', "#", 'said"', ",", *(f"w{n}" for n in range(56))]
    dataset = load(measurements, labels="\n".join(words))
    assert (dataset.label, dataset.carried[0].text.tolist()) == (None, words)


def test_metadata_is_joined_on_ids(load, refusal, written, flowers):
    flowers.insert(0, "sample", [f"s{n}" for n in range(60)])
    table = flowers.drop(columns="species")
    metadata = flowers[["sample", "species"]].assign(site=["n", "s"] * 30, age=flowers.a)[:0:-1]
    dataset = load(table, labels=metadata)
    assert dataset.labels.tolist() == ["", *flowers.species[1:]]
    assert dataset.feature_names == ["a", "b", "c"]
    assert written(dataset).startswith(b"sample,species,site,age,tsne_1")
    assert load(table, labels=metadata, label="site").labels[1] == "s"
    assert "occurs twice" in refusal(table, labels=pd.concat([metadata, metadata[:1]]))
    assert "share no id" in refusal(
        table, labels=metadata.assign(sample=metadata["sample"].str.replace("s", "t"))
    )


def test_counts_from_0_and_from_1_are_not_joined(load, flowers):
    sidecar = flowers[["species"]].rename(index=lambda row: row + 1).to_csv()
    dataset = load(flowers[["a", "b"]].to_csv(), labels=sidecar)
    assert dataset.labels.tolist() == flowers.species.tolist()


@pytest.mark.parametrize("classes", [10, 20])
def test_labels_that_take_turns_are_no_running_number(load, measurements, classes):
    assert load(measurements, labels=np.arange(60) % classes).classes == classes


def test_huge_measurements_are_no_ids(load, measurements):
    table = measurements.assign(a=measurements.a * 1e30).to_csv(index=False, header=False)
    assert load(table).features.shape == (60, 3)


def test_ids_join_across_names_and_spellings(load, flowers, barcodes):
    numbers = 100 + 7 * np.arange(60)
    for ours, theirs in ((numbers, numbers), (barcodes[:60], [b[:-2] for b in barcodes[:60]])):
        metadata = pd.DataFrame({"cell_id": theirs, "species": flowers.species})[:0:-1]
        dataset = load(flowers[["a", "b"]].assign(id=ours), labels=metadata)
        assert dataset.labels.tolist() == ["", *flowers.species[1:]]


def test_bins_pairs_and_tokens_do_not_displace_the_measurements(load, measurements):
    others = {
        "bin": pd.cut(measurements.a, 3),
        "place": [(n, n / 2) for n in range(60)],
        "tokens": [list(range(2 + n % 9)) for n in range(60)],
    }
    for name, values in others.items():
        assert load(measurements.assign(**{name: values})).feature_names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "values", "is_measured"),
    [
        ("column_1", np.arange(26), False),
        ("cluster", np.arange(70), False),
        ("label", np.arange(18, 90), True),
        ("n_genes", np.arange(27), True),
        ("dose", [0, 0.5, 2.5], False),
        ("level", [0, 1 / 3], True),
        ("sub", [f"{a},{b}" for a in range(7) for b in range(3)], False),
        ("sub", [f"{a}_{b}" for a in range(70) for b in range(3)], False),
        ("label", np.arange(119) / 4, True),
    ],
)
def test_class_codes_are_told_from_measurements(name, values, is_measured):
    labels = np.resize(np.array(["", *map(str, values)]), 600)
    assert (shown_as(name, labels).dtype.kind == "f") == is_measured


def test_one_long_label_does_not_widen_the_others(load, measurements):
    labels = load(measurements.assign(label=["x" * 3000] + ["a"] * 59)).labels
    assert labels.nbytes == 8 * 60


@pytest.mark.parametrize("name", ["leiden", "sub"])
@pytest.mark.parametrize("cells", [["3,0", "3,1", "3,10"], ["1", "2", "3,0"], ["0_1", "1_0", "1"]])
def test_subclusters_are_classes_and_no_numbers(load, measurements, name, cells):
    dataset = load(measurements.assign(**{name: cells * 20}))
    assert (dataset.feature_names, dataset.labels.tolist()) == (["a", "b", "c"], cells * 20)


def test_na_values_none_keeps_a_class_of_that_name(load, measurements):
    assert load(measurements.assign(label=["none", "mild"] * 30), na_values="none").classes == 2


@pytest.mark.parametrize("ours", ["LFQ.intensity.{}", "{}_R1.bam", "X{}"])
def test_ids_join_across_a_prefix_or_suffix(load, flowers, ours):
    names = [f"{n % 7}-{n}" for n in range(60)]
    table = flowers[["a", "b"]].assign(name=[ours.format(n.replace("-", ".")) for n in names])
    design = pd.DataFrame({"run": names, "species": flowers.species})[::-1]
    assert load(table, labels=design).labels.tolist() == flowers.species.tolist()


def test_ids_that_differ_are_not_matched_by_position_unless_asked(load, refusal, flowers):
    table = flowers[["a", "b"]].assign(name=[f"mouse{n}" for n in range(60)])
    design = pd.DataFrame({"run": [f"SRR{700 + n}" for n in range(60)], "species": flowers.species})
    message = refusal(table, labels=design)
    assert "'mouse0' in name and 'SRR700' in run" in message and "--exclude name" in message
    assert load(table, labels=design, exclude="name").labels.tolist() == flowers.species.tolist()


def test_ids_join_after_the_spreadsheet_guard(load, written, flowers):
    table = flowers.assign(name=[f"=A{n}" for n in range(60)])
    guarded = written(load(table[::-1]))
    assert b"'=A1" in guarded
    dataset = load(table.drop(columns="species"), labels=guarded)
    assert dataset.labels.tolist() == flowers.species.tolist()


@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["a<10"], "a < 10"),
        (["a >= 9", "a<=11.5"], "9 <= a <= 11.5"),
        (["species!=rose", "b>1e1"], "species != 'rose' and b > 10"),
        (["income=<=50K", "age>50=yes"], "index % 6 == 0"),
        (["gappy<5"], "index % 2 == 1"),
    ],
)
def test_where_compares(load, flowers, conditions, query):
    more = {"income": ["<=50K", ">50K"] * 30, "age>50": ["yes", "no", "no"] * 20}
    flowers = flowers.assign(**more, gappy=[-999, 1.5] * 30)
    dataset = load(flowers, where=tuple(conditions), na_values="-999")
    assert dataset.chosen.tolist() == flowers.query(query).index.tolist()


def test_where_compares_only_numbers(refusal, flowers):
    assert "needs a number" in refusal(flowers, where=("a<big",))
    assert "'rose' is not a number" in refusal(flowers, where=("species<3",))
