import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import mannwhitneyu

import tsne_cli
from tsne_cli.analysis.markers import ranks
from tsne_cli.analysis.markers.ranks import rank_columns
from tsne_cli.threads import Pool

RNG = np.random.default_rng(0)


def auc(inside, outside):
    return mannwhitneyu(inside, outside).statistic / len(inside) / len(outside)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["float32", "float64", "scaled"])
def test_the_auc_is_mann_and_whitneys(monkeypatch, store, kind):
    monkeypatch.setattr(ranks, "SMALLEST_BAND", 100)
    values = RNG.normal(size=(400, 40)).round(1) * (RNG.random((400, 40)) < np.linspace(0, 1, 40))
    values[:, 5], values[:, 6], values[:, 7] = (
        -0.0,
        -abs(values[:, 30]),
        1e9 + RNG.integers(5, size=400),
    )
    values = values.astype(np.float64 if kind == "float64" else np.float32)
    factors = RNG.uniform(0.5, 2, 400).astype(np.float32) if kind == "scaled" else None
    groups, rivals = RNG.integers(4, size=400, dtype=np.uint32), np.array([2, 0, 1, 0], np.uint32)
    ranked = rank_columns(store(values), groups, rivals, Pool(2), factors)
    values = values if factors is None else values * factors[:, None]
    for group, rival in enumerate(rivals):
        own = values[groups == group]
        np.testing.assert_allclose(ranked.auc[group], auc(own, values[groups != group]), atol=1e-12)
        np.testing.assert_allclose(
            ranked.rival_auc[group], auc(own, values[groups == rival]), atol=1e-12
        )
        np.testing.assert_array_equal(ranked.present[group], np.count_nonzero(own, axis=0))


@pytest.fixture(scope="module")
def customers():
    kinds = np.arange(600) % 3
    return pd.DataFrame(
        {
            "Income": RNG.normal(np.array([90_000, 40_000, 40_000])[kinds], 5000),
            "Age": RNG.normal(np.array([25, 45, 70])[kinds], 3),
            "Visits": RNG.normal(10, 2, 600),
            "Plan": np.where(kinds == 1, "family", RNG.choice(["basic", "plus"], 600)),
            "Region": RNG.choice(["north", "south"], 600),
            "segment": np.array(["rich", "middle", "retired"])[kinds],
        }
    )


def test_numbers_keep_their_units_and_may_be_low(customers):
    explanation = tsne_cli.embed(customers, label="segment", exclude="Region").explain(by="segment")
    names = dict(explanation.clusters[["group", "name"]].values)
    assert set(names["rich"].split(", ")) == {"high Income", "low Age"}
    markers = explanation.markers.set_index(["group", "column"])
    rich, line = customers["segment"] == "rich", markers.loc["rich", "Income"]
    assert (line["mean_in"], line["mean_out"]) == pytest.approx(
        (customers["Income"][rich].mean(), customers["Income"][~rich].mean())
    )
    assert list(markers.loc["middle", "Plan = family"][["share_in", "share_out"]]) == [1, 0]
    assert not explanation.markers["column"].str.contains("Region|segment").any()
    apart = explanation.clusters.set_index("group").loc["retired"]
    assert (apart["nearest"], apart["apart_by"]) == ("middle", "higher Age")


def test_categories_name_groups_where_they_are_features(customers):
    result = tsne_cli.embed(customers.drop(columns=["Age", "Income"]), categorical="Plan")
    assert "Plan = family" in result.explain(by="segment").clusters["name"].tolist()
    assert not result.explain(by="Plan").markers["column"].str.contains("Plan").any()


def cells(rows=900, genes=2500):
    kinds = np.arange(rows) % 3
    rates = np.tile(RNG.gamma(0.4, 1, genes), (3, 1))
    rates[:, :60] = 0.02
    for kind in range(3):
        rates[kind, 20 * kind : 20 * kind + 20] = np.r_[9, 7, np.full(18, 1.5)]
    counts = RNG.poisson(rates[kinds] * RNG.uniform(0.5, 2, (rows, 1))).astype(np.float32)
    return counts, kinds


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_counts_are_compared_at_equal_depth_on_all_genes(store):
    counts, kinds = cells()
    result = tsne_cli.embed(store(counts), labels=kinds, normalize="log")
    explanation = result.explain(by="label")
    assert set(explanation.clusters["name"][1].split()) == {"column_21", "column_22"}
    markers = explanation.markers.query("group == '1'").set_index("column")
    level = counts * (np.median(counts.sum(axis=1)) / counts.sum(axis=1))[:, None]
    own, line = kinds == 1, markers.loc["column_25"]
    assert line["auc"] == pytest.approx(auc(level[own, 24], level[~own, 24]), abs=1e-4)
    assert line["mean_in"] == pytest.approx(counts[own, 24].mean())
    assert line["share_out"] == pytest.approx((counts[~own, 24] > 0).mean())
    fold = level[own, 24].mean() / level[~own, 24].mean()
    assert line["log2_fold_change"] == pytest.approx(np.log2(fold), abs=1e-3)
    assert len(result.setup.normalizer.counts.genes) < len(explanation._contrasts[0].auc[0]) == 2500
    chart = explanation.chart()
    assert chart.shares is not None
    assert (np.diff(chart.values.argmax(axis=0)) >= 0).all()


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_map_of_stored_components_is_explained_by_the_genes(tmp_path, on_disk):
    counts, kinds = cells(genes=200)
    data = anndata.AnnData(sparse.csr_matrix(counts), obsm={"X_pca": np.log1p(counts[:, :60])})
    data.var_names, data.obs["kind"] = (
        [f"G{n}" for n in range(200)],
        pd.Categorical(kinds.astype(str)),
    )
    data.write_h5ad(tmp_path / "x.h5ad")
    result = tsne_cli.embed(tmp_path / "x.h5ad" if on_disk else data, sample=500, label="kind")
    assert set(result.explain(by="kind").clusters["name"][2].split()) == {"G40", "G41"}


def test_text_beside_embeddings_gives_words_and_examples(blobs):
    data, kinds = blobs(600, classes=3, width=20)
    topics = [("tesseract", "scanning"), ("invoice", "billing"), ("music", "musical")]
    texts = [
        f"the {' and the '.join(topics[k])} question of ticket {n}" for n, k in enumerate(kinds)
    ]
    frame = pd.DataFrame(data).add_prefix("dim_").assign(body=texts, kind=kinds.astype(str))
    explanation = tsne_cli.embed(frame, label="kind").explain(by="kind")
    assert explanation.clusters["name"].tolist() == [
        "scanning, tesseract",
        "billing, invoice",
        "music",
    ]
    assert not set(explanation.markers["column"]) & {"the", "ticket", "dim_0"}
    own = data[kinds == 1]
    central = np.flatnonzero(kinds == 1)[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()]
    assert explanation.clusters["examples"][1].startswith(texts[central] + " | ")


@pytest.mark.parametrize("shape", [(64,), (8, 8), (1, 8, 8), (8, 8, 3)])
def test_images_get_a_mean_and_members(digits, shape):
    pixels = digits[0][:500].repeat(np.prod(shape) // 64, axis=1).reshape(-1, *shape)
    explanation = tsne_cli.embed(pixels, labels=digits[1][:500]).explain(by="label")
    mean = explanation.chart().images[0, 0].reshape(64, -1)[:, 0]
    np.testing.assert_allclose(mean, digits[0][:500][digits[1][:500] == 0].mean(axis=0) / 16)
    assert len(explanation.plot().axes[0].images) == 10 * 9


def test_an_embedding_of_square_width_is_no_image(blobs):
    chart = tsne_cli.embed(blobs(300, width=64)[0]).explain().chart()
    assert chart.columns
