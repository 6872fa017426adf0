"""One row: on hover, when it is opened, and among its nearest."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.neighbors import NearestNeighbors


def test_hover_keeps_the_id_and_label_marks_cuts_and_fits_the_window(draw, grid):
    notes = {
        f"note{column}": [f"{row} {'some long words ' * 40}end" for row in range(30)]
        for column in range(40)
    }
    columns = notes | {"id": grid["name"], "label": grid["label"], "side": grid["side"]}
    page = draw(columns, "--color", "side", width=700, height=400)
    for row in (0, 29):
        page.mouse.move(*page.place_of(row))
        expect(page.locator("#tip")).to_contain_text(f"idcell{row + 1}")
        assert {"id", "label"} <= set(page.texts("#tip dt"))
        assert page.texts("#tip dd")[-1].endswith("…")
        box = page.locator("#tip").bounding_box()
        assert 0 <= box["x"] <= 700 - box["width"] and 0 <= box["y"] <= 400 - box["height"]
        expect(page.locator("#tip p")).to_be_in_viewport(ratio=1)
    page.mouse.click(*page.place_of(29))
    page.click("#row [name=whole]")
    assert sum(cell.endswith("words end") for cell in page.texts("#row dd")) == 40


def test_a_point_shows_its_nearest_rows_and_where_the_map_misleads(tsne, visit, blobs):
    data, labels = blobs(300, classes=3)
    np.save("data.npy", data)
    points = np.random.default_rng(0).normal(size=(300, 2)) + 20 * labels[:, None]
    points[0] = (50, 40)  # Its class is at the other end.
    np.save("map.npy", points)
    tsne("explain", "data.npy", "--map", "map.npy", "--normalize", "none", "--plot", "map.html")
    page = visit()
    page.mouse.click(*page.place_of(0))
    nearest = NearestNeighbors(n_neighbors=10).fit(data).kneighbors(return_distance=False)[0]
    assert page.texts("#row tbody button") == [str(row + 1) for row in nearest]
    ranks = np.argsort(np.argsort(np.hypot(*(points - points[0]).T)))
    assert page.texts("#row td:nth-child(2)") == [str(rank) for rank in ranks[nearest]]
    expect(page.locator("#row")).to_contain_text("The map puts 10 of them far away")
    ends = page.locator("#marks line").evaluate_all(
        "all => all.map((line) => line.y2.baseVal.value)"
    )
    assert ends == pytest.approx([page.place_of(row)[1] for row in nearest], abs=0.1)


@pytest.mark.parametrize("shape", [(5, 7), (3, 5, 7)])
def test_an_image_stack_shows_the_image(tsne, visit, shape):
    stack = np.random.default_rng(0).integers(256, size=(30, *shape), dtype=np.uint8)
    np.save("stack.npy", stack)
    pd.DataFrame({"tsne_1": np.arange(30) % 10, "tsne_2": np.arange(30) // 10}).to_csv(
        "map.csv", index=False
    )
    tsne("plot", "map.csv", "--data", "stack.npy", "-o", "map.html")
    page = visit()
    page.mouse.click(*page.place_of(12))
    shown = page.locator("#row canvas").evaluate(
        "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
    )
    assert (np.moveaxis(np.reshape(shown, (5, 7, 4)), 2, 0)[:3] == stack[12]).all()
