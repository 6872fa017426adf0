"""What a page holds, and that it comes out as it went in."""

import base64
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tsne_cli.api import pages
from tsne_cli.api.scenes import PageSource
from tsne_cli.data.dataset import Features
from tsne_cli.data.table import Column, text_array
from tsne_cli.plots.scene import Scene

HOSTILE = ["<img src=x onerror=alert(1)>", "</script><b>bold</b><!--", "=HYPERLINK(1)"]


def inflated(name):
    """All that a reader of the file can find in it."""
    page = Path(name).read_text("utf-8")
    blobs = re.search(r'id="blobs".*?>(.*?)<', page, re.DOTALL)[1].split()
    return page.encode() + b"".join(zlib.decompress(base64.b64decode(blob)) for blob in blobs)


def test_users_text_stays_text(draw):
    names = [f'cell "{row}", <i>' for row in range(30)]
    columns = {"name": names, "<u>label</u>": np.repeat(HOSTILE, 10), "$json": "</script>"}
    page = draw(columns, "--title", "<script>alert(2)</script>", "--color", "<u>label</u>")
    assert page.title() == "<script>alert(2)</script>"
    assert sorted(page.texts("#legend .class bdi")) == sorted(HOSTILE)
    page.search('CELL "2')
    page.mouse.click(*page.place_of(4))
    expect(page.locator("#tip")).to_contain_text(f'namecell "4", <i><u>label</u>{HOSTILE[0]}')
    assert page.locator("img, u, #tip i, #names b, #legend b, #row b").count() == 0
    chosen = page.downloaded()
    assert chosen.name.tolist() == [names[2], *names[20:]]
    assert chosen["<u>label</u>"][1] == "'=HYPERLINK(1)"


def test_a_download_has_the_cells_as_typed(draw):
    odd = ["007", "1.50", "1e3", "", "12345678901234567890", "-0"]
    columns = {
        "code": odd,
        "note": ['a "b"', "c,d", "two\nlines", "日本語 🙂", "e f ", "NA"],
        "tsne_1": ["0", "-0", "12.345678", "-1.2345678e-05", "100000", "0.1"],
        "tsne_2": ["0.30000000000000004", "1e-30", "-5", "2.5", "1e+20", "7"],
    }
    page = draw(columns)
    page.lasso(2, 4, margin=20)
    typed = pd.DataFrame({"row": range(1, 7)} | columns).to_csv(index=False, lineterminator="\n")
    assert page.downloaded_bytes().decode() == typed


def test_a_download_agrees_with_the_embeddings_file_to_the_byte(tsne, visit):
    tsne("embed", "digits.npy", "--labels", "digits_labels.npy", "--fidelity", "--plot", "map.html")
    page = visit()
    page.click("#add")
    for digit in range(10):
        page.entry(str(digit)).locator(".class").dispatch_event("click")
    lines = [line.partition(b",")[2] for line in page.downloaded_bytes().splitlines()]
    assert lines == Path("digits.tsne.csv").read_bytes().splitlines()


def test_features_enter_only_when_asked_for(tsne):
    def features_in(*arguments):
        summary = " ".join(tsne(*arguments).stderr.split()).partition("the page holds")[2]
        found = {
            name for name in ("sepal_width", "petal_width") if name.encode() in inflated("p.html")
        }
        assert all(name in summary for name in found)
        assert Path("p.html").stat().st_size < 500_000
        return found

    assert not features_in(
        "embed", "iris.csv", "--clusters", "--report", "r.json", "--plot", "p.html"
    )
    plot = "plot", "iris.tsne.csv", "-o", "p.html"
    assert not features_in(*plot)
    assert features_in(*plot, "--data", "iris.csv", "--exclude", "petal_width") == {"sepal_width"}
    assert len(features_in("explain", "iris.csv", "--plot", "p.html")) == 2


def test_an_excluded_column_is_held_only_when_it_gives_the_colours(tsne):
    table = pd.read_csv("iris.csv")
    table.assign(ssn=[f"SECRET{row % 3}" for row in table.index]).to_csv("x.csv", index=False)

    def holds_it(*arguments):
        summary = tsne(*arguments).stderr
        is_listed = "ssn" in summary.partition("the page holds these columns:")[2]
        assert is_listed == (b"SECRET" in inflated("p.html"))
        return is_listed

    assert not holds_it("embed", "x.csv", "--exclude", "ssn", "--plot", "p.html")
    assert holds_it("plot", "x.tsne.csv", "-o", "p.html")
    plot = "plot", "x.tsne.csv", "-o", "p.html", "--exclude", "ssn"
    assert not holds_it(*plot, "--data", "x.csv")
    assert holds_it(*plot, "--color", "ssn")


def test_the_datas_values_reach_their_rows_and_a_row_it_lacks_has_none(draw, grid):
    data = pd.DataFrame(
        {"name": grid["name"], "gene": np.arange(30) % 3 * 1.25, "other": np.arange(30) / 8}
    )
    data[:0:-1].to_csv("data.csv", index=False)
    page = draw(grid, "--data", "data.csv")
    for row, cells in ((0, ["", ""]), (3, ["0", "0.375"]), (29, ["2.5", "3.625"])):
        page.mouse.click(*page.place_of(row))
        shown = dict(zip(page.texts("#row dt"), page.texts("#row dd"), strict=True))
        assert [shown["gene"], shown["other"]] == cells


def test_a_million_labelled_rows_take_under_15_mb_and_say_what_is_left_out():
    rng, rows = np.random.default_rng(0), 1_000_000
    points = rng.normal(0, 40, (rows, 2)).astype(np.float32)
    labels = text_array(list("abcdefghij"))[rng.integers(10, size=rows)]
    table = [
        Column("label", text=labels),
        *(Column(f"tsne_{n + 1}", numbers=points[:, n]) for n in (0, 1)),
    ]
    features = Features(np.full((rows, 6), 0.5, np.float32), list("uvwxyz"), "euclidean")
    source = PageSource(
        table, np.ones(rows, bool), neighbors=pytest.fail, features=features, markers=list("zxvuw")
    )
    page, notes = pages.page_of(Scene(points, "", {"label": labels}), source)
    assert len(page) < 15e6
    assert notes[1:] == [
        "the page holds 4 features: u, v, x, z",
        "the page leaves out nearest rows, as it has over 200,000 rows",
        "the page leaves out 2 of 6 features, as they have over 4,000,000 values that are not 0",
    ]
