"""Choosing rows by lasso, class and search, and what the page then tells of them."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tsne_cli.plots.palette import COLORS


def test_a_choice_is_listed_added_to_downloaded_and_cleared(draw, grid):
    page = draw(grid)
    page.entry("ant").get_by_role("checkbox").uncheck()
    page.lasso(2, 23)
    assert page.texts("#table tbody td:nth-child(2)") == ["cell13", "cell14", "cell23", "cell24"]
    assert page.texts(".mix .line") == ["bee 2 · 50%", "cat 2 · 50%"]
    page.click("#add")
    page.lasso(19, 19)
    page.search("cell30")
    page.search("cell21")
    assert page.downloaded().row.tolist() == [13, 14, 20, 21, 23, 24, 30]
    page.click("#add")
    page.entry("bee").locator(".class").click()
    page.entry("ant").locator(".class").click(modifiers=["Shift"])
    assert page.downloaded().row.tolist() == list(range(1, 21))
    page.click("#clear")
    expect(page.locator("#download")).to_be_hidden()


def test_the_markers_of_a_choice_are_those_of_the_data(tsne, visit):
    rng = np.random.default_rng(0)
    is_own = np.arange(300) < 100
    data = pd.DataFrame({"noise": rng.normal(size=300), "up": rng.normal(size=300) + 2 * is_own})
    data["down"] = rng.integers(-2, 3, 300) - 1.5 * is_own * rng.integers(2, size=300) * 2
    data.loc[::7, "up"] = np.nan
    data.to_csv("data.csv", index=False)
    places = {"tsne_1": np.arange(300), "tsne_2": np.arange(300) % 9}
    pd.DataFrame({"label": np.where(is_own, "a", "b")} | places).to_csv("map.csv", index=False)
    tsne("plot", "map.csv", "--data", "data.csv", "-o", "map.html")
    page = visit()
    page.entry("a").locator(".class").click()
    assert page.texts(".marker bdi") == ["high up", "low down"]
    for marker, name in zip(page.locator(".marker").all(), ["up", "down"], strict=True):
        known = data[name].dropna()
        assert f"AUC {roc_auc_score(is_own[known.index], known):.2f}" in marker.get_attribute(
            "title"
        )
        means = [float(mean) for mean in marker.locator(".number").inner_text().split(" vs ")]
        assert means == pytest.approx([data[name][side].mean() for side in (is_own, ~is_own)], 0.01)
    page.locator(".marker").first.click()
    expect(page.locator("#key-title")).to_have_text("up")
    assert page.texts("#legend .class") == ["missing 43"]


def test_words_set_sentences_apart_and_chance_does_not(draw):
    rng = np.random.default_rng(0)
    words = [a + b for a in "abcdefghij" for b in ("ax", "ox", "ix", "ux")]
    text = [" ".join(rng.choice(words, 6)) + " the" + " volcano" * (row < 40) for row in range(200)]
    page = draw({"label": np.where(np.arange(200) < 40, "a", "b"), "text": text})
    page.entry("a").locator(".class").click()
    assert page.texts(".words .line") == ["“volcano” 100% vs 0%"]


def test_thousands_of_chosen_rows_keep_their_colours_and_the_rest_fade(draw):
    y, x = np.divmod(np.arange(7500), 100)
    page = draw({"label": np.array(list("abc"))[y // 25], "tsne_1": x, "tsne_2": y})
    page.entry("a").locator(".class").click()
    page.entry("b").locator(".class").click(modifiers=["Shift"])
    expect(page.locator("#count")).to_have_text("5,000 chosen")
    assert page.shows(1050, COLORS[0]) and page.shows(3550, COLORS[1])
    assert 190 < page.around(6050).min() < 250


def test_search_lists_its_hits_and_can_be_held_to_a_column(draw, grid):
    page = draw(grid | {"friend": ["cell2"] * 3 + ["nobody"] * 27})
    page.fill("#search", "CELL2")
    expect(page.locator("#hits button")).to_have_count(2)
    assert page.texts("#hits button") == ["name cell2 1", "friend cell2 3"]
    page.select_option("#searched", "name")
    assert page.downloaded().row.tolist() == [2]
    page.search("ell2")
    assert page.downloaded().row.tolist() == [2, *range(20, 30)]
    page.locator("#hits").get_by_text("cell21", exact=True).click()
    assert page.downloaded().row.tolist() == [21]


def test_a_found_row_comes_into_view_and_stands_out_on_any_colour(draw, grid):
    page = draw(grid | {"label": [f"c{row % 6}" for row in range(30)]})
    page.mouse.move(*page.place_of(0))
    page.zoom_in(1500)
    assert not page.is_in_view(29)
    page.search("cell30")
    assert page.is_in_view(29)
    assert page.shows(29, COLORS[5]) and page.shows(29, "#1a1f29", reach=9)  # Red, in a dark ring.


def test_a_found_row_is_not_buried_in_space(draw):
    points = np.random.default_rng(0).normal(size=(4000, 3))
    points[0] = 0
    names = {
        "name": [f"n{row}" for row in range(4000)],
        "label": ["b", "a", "a", "a"] * 1000,
    }
    page = draw(names | {f"tsne_{axis + 1}": points[:, axis] for axis in range(3)})
    page.search("n0")
    assert page.shows(0, COLORS[1])
    page.mouse.click(*page.place_of(0))
    expect(page.locator("#row h2")).to_have_text("Row 1")


def test_a_hit_in_a_hidden_class_is_told_of_and_no_other_row_is_chosen(draw, grid):
    page = draw(grid)
    page.entry("ant").get_by_role("checkbox").uncheck()
    page.search("cell2")
    expect(page.locator("#choice")).to_contain_text("1 row is hidden")
    expect(page.locator("#download")).to_be_disabled()
    page.click("#choice button:has-text('Show all')")
    assert page.downloaded().name.tolist() == ["cell2"]


def test_the_download_follows_a_change_of_colouring_during_a_search(draw, grid):
    page = draw(grid)
    page.entry("ant").get_by_role("checkbox").uncheck()
    page.search("cell")
    assert len(page.downloaded()) == 20
    page.select_option("#coloring", "side")
    assert len(page.downloaded()) == 30
