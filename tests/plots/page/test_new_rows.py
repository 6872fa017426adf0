"""The page of `tsne transform`."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tsne_cli.plots.palette import COLORS


def place(tsne, labels, *options):
    """Sixty old rows of two species, and all 150 as new ones."""
    iris = pd.read_csv("iris.csv")
    iris[20:80].to_csv("old.csv", index=False)
    iris.assign(species=labels).to_csv("new.csv", index=False)
    tsne("embed", "old.csv", "--save-model", "m.npz", "--no-plot", *options)
    tsne("transform", "m.npz", "new.csv", "--plot", "map.html")
    return pd.read_csv("new.tsne.csv")


def test_blank_labels_give_way_to_predictions_that_look_like_none_that_are_true(tsne, visit):
    table = place(tsne, "", "--dims", 3)
    page = visit()
    expect(page.locator("#key-title")).to_have_text("nearest_labelpredicted")
    assert sorted(page.texts("#names .predicted")) == ["setosa?", "versicolor?"]
    page.search("25")
    # A ring, over the old row that it equals.
    assert page.shows(24, COLORS[0], reach=4) and not page.shows(24, COLORS[0])
    page.mouse.click(*page.place_of(24))
    assert [name for name in page.texts("#row dt") if "predicted" in name] == [
        "nearest_labelpredicted"
    ]
    expect(page.locator("#marks line")).to_have_count(10)

    novel = np.flatnonzero(table.novelty > 1)
    page.entry("novel").locator(".only").click()
    expect(page.locator("#count")).to_have_text("0 chosen")
    page.entry("novel").locator(".class").click()
    assert len(novel) > 20
    assert page.downloaded().row.tolist() == (novel + 1).tolist()


def test_new_rows_without_a_label_show_over_an_old_map_in_space(tsne, visit):
    table = place(tsne, [""] * 50 + ["versicolor"] * 100, "--dims", 3)
    page = visit()
    page.entry("no label").locator(".only").click()
    page.entry("novel").get_by_role("checkbox").uncheck()
    pixels = page.pixels()
    for row in np.flatnonzero(table.novelty[:50] <= 1):
        x, y = page.place_of(row).astype(int)
        assert pixels[y - 2 : y + 3, x - 2 : x + 3].max(axis=2).min() < 190  # The old map is 217.
