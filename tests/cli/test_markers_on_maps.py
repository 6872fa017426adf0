"""Colouring a map by a gene or a channel."""

from pathlib import Path

import flowio
import h5py
import numpy as np
import pytest

import tsne_cli
from tsne_cli.jobs import plot
from tsne_cli.plots.palette import SHADES
from tsne_cli.progress import Progress
from tsne_cli.settings import Drawing, Settings


@pytest.fixture
def counts(tsne):
    """`cells.h5ad`, with stored components. Three cells are full of G0, and some have one count."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.uniform(0.5, 2, (600, 1)), (600, 120)).astype(np.float32)
    counts[:, 0] = rng.random(600) < 0.05
    counts[:3, 0] = 200
    with h5py.File("cells.h5ad", "w") as file:
        file["X"], file["obsm/X_pca"] = counts, rng.normal(size=(600, 5))
        for part, stem, count in (("obs", "cell", 600), ("var", "G", 120)):
            file[f"{part}/_index"] = [f"{stem}{number}" for number in range(count)]
            file[part].attrs.update({"_index": "_index", "column-order": []})
    tsne("embed", "cells.h5ad", "-o", "map.h5ad", "--no-plot")
    return counts


@pytest.fixture
def drawn(monkeypatch):
    def draw(source, **options):
        found = []
        monkeypatch.setattr(plot.pictures, "draw_scene", lambda *a: found.extend(a[:2]) or ([], []))
        plot.plot(source, Drawing(**options), Settings(), Progress())
        return found[0], found[1]()

    return draw


def test_genes_are_logged_at_equal_depth_unless_raw(counts, drawn):
    totals = counts.sum(axis=1)
    wanted = np.log1p(counts[:, 7] * np.median(totals) / totals)
    scene, page = drawn("map.h5ad", color=("G7",))
    np.testing.assert_allclose(scene.colors["G7, log"], wanted, rtol=1e-5)
    assert page.features is None
    scene = drawn("map.h5ad", color=("G7",), data="cells.h5ad", raw=True)[0]
    np.testing.assert_array_equal(scene.colors["G7"], counts[:, 7])
    result = tsne_cli.embed("cells.h5ad", key="X", iterations=1500)
    for raw, top in ((False, wanted.max()), (True, counts[:, 7].max())):
        assert result.plot("G7", raw=raw).axes[0].child_axes[0].get_ylim()[1] == pytest.approx(top)


def test_a_rare_marker_is_far_brighter_than_a_stray_count(counts, drawn):
    coloring = drawn("map.h5ad", color=("G0",))[0].colorings()[0]
    shades = coloring.codes(600)
    assert shades[:3].min() > 0.8 * SHADES
    assert shades[3:].max() < 0.4 * SHADES
    assert coloring.groups[shades[0]].stands_out


def test_channels_get_arcsinh_in_the_data_and_in_the_maps_own_copy(tsne, drawn):
    events = np.random.default_rng(0).uniform(0, 5000, (200, 3)).astype(np.float32)
    with Path("x.fcs").open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), ["FL1-A", "FL2-A", "FL3-A"])
    tsne("embed", "x.fcs", "-o", "map.fcs", "--no-plot")
    tsne("embed", "x.fcs", "--no-plot")
    for source, data in (("map.fcs", None), ("x.tsne.csv", "x.fcs")):
        shown = drawn(source, color=("FL2-A",), data=data)[0].colors["FL2-A, arcsinh"]
        np.testing.assert_allclose(shown, np.arcsinh(events[:, 1] / 150), rtol=1e-5)
