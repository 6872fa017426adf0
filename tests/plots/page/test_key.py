"""The key, the menus and the names on the map."""

from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from tsne_cli.plots.palette import COLORS, rgb, shades


def test_any_column_colours_the_map_under_a_key_that_covers_missing_values(draw, grid):
    amounts = [None, *np.linspace(10.5, 38.5, 29)]
    page = draw(
        grid | {"amount": amounts, "site": ["NA", "", *["x", "y"] * 14]}, "--color", "label"
    )
    assert page.shows(12, COLORS[1])
    page.select_option("#coloring", "amount")
    assert page.texts("#key-title, .ends span, .class") == ["amount", "10.5", "38.5", "missing 1"]
    assert page.shows(0, "#b4b8bf") and page.shows(1, shades()[0]) and page.shows(29, shades()[-1])
    page.select_option("#coloring", "site")
    assert page.texts("#key-title, .class") == ["site", "no label 2", "x 14", "y 14"]


def test_a_crowd_shows_its_mix_though_one_class_comes_last(draw):
    x, y = np.random.default_rng(0).normal(size=(2, 40_000))
    x[0] = y[0] = 0
    page = draw({"label": np.repeat(["a", "b"], 20_000), "tsne_1": x, "tsne_2": y})
    red, _, blue = page.around(0, reach=15).mean(axis=0)
    first, last = (rgb(color)[0] - rgb(color)[2] for color in COLORS[:2])
    assert 0.35 < (red - blue - first) / (last - first) < 0.65


def test_a_class_shown_alone_stays_in_place_and_all_come_back(draw, grid):
    page = draw(grid)
    before = page.place_of(25)
    page.entry("cat").locator(".only").click()
    assert (page.place_of(25) == before).all()
    assert page.shows(25, COLORS[2]) and page.shows(5, "#ffffff")
    page.click("#show-all")
    assert page.shows(5, COLORS[0])


def test_every_one_of_many_classes_can_be_chosen(draw):
    page = draw({"label": [f"type {row // 4}" for row in range(1200)]}, "--color", "label")
    page.entry("type 40").locator(".class").click()
    assert page.downloaded().row.tolist() == [161, 162, 163, 164]
    page.click("#legend [name=more]")
    expect(page.locator("#legend .entry")).to_have_count(300)
    page.fill("#class-filter", "299")
    page.entry("type 299").locator(".class").click()
    assert page.downloaded().row.tolist() == [1197, 1198, 1199, 1200]


def test_names_stand_by_their_classes_and_long_ones_differ(draw):
    labels = [
        f"{'the same start ' * 4}{middle} {'and the same end ' * 3}." for middle in ("CD4", "CD8")
    ]
    side, noise = np.arange(200) // 100, np.random.default_rng(0).normal(size=(2, 200))
    places = {"tsne_1": noise[0], "tsne_2": 30 * side + noise[1]}
    page = draw({"label": np.array(labels)[side]} | places)
    assert page.texts("#legend .class bdi") == labels
    for middle, row in (("CD4", 0), ("CD8", 100)):
        name = page.locator("#names bdi", has_text=middle)
        expect(name).to_be_visible()
        assert abs(name.bounding_box()["y"] - page.place_of(row)[1]) < 100


def test_the_menus_match_the_map_after_the_back_button(draw, grid):
    page = draw(grid, "--color", "label")
    page.select_option("#coloring", "side")
    page.search("cell7")
    Path("other.html").write_text("<p>elsewhere")
    page.goto(Path("other.html").absolute().as_uri())
    page.go_back()
    page.wait_until_ready()
    named = page.input_value("#coloring")
    assert page.inner_text("#key-title") == named
    assert page.shows(22, COLORS[2] if named == "label" else COLORS[0])
    assert bool(page.input_value("#search")) == page.is_visible("#download")


def test_embed_offers_its_views_and_colours(tsne, visit):
    tsne("embed", "iris.csv", "--dims", 3, "--compare", "--fidelity", "--plot", "map.html")
    page = visit()
    assert page.locator("#view option").count() == 6
    page.select_option("#view", "raw columns")
    expect(page.locator("#axes")).to_contain_text("sepal_length, 4.")
    assert page.shows(15, COLORS[0])
    page.select_option("#coloring", "fidelity")
    assert page.texts(".ends span") == ["0", "1"]
