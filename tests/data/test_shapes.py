import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsne_cli

SAMPLES = [f"S{n}" for n in range(8)]
FAMILIES = ["RPL", "ZNF", "SLC", "TMEM", *(f"G{letter}X" for letter in "ABCDEFGHIJKL")]


@pytest.fixture
def expression(random):
    """Genes by samples."""
    counts = random.poisson(random.lognormal(4, 2, (1200, 1)) * random.uniform(0.7, 1.4, 8))
    return pd.DataFrame(counts, [f"ENSG{n:011}" for n in range(1200)], SAMPLES)


@pytest.mark.parametrize(
    ("heading", "ids"),
    [
        (None, "ENSMUSG{:011}.2"),
        (None, "P{:05};Q12345"),
        ("#OTU ID", "f{:x}a"),
        ("Gene", "x{}y"),
        (None, None),
    ],
)
def test_samples_across_the_top_are_the_points(load, expression, heading, ids):
    expression.index = [ids.format(n) if ids else f"{FAMILIES[n % 16]}{n}" for n in range(1200)]
    dataset = load(text := expression.rename_axis(heading).to_csv(sep="\t"))
    assert_array_equal(dataset.features, expression.T)
    assert dataset.carried[0].text.tolist() == SAMPLES
    assert (dataset.kind, "--no-transpose" in dataset.notes[-1]) == ("counts", True)
    assert load(text, transpose=False).rows == 1200


def test_a_table_that_could_lie_either_way_names_the_flag(load, refusal, expression, random):
    annotated = expression.assign(start=random.integers(0, 10**8, 1200)).to_csv()
    unknown = expression.set_axis([f"item {n}" for n in range(1200)]).to_csv()
    few = (
        pd.DataFrame(random.normal(size=(9, 5)), list("abcdefghi")).add_prefix("GSM10000").to_csv()
    )
    for text in (annotated, unknown, few):
        assert "--transpose" in refusal(text)
    assert load(annotated, exclude="start").rows == 8
    assert load(expression.assign(Class=["a", "b"] * 600).to_csv()).rows == 8
    scores = pd.DataFrame(random.random((1200, 6)), expression.index, list("uvwxyz"))
    assert load(scores.assign(Class=["a", "b"] * 600).to_csv()).rows == 1200


def test_a_series_for_each_row_stays_as_it_is(load, expression):
    towns = expression.set_axis([f"town {n}" for n in range(1200)])
    assert (
        load(towns.set_axis([f"2020-01-0{n + 1}" for n in range(8)], axis=1).to_csv()).rows == 1200
    )


@pytest.mark.parametrize("genes", [30, 1200])
def test_with_transpose_columns_names_features_or_else_the_files_own(load, expression, genes):
    text = expression[:genes].assign(peptides=["4;2"] + ["3"] * (genes - 1)).to_csv()
    assert load(text, transpose=True, columns="S*").features.shape == (8, genes)
    assert load(text, transpose=True, exclude="peptides,S0").features.shape == (7, genes)
    narrowed = load(text, transpose=True, exclude="peptides", columns="ENSG0000000000?")
    assert narrowed.features.shape == (8, 10)


def test_new_samples_of_a_model_are_turned_too(save, expression):
    result = tsne_cli.embed(save(expression.to_csv()))
    placed = result.transform(save(expression[["S3"]].to_csv(), "new"))
    assert_allclose(placed.points, result.points[3:4], atol=1e-3)


def test_a_header_of_sample_numbers_and_a_repeated_word(load, expression, random):
    lines = ["Gene Accession," + ",".join(f"{n},call" for n in (1, 2, 3, 7, 8, 4, 5, 6))]
    for gene, counts in expression.iterrows():
        lines.append(f"{gene}," + ",".join(f"{n},{random.choice(['A', 'P'])}" for n in counts))
    assert_array_equal(load("\n".join(lines)).features, expression.T)


@pytest.mark.parametrize("form", ["plain", "shuffled with gaps", "more columns", "three keys"])
def test_a_long_table_is_refused_by_name(load, refusal, random, form):
    wide = pd.DataFrame(random.normal(size=(30, 10)), columns=list("ABCDEFGHIJ"))
    long = wide.assign(who=[f"p{n}" for n in range(30)]).melt("who", var_name="assay")
    if form == "shuffled with gaps":
        long = long.sample(frac=0.7, random_state=0)
    elif form == "more columns":
        long = long.assign(sd=random.random(300), limit=long.assay.map(ord) / 7)
    elif form == "three keys":
        long = long.assign(
            who=np.arange(300) % 10 + 1, visit=np.tile(np.repeat(list("xyz"), 10), 10)
        )
    assert "is a long table" in refusal(long)
    assert load(long, columns="value").features.shape == (len(long), 1)


def test_one_measurement_among_categories_is_no_long_table(load, random):
    frame = pd.DataFrame({name: random.choice(list("pqrst"), 300) + name for name in "abcde"})
    assert load(frame.assign(age=random.normal(40, 9, 300))).rows == 300
