"""The HTML page in headless Chromium, from a file and with every request watched."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tsne_cli.plots.palette import rgb

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]


class Visitor:
    """A Playwright page, and what a person does with ours. Rows count from 0."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def wait_until_ready(self):
        self.wait_for_selector("body[data-ready]", timeout=60_000)

    def place_of(self, row):
        return np.array(
            self.evaluate(
                """async (row) => {
                    const [xOf, yOf] = (await import("map")).camera.projectors();
                    const { left, top } = document.getElementById("map").getBoundingClientRect();
                    return [left + xOf(row), top + yOf(row)];
                }""",
                int(row),
            )
        )

    def is_in_view(self, row):
        box, (x, y) = self.locator("#map").bounding_box(), self.place_of(row)
        return 0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"]

    def drag(self, first, *rest):
        self.mouse.move(*map(float, first))
        self.mouse.down()
        for place in rest:
            self.mouse.move(*map(float, place), steps=2)
        self.mouse.up()

    def zoom_in(self, pixels):
        self.mouse.wheel(0, -pixels)
        self.evaluate(
            """async () => {
                const { camera } = await import("map");
                while (camera.zoom === 1) await new Promise(requestAnimationFrame);
            }"""
        )

    def lasso(self, one, other, margin=10):
        """The box with these two rows in its corners."""
        (left, top), (right, bottom) = np.sort(
            [self.place_of(one), self.place_of(other)], axis=0
        ) + np.array([[-margin], [margin]])
        self.click("#lasso")
        self.drag((left, top), (right, top), (right, bottom), (left, bottom))
        self.click("#lasso")

    def search(self, text):
        self.fill("#search", text)
        self.press("#search", "Enter")

    def entry(self, name):
        return self.locator("#legend .entry").filter(has=self.get_by_text(name, exact=True))

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.locator(selector).all_inner_texts()]

    def downloaded_bytes(self):
        with self.expect_download() as started:
            self.click("#download")
        return Path(started.value.path()).read_bytes()

    def downloaded(self):
        return pd.read_csv(io.BytesIO(self.downloaded_bytes()))

    def pixels(self):
        """The window as it is drawn, without the names over the map."""
        self.evaluate("new Promise(requestAnimationFrame)")
        picture = self.screenshot(style="#names, #tip, #marks { display: none }")
        return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int)

    def around(self, row, reach=0):
        """The colours at a row's place."""
        x, y = self.place_of(row).astype(int)
        return self.pixels()[y - reach : y + reach + 1, x - reach : x + reach + 1].reshape(-1, 3)

    def shows(self, row, color, reach=0):
        return abs(self.around(row, reach) - rgb(color)).max(axis=1).min() < 40


@pytest.fixture(scope="package")
def browser():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any request, dialog or error fails the test."""
    pages, trouble = [], []

    def open_page(name="map.html", width=1200, height=700, **device):
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": height}, **device)
        )
        page.set_default_timeout(20_000)
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "blob:", "data:")) or trouble.append(r.url),
        )
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.goto(Path(name).absolute().as_uri())
        (visitor := Visitor(page)).wait_until_ready()
        return visitor

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture
def draw(tsne, visit):
    """The page of a map with these columns. Without coordinates, its rows stand in lines of ten."""

    def page_of(columns, *options, **device):
        table = pd.DataFrame(columns)
        if "tsne_1" not in table:
            table["tsne_2"], table["tsne_1"] = np.divmod(table.index, 10)
        table.to_csv("map.csv", index=False)
        tsne("plot", "map.csv", "-o", "map.html", *options)
        return visit(**device)

    return page_of


@pytest.fixture
def grid():
    """Thirty rows, in three lines of one class each."""
    rows = np.arange(30)
    return {
        "name": [f"cell{row + 1}" for row in rows],
        "label": np.array(["ant", "bee", "cat"])[rows // 10],
        "side": np.where(rows % 10 < 5, "left", "right"),
    }
