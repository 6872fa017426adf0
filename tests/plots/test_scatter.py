import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from tsne_cli.plots.palette import COLORS, GREY, as_measurement, groups_of
from tsne_cli.plots.scatter import draw_scatter, scatter_figure

POINTS = (np.random.default_rng(0).normal(size=(120, 2)) * [10, 1]).astype(np.float32)


def test_the_axes_are_equal_and_the_legend_fits():
    labels = np.resize(["a", "W" * 80, "_hidden"], 120)
    figure = scatter_figure(POINTS, groups_of(labels), None, "kind", "title")
    [axes] = figure.axes
    across, up = axes.transData.transform([1, 1]) - axes.transData.transform([0, 0])
    assert across == pytest.approx(up)
    legend = axes.get_legend()
    assert [text.get_text() for text in legend.get_texts()][:2] == ["_hidden (40)", "a (40)"]
    assert axes.bbox.x1 < legend.get_window_extent().x0
    assert legend.get_window_extent().x1 < figure.bbox.x1


def test_each_class_is_drawn_in_its_colour_where_its_points_are():
    labels = np.where(POINTS[:, 0] < 0, "left", "right")
    image = imread(io.BytesIO(draw_scatter(POINTS, labels, "side", "", "png").content))[300:, :, :3]
    left, right = (np.nonzero(abs(image - to_rgb(c)).max(axis=2) < 0.16)[1] for c in COLORS[:2])
    assert len(left) > 1000 < len(right)
    assert left.max() < right.min() + 15


def test_classes_are_in_natural_order():
    labels = np.array(["type 10", "10", "Type 2", "", "-1", "9"])
    names = [group.name for group in groups_of(labels)]
    assert names == ["-1", "9", "10", "Type 2", "type 10", "no label"]


def test_the_rarest_classes_share_grey():
    groups = groups_of(np.repeat([f"class {n}" for n in range(25)], np.arange(1, 26)))
    assert (groups[0].name, groups[-1].name, len(groups[-1].rows)) == ("class 5", "5 more", 15)
    assert [group.color for group in groups] == [*COLORS, GREY]


def test_measurements_get_a_colour_bar_and_class_codes_do_not():
    assert as_measurement(np.arange(26).astype(str)) is None
    values = as_measurement(np.array(["", *(np.arange(119) / 4).astype(str)]))
    [bar] = scatter_figure(POINTS, [], values, "mass", "").axes[0].child_axes
    assert bar.get_ylabel() == "mass"
    assert bar.get_ylim() == pytest.approx((0, 29.5), abs=0.5)


def test_users_text_is_not_read_as_maths_or_markup():
    labels = np.resize([r"$\oops$", "<b>", "bell\a"], 120)
    svg = draw_scatter(POINTS, labels, "$x^$", "a $ and a $", "svg").content.decode()
    assert r"$\oops$ (40)" in svg
    assert "&lt;b&gt;" in svg
    assert r"bell\x07" in svg


def test_a_character_that_no_font_has_is_pointed_out():
    [warning] = draw_scatter(POINTS, np.resize(["\U000e01f0"], 120), "", "", "png").warnings
    assert "no installed font" in warning


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_a_picture_has_the_same_bytes_whenever_it_is_drawn(format, monkeypatch):
    first = draw_scatter(POINTS, None, None, "title", format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    assert draw_scatter(POINTS, None, None, "title", format) == first
