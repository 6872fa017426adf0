"""Comparing samples: mixing, integration, abundance, gene lists and the way back."""

import gzip
import json
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io, sparse

import tsne_cli
from tsne_cli.data.load import load_dataset
from tsne_cli.plots.density import densities_of
from tsne_cli.settings import Settings

AXES = ["tsne_1", "tsne_2"]
# The rows of types a, b and c.
SIZES = {"s1": (200, 100, 0), "s2": (180, 120, 0), "s3": (60, 150, 190), "s4": (40, 160, 200)}


@pytest.fixture
def samples(tsne):
    """`in/`, from two sites that shift all measurements. Only the sick have type c."""
    rng = np.random.default_rng(0)
    centres, shifts = 2.5 * rng.normal(size=(3, 20)), 0.9 * rng.normal(size=(2, 20))
    Path("in").mkdir()
    for number, (name, sizes) in enumerate(SIZES.items()):
        types = rng.permutation(np.repeat([0, 1, 2], sizes))
        rows = centres[types] + shifts[number % 2] + rng.normal(size=(len(types), 20))
        table = pd.DataFrame(rows).add_prefix("m").assign(celltype=np.array([*"abc"])[types])
        table.to_csv(f"in/{name}.csv", index=False)
    sheet = {"file": [*SIZES], "condition": ["well", "well", "sick", "sick"], "site": [*"xyxy"]}
    pd.DataFrame(sheet).to_csv("sheet.csv", index=False)
    return pd.concat(pd.read_csv(f"in/{n}.csv").assign(batch=i % 2) for i, n in enumerate(SIZES))


def test_a_joint_map_says_how_mixed_it_is_and_integration_mixes_it(tsne, samples, same_label):
    def run(*options):
        said = tsne("batch", "in", "--joint", "--no-plot", "--report", "r.json", *options).stderr
        return said, json.loads(Path("r.json").read_text())["quality"]["mixing"]

    said, before = run()
    table = pd.read_csv("in/batch.tsne.joint.csv")
    assert before["observed"] == pytest.approx(same_label(table[AXES], table.file), abs=1e-3)
    assert before["expected"] == pytest.approx((2 * 300 * 299 + 2 * 400 * 399) / (1400 * 1399))
    assert "--integrate file" in said
    said, after = run("--integrate", "file")
    assert after["observed"] < before["observed"] - 0.25
    assert "--integrate" not in said
    table = pd.read_csv("in/batch.tsne.joint.csv")
    assert same_label(table[AXES], table.celltype) > 0.99


def test_a_column_of_batches_is_no_feature_and_markers_stay_uncorrected(samples, same_label):
    plain = tsne_cli.embed(samples).report["quality"]["mixing"]
    assert (plain["column"], plain["observed"] > 0.95) == ("batch", True)
    assert "mixing" not in tsne_cli.embed(samples.drop(columns="batch")).report["quality"]
    table = samples.rename(columns={"batch": "day"})
    result = tsne_cli.embed(table, integrate="day", columns="m*,day")
    assert result.report["input"]["features"] == 20
    assert same_label(result.points, table.day) < 0.56
    best = result.explain(by="day").markers.iloc[0]
    assert best.mean_in == pytest.approx(table[best.column][table.day == 0].mean(), rel=1e-3)
    with pytest.raises(tsne_cli.TsneError, match="model cannot hold"):
        result.transform(table)


def test_sparse_and_repeated_rows_are_integrated(samples, same_label):
    rows = samples.filter(like="m").to_numpy()
    rows = np.hstack([rows, np.eye(100)[np.arange(1400) % 100]])
    rows[1] = rows[-1] = rows[0]
    labels = samples[["batch"]].reset_index(drop=True)
    points = tsne_cli.embed(sparse.csr_array(rows), labels=labels, integrate="batch").points
    assert same_label(points, samples.batch) < 0.6
    assert (points[0] == points[1]).all()
    assert (points[0] != points[-1]).any()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--integrate sepal_length", "sepal_length has 35 values in 150 rows"),
        ("--integrate batch", "no column 'batch'"),
        ("--integrate species --save-model m.npz", "A model cannot hold --integrate"),
    ],
)
def test_what_cannot_be_integrated_is_refused(tsne, options, named):
    assert named in tsne.error("iris.csv", *options.split(), status=2)


@pytest.mark.parametrize("command", ["batch in --joint", "explain in"])
def test_abundance_counts_every_row_though_a_sample_drew_the_map(tsne, samples, command):
    options = "--labels sheet.csv --integrate site --sample 80 --resolution 0.2 -o out"
    tsne(*command.split(), *options.split(), "--plot", "map.svg")
    table, counts = (pd.read_csv(f"out/batch.tsne.{kind}.csv") for kind in ("joint", "abundance"))
    assert len(table) == 320
    assert list(counts) == ["file", "cluster", "rows", "share", "condition", "site"]
    types = counts.cluster.map(table.groupby("cluster").celltype.first())
    found = counts.pivot_table("rows", "file", types)
    assert found.to_numpy().tolist() == [list(sizes) for sizes in SIZES.values()]
    np.testing.assert_allclose(counts.share, counts.rows / np.repeat([300, 300, 400, 400], 3))
    assert counts.site.tolist() == [*"xxxyyyxxxyyy"]
    assert "sick (2)" in Path("out/batch.tsne.abundance.svg").read_text()
    assert Path("map.svg").read_text().count("<!-- density -->") == 3


def test_an_earlier_joint_map_is_explained_and_kept(tsne, samples):
    tsne("batch", "in", "--joint", "--sample", 50, "--where", "celltype!=a", "--no-plot")
    table = pd.read_csv(path := Path("in/batch.tsne.joint.csv")).iloc[::-1]
    table.to_csv(path, index=False)
    before = path.read_bytes()
    tsne("explain", "in", "--map", path, "--where", "celltype!=a", "--no-plot")
    assert path.read_bytes() == before
    explained = pd.read_csv("in/batch.tsne.joint.explained.csv").dropna()
    assert len(explained.merge(table, on=["file", "row", *AXES])) == 200
    counts = pd.read_csv("in/batch.tsne.abundance.csv").groupby("file").rows.sum()
    assert counts.tolist() == [b + c for _, b, c in SIZES.values()]


def test_densities_are_shares_of_each_group_on_one_scale():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    points[::3, 0] += 20
    rows = np.arange(9000)
    whole, small, right = (d.image for d in densities_of(points, [rows, rows[:3000], rows[::3]]))
    assert np.nanmax(right) == 1
    assert np.nanmax(whole) == pytest.approx(2 / 3, abs=0.05)
    assert np.nanmax(abs(small - whole)) < 0.07
    assert np.isnan(whole[0, 0])


def counts_of(rows, seed):
    rates = np.random.default_rng(0).gamma(0.5, 2, (3, 400))
    types = np.arange(rows) % 3
    counts = np.random.default_rng(seed).poisson(rates[types])
    return pd.DataFrame(counts).add_prefix("G"), types


def write_10x(folder, counts):
    Path(folder).mkdir(parents=True)
    io.mmwrite(f"{folder}/matrix.mtx", sparse.coo_array(counts.to_numpy().T))
    Path(folder, "barcodes.tsv").write_text("".join(f"cell{n}\n" for n in range(len(counts))))
    Path(folder, "features.tsv.gz").write_bytes(gzip.compress("\n".join(counts).encode()))


def test_other_gene_lists_share_a_map_and_one_anndata(tsne, same_label):
    (one, types), other = counts_of(90, 1), counts_of(90, 2)[0]
    write_10x("in/a", one.iloc[:, :350])
    write_10x("in/b", other.iloc[:, :99:-1])
    said = tsne("batch", "in", "--joint", "-o", "m.h5ad", "--clusters", "--no-plot").stderr
    assert "the 250 genes that all files share" in said
    features, metadata = load_dataset("m.h5ad", Settings())
    shared = pd.concat([one, other]).iloc[:, 100:350]
    assert features.names == list(shared)
    np.testing.assert_array_equal(features.matrix.toarray(), shared)
    obs = {column.name: column.as_text() for column in metadata.carried}
    assert obs["obs_names"][[0, -1]].tolist() == ["a:cell0", "b:cell89"]
    assert pd.crosstab(obs["tsne_cluster"], np.tile(types, 2)).max().sum() == 180

    write_10x("in/c", other.add_suffix("x").rename(columns={"G200x": "G200"}))
    assert "share only 1 of 300 genes" in tsne.error("in", "--joint", command="batch")


def test_anndata_reads_what_was_written_from_10x_and_from_tables(tsne):
    write_10x("a", counts := counts_of(60, 1)[0])
    tsne("embed", "a", "-o", "a.h5ad", "--clusters", "--no-plot", "--sample", 40)
    data = anndata.read_h5ad("a.h5ad")
    np.testing.assert_array_equal(data.X.toarray(), counts.iloc[data.obs.row - 1])
    assert data.obs_names.tolist() == [f"cell{row - 1}" for row in data.obs.row]
    assert (data.obsm["X_tsne"].shape, data.obs.tsne_cluster.dtype) == ((40, 2), "category")
    pd.read_csv("iris.csv").assign(**{"a/b": "007"}).to_csv("b.csv", index=False)
    tsne("batch", "iris.csv", "b.csv", "--joint", "-o", "m.h5ad", "--no-plot")
    data = anndata.read_h5ad("m.h5ad")
    assert data.shape == (300, 4)
    assert data.obs.a_b.value_counts().to_dict() == {"007": 150}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pca": 0},
        {"normalize": "standard"},
        {"metric": "cosine"},
        {"metric": "cosine", "pca": 0},
    ],
)
def test_new_rows_with_half_the_genes_land_where_they_would_with_all(tsne, options):
    (old, types), new = counts_of(300, 1), counts_of(90, 2)[0]
    write_10x("old", old)
    for name, genes in (("half", new.iloc[:, ::-2]), ("few", new.iloc[:, :150].add_suffix("x"))):
        write_10x(name, genes)
    tsne_cli.embed("old", labels=types, **options).save("m.npz")
    model = tsne_cli.load("m.npz")
    half = model.transform("half")
    assert half.table.nearest_label.astype(int).tolist() == types[:90].tolist()
    assert (half.table.novelty > 1).mean() < 0.05
    assert "shares 200 of the model's 400 genes, and used those" in half.report["notes"]
    with pytest.raises(tsne_cli.TsneError, match="share only 0 of 150 genes"):
        model.transform("few")


def test_columns_that_are_no_genes_must_all_be_there():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 300))).add_prefix("e")
    with pytest.raises(tsne_cli.TsneError, match="lacks 100 columns"):
        tsne_cli.embed(table).transform(table.iloc[:, :200])


def test_each_fcs_file_gets_a_copy_on_the_shared_axes(tsne):
    events = np.random.default_rng(0).uniform(0, 5000, (2, 60, 3)).astype(np.float32)
    for folder, own in zip("ab", events, strict=True):
        Path("in", folder).mkdir(parents=True)
        with Path("in", folder, "x.fcs").open("wb") as file:
            flowio.create_fcs(file, own.ravel().tolist(), ["FL1-A", "FL2-A", "FL3-A"])
    options = "-r --joint --format fcs --sample 40 --clusters --no-plot -o out"
    tsne("batch", "in", *options.split())
    table = pd.read_csv("out/batch.tsne.joint.csv")
    for folder, own in zip("ab", events, strict=True):
        copy, lines = (
            flowio.FlowData(f"out/{folder}/x.tsne.joint.fcs"),
            table[table.file == f"{folder}/x.fcs"],
        )
        assert copy.pnn_labels[3:] == [*AXES, "tsne_cluster"]
        wanted = np.hstack([own[lines.row - 1], lines[[*AXES, "cluster"]]])
        np.testing.assert_allclose(copy.as_array(), wanted, rtol=1e-6)
    assert "needs a folder" in tsne.error(
        "in", "-r", "--joint", "-o", "m.fcs", command="batch", status=2
    )


def test_aligned_maps_lie_alike_whatever_the_width_and_order(tsne, digits):
    rng, data = np.random.default_rng(0), digits[0][:500]
    Path("in").mkdir()
    for epoch, width in ((1, 30), (2, 64), (10, 12)):
        table = pd.DataFrame(data @ rng.normal(size=(64, width))).add_prefix("unit")
        table.assign(id=np.arange(500) + 1000).sample(frac=1, random_state=epoch).to_csv(
            f"in/epoch{epoch}.csv", index=False
        )
    pd.DataFrame({"id": np.arange(500) + 1000, "label": digits[1][:500]}).to_csv(
        "y.csv", index=False
    )

    def run(*options):
        said = tsne("batch", "in", "--labels", "y.csv", "--no-plot", *options).stderr
        maps = [pd.read_csv(f"in/epoch{n}.tsne.csv").sort_values("id")[AXES] for n in (1, 2, 10)]
        likeness = np.corrcoef([each.to_numpy().ravel() for each in maps]).diagonal(1)
        return likeness, pd.read_csv("in/batch.tsne.summary.csv").neighbors_kept, said

    apart, aligned = run(), run("--align", "--animate", "a.gif")
    assert aligned[0].min() > max(apart[0].min(), 0.7)
    assert (aligned[1] > apart[1] - 0.01).all()
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 3 + 2 * 8
    Path("in/epoch2.csv").touch()
    assert "1 unchanged, 2 done" in run("--align")[2]
    assert "Drop one" in tsne.error("in", "--align", "--joint", command="batch", status=2)
