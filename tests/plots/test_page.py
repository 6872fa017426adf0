"""The HTML page, in headless Chromium, from a file and with every request watched."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
HOSTILE = ["<img src=x onerror=alert(1)>", "</script><b>bold</b><!--", "=HYPERLINK(1)"]

pytestmark = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium on PATH"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any request, dialog or error fails the test."""
    page, trouble = browser.new_page(viewport={"width": 1100, "height": 700}), []
    page.on(
        "request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or trouble.append(r.url)
    )
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))

    def open_page(name):
        page.goto(Path(name).absolute().as_uri())
        page.wait_for_selector("body[data-ready]", timeout=60_000)
        return page

    yield open_page
    page.close()
    assert not trouble


def on_screen(page, x, y):
    return page.evaluate(
        """([x, y]) => {
            const { xaxis, yaxis } = document.getElementById("map")._fullLayout;
            return [xaxis._offset + xaxis.d2p(x), yaxis._offset + yaxis.d2p(y)];
        }""",
        [float(x), float(y)],
    )


def drag(page, *corners):
    first, *rest = (on_screen(page, *corner) for corner in corners)
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place, steps=3)
    page.mouse.up()


def downloaded(page):
    with page.expect_download() as started:
        page.click("#download")
    return pd.read_csv(started.value.path())


def drawn_points(page):
    return page.evaluate(
        "document.getElementById('map').data.slice(0, -1).reduce((n, t) => n + t.x.length, 0)"
    )


@pytest.fixture
def grid(tsne, visit):
    """Thirty points on whole coordinates, in three rows of one class each."""
    rows = np.arange(30)
    table = {
        "name": [f'cell "{row}", <i>' for row in rows],
        "<u>label</u>": np.array(HOSTILE)[rows // 10],
    }
    pd.DataFrame(table | {"tsne_1": rows % 10, "tsne_2": rows // 10}).to_csv("map.csv", index=False)
    tsne("plot", "map.csv", "-o", "map.html", "--title", "<script>alert(2)</script>")
    return visit("map.html")


def test_hover_and_the_legend_show_html_as_text(grid):
    assert grid.title() == "<script>alert(2)</script>"
    assert sorted(grid.locator("#legend button").all_inner_texts()) == sorted(
        f"{each} (10)" for each in HOSTILE
    )
    grid.mouse.move(*on_screen(grid, 4, 0))
    expect(grid.locator("#tip")).to_contain_text(f'namecell "4", <i><u>label</u>{HOSTILE[0]}')
    assert grid.locator("aside img, aside b, #tip img, #tip u, #tip i").count() == 0


def test_the_lasso_downloads_the_chosen_rows_of_the_shown_classes(grid):
    grid.click(f"#legend button:has-text('{HOSTILE[0]}')")
    assert drawn_points(grid) == 20
    grid.click("#lasso")
    drag(grid, (1.5, -0.5), (3.5, -0.5), (3.5, 2.5), (1.5, 2.5))
    expect(grid.locator("#download")).to_have_text("Download 4 rows")
    chosen = downloaded(grid)
    assert chosen.row.tolist() == [13, 14, 23, 24]
    assert chosen.name[0] == 'cell "12", <i>'
    assert chosen["<u>label</u>"][3] == "'=HYPERLINK(1)"


def test_search_finds_rows_by_any_column(grid):
    grid.fill("#search", 'CELL "2')
    expect(grid.locator("#download")).to_have_text("Download 11 rows")
    assert downloaded(grid).row.tolist() == [3, *range(21, 31)]


def test_it_zooms_pans_and_resets(grid):
    def span():
        return on_screen(grid, 9, 0)[0] - on_screen(grid, 0, 0)[0]

    before, whole = on_screen(grid, 5, 1), span()
    drag(grid, (5, 1.5), (6, 1.5))
    assert on_screen(grid, 5, 1)[0] > before[0] + 30
    grid.mouse.wheel(0, -300)
    grid.wait_for_timeout(300)
    assert span() > 1.05 * whole
    grid.click("#reset")
    assert on_screen(grid, 5, 1) == pytest.approx(before, abs=1)


def test_embed_offers_its_views_and_colours(tsne, visit):
    tsne("embed", "iris.csv", "--dims", 3, "--compare", "--fidelity", "--plot", "map.html")
    page = visit("map.html")
    assert page.locator("#view option").count() == 6
    page.select_option("#view", "PCA")
    page.select_option("#coloring", "fidelity")
    expect(page.locator("#legend .ends")).to_have_text("01")
    assert drawn_points(page) == 150


def test_200_000_points_can_be_hovered_searched_and_lassoed(tsne, visit):
    x, y = np.divmod(np.arange(200_000), 400)
    table = {
        "id": [f"row{row}" for row in range(200_000)],
        "label": x // 50,
        "tsne_1": x,
        "tsne_2": y,
    }
    pd.DataFrame(table).to_csv("map.csv", index=False)
    tsne("plot", "map.csv", "-o", "map.html")
    page = visit("map.html")
    assert drawn_points(page) == 200_000
    page.mouse.move(*on_screen(page, 275, 200))
    expect(page.locator("#tip")).to_contain_text("label5", timeout=30_000)
    page.fill("#search", "row1234")
    expect(page.locator("#download")).to_have_text("Download 1 row", timeout=30_000)
    page.click("#lasso")
    drag(page, (100, 100), (200, 100), (200, 200), (100, 200))
    expect(page.locator("#download")).to_contain_text(",", timeout=30_000)
    assert len(downloaded(page)) == pytest.approx(10_000, rel=0.05)


def test_new_rows_show_over_the_old_map_with_the_novel_ones_marked(tsne, visit):
    tsne(
        "embed",
        "iris.csv",
        "--where",
        "species=setosa",
        "--dims",
        3,
        "--save-model",
        "m.npz",
        "--no-plot",
    )
    tsne("transform", "m.npz", "iris.csv", "--plot", "map.html")
    page = visit("map.html")
    expect(page.locator("#legend")).to_contain_text("novel (100)")
    assert drawn_points(page) == 50 + 150 + 100
