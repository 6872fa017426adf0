import io
import os
from itertools import combinations

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from tsne_cli.plots import fonts
from tsne_cli.plots.figure import draw_sheet, figure_of
from tsne_cli.plots.palette import COLORS, GREY, coloring_of, rgb
from tsne_cli.plots.panels import sheet_of
from tsne_cli.plots.scene import Scene
from tsne_cli.settings import PictureSize

POINTS = (np.random.default_rng(0).normal(size=(120, 2)) * [10, 1]).astype(np.float32)


def drawn(points, labels=None, name="kind", title="", format="png", **more):
    colors = {} if labels is None else {name: np.asarray(labels)}
    return draw_sheet(sheet_of(Scene(points, title, colors, **more)), format, PictureSize())


def axes_of(points, labels, **more):
    return figure_of(
        sheet_of(Scene(points, "", {"kind": np.asarray(labels)}, **more)), PictureSize()
    ).axes[0]


def where(picture, color, tolerance=0.16):
    """The columns of the pixels near a colour, left of the legend."""
    image = imread(io.BytesIO(picture.content))[:, 90:1040, :3]
    return np.nonzero(abs(image - to_rgb(color)).max(axis=2) < tolerance)[1]


def overlapping(texts):
    return [
        (a, b)
        for a, b in combinations(texts, 2)
        if a.get_window_extent().overlaps(b.get_window_extent())
    ]


@pytest.mark.parametrize(
    "classes", [["a", "W" * 80, "_hidden"], ["a", "_hidden", *map("b{}".format, range(38))]]
)
def test_the_axes_are_equal_and_the_legend_fits(classes):
    axes = axes_of(POINTS, np.resize(classes, 120))
    across, up = axes.transData.transform([1, 1]) - axes.transData.transform([0, 0])
    assert across == pytest.approx(up)
    legend, count = axes.get_legend(), 120 // len(classes)
    assert [text.get_text() for text in legend.get_texts()][:2] == [
        f"_hidden ({count})",
        f"a ({count})",
    ]
    box = legend.get_window_extent()
    assert axes.bbox.x1 < box.x0 < box.x1 < axes.figure.bbox.x1
    assert box.y0 > 0


@pytest.mark.parametrize("rows", [120, 100_000])
def test_each_class_is_drawn_in_its_colour_where_its_points_are(rows):
    points = np.random.default_rng(0).normal(size=(rows, 2)) * [10, 1]
    picture = drawn(points, np.where(points[:, 0] < 0, "left", "right"))
    left, right = (where(picture, color) for color in COLORS[:2])
    assert len(left) > 1000 < len(right)
    assert left.max() < right.min() + 15


@pytest.mark.parametrize("rows", [8000, 200_000])
def test_no_class_hides_another_and_a_rare_one_stays_visible(rows):
    points = np.random.default_rng(0).normal(size=(rows, 2))
    labels = np.array(["a", "b"]).repeat(rows // 2)
    labels[:3], points[:3] = "c", [[0, 0], [0.3, 0], [0, 0.3]]
    picture = drawn(points, labels)
    first, second = (len(where(picture, color, 0.3)) for color in COLORS[:2])
    assert 0.6 < first / second < 1.6
    assert len(where(picture, COLORS[2], 0.05)) > 50


def test_a_large_map_is_an_image_within_a_vector_file():
    svg = drawn(np.random.default_rng(0).normal(size=(300_000, 2)), format="svg").content
    assert svg.count(b"<image") == 1
    assert len(svg) < 2_000_000


def test_classes_are_in_natural_order():
    labels = np.array(["type 10", "10", "Type 2", "", "-1", "9"])
    names = [group.name for group in coloring_of("", labels).groups]
    assert names == ["-1", "9", "10", "Type 2", "type 10", "no label"]


def test_every_class_gets_a_colour_until_the_rarest_share_grey():
    groups = coloring_of(
        "", np.repeat([f"class {n}" for n in range(255)], np.arange(1, 256))
    ).groups
    assert (groups[0].name, groups[-1].name, len(groups[-1].rows)) == (
        "class 5",
        "5 more classes",
        15,
    )
    assert [group.color for group in groups] == [*COLORS, GREY]
    assert len({*COLORS, GREY}) == 251


@pytest.mark.parametrize(
    ("title", "is_ordered"), [("star_rating", True), ("Day", True), ("digit", False)]
)
def test_ordered_numbers_go_from_dark_to_light(title, is_ordered):
    groups = coloring_of(title, np.array(["10", "2", "1", "5", "7"], object)).groups
    assert [group.name for group in groups] == ["1", "2", "5", "7", "10"]
    lightness = [np.dot(rgb(group.color), [0.2, 0.7, 0.1]) for group in groups]
    assert (lightness == sorted(lightness)) == is_ordered


def test_many_classes_are_named_on_their_clusters_without_overlap():
    rng = np.random.default_rng(0)
    centres, codes = rng.uniform(0, 100, (45, 2)), np.arange(4500) % 45
    axes = axes_of(
        centres[codes] + rng.normal(size=(4500, 2)), np.char.add("cell type ", codes.astype(str))
    )
    assert len(axes.texts) >= 40
    assert not overlapping(axes.texts)
    leaders = {
        tuple(line.get_xydata()[1]): line.get_xydata()[0]
        for line in axes.lines
        if line.get_linestyle() == "-"
    }
    for text in axes.texts:
        named = leaders.get(text.get_position(), text.get_position())
        assert np.linalg.norm(named - centres[int(text.get_text().split()[-1])]) < 2


def test_classes_that_are_scattered_get_no_name():
    points = np.random.default_rng(0).uniform(size=(5000, 2))
    assert not axes_of(points, (np.arange(5000) % 10).astype(str)).texts


def test_few_rows_get_their_names_without_overlap():
    points = np.random.default_rng(0).uniform(size=(40, 2))
    axes = axes_of(points, ["a"] * 40, names=np.array([f"a long name {row}" for row in range(40)]))
    assert len(axes.texts) >= 36
    assert not overlapping(axes.texts)


def test_measurements_get_a_colour_bar():
    [bar] = axes_of(POINTS, [np.nan, *(np.arange(119) / 4)]).child_axes
    assert bar.get_ylabel() == "kind"
    assert bar.get_ylim() == pytest.approx((0, 29.5), abs=0.5)


@pytest.mark.parametrize("values", [np.zeros(120), np.full(120, np.nan), np.arange(120) * 1e300])
def test_any_measurement_can_be_drawn(values):
    assert drawn(POINTS, values).content.startswith(b"\x89PNG")


def test_a_line_has_a_lane_for_each_class():
    axes = axes_of(POINTS[:, :1], np.resize(["b", "a"], 120))
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b"]


def test_users_text_is_not_read_as_maths_or_markup():
    labels = np.resize([r"$\oops$", "<b>", "bell\a"], 120)
    svg = drawn(POINTS, labels, "$x^$", "a $ and a $", "svg", names=labels).content.decode()
    assert r"$\oops$ (40)" in svg
    assert "&lt;b&gt;" in svg
    assert r"bell\x07" in svg


def test_a_character_that_no_font_has_is_pointed_out():
    [warning] = drawn(POINTS, np.resize(["\U000e01f0"], 120)).warnings
    assert "no installed font" in warning


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_a_picture_has_the_same_bytes_whenever_it_is_drawn(format, monkeypatch):
    first = drawn(POINTS, title="title", format=format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    assert drawn(POINTS, title="title", format=format) == first


def test_chinese_is_drawn_with_a_font_installed_after_matplotlib_listed_them(monkeypatch):
    faces = map(font_manager.get_font, font_manager.findSystemFonts())
    if not (os.environ.get("CI") or any(face.get_char_index(ord("鸢")) for face in faces)):
        pytest.skip("needs a Chinese font")
    bundled = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    fonts._learn_new_fonts.cache_clear()
    one, other = (drawn(POINTS, [name] * 120) for name in ("山鸢尾", "尾鸢山"))
    assert not one.warnings
    assert one.content != other.content


@pytest.mark.parametrize("expressing", [2, 300])
def test_the_scale_of_a_gene_starts_at_zero(expressing):
    values = np.zeros(1000)
    values[:expressing] = np.linspace(2, 5, expressing)
    assert coloring_of("", values).scale == pytest.approx((0, 5), abs=0.11)


def test_a_name_does_not_hide_a_tight_cluster():
    rng = np.random.default_rng(0)
    points = np.indices((3, 3)).reshape(2, -1).T.repeat(50, axis=0) + 0.01 * rng.normal(
        size=(450, 2)
    )
    axes = axes_of(points, np.arange(9).repeat(50).astype(str))
    assert len(axes.texts) == 9
    for text in axes.texts:
        assert not text.get_window_extent().count_contains(axes.transData.transform(points))
