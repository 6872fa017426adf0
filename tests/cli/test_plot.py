import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tsne_cli.plots.palette import rgb, shades


def texts_in(svg):
    return re.findall(r"<!-- (.*?) -->", Path(svg).read_text())


def test_a_map_is_drawn_again_as_embed_drew_it(tsne):
    tsne("embed", "digits.npy", "--labels", "digits_labels.npy", "--plot", "first.png")
    tsne("plot", "digits.tsne.csv", "--title", "t-SNE of digits.npy")
    first, again = (np.asarray(Image.open(name), int) for name in ("first.png", "digits.tsne.png"))
    assert abs(first - again).mean() < 0.01


def test_size_and_dpi_give_the_pixels(tsne):
    embedding = tsne("embed", "iris.csv", "-o", "-").stdout
    picture = tsne("plot", "-", "--size", "8x5", "--dpi", 50, input=embedding).stdout
    assert Image.open(io.BytesIO(picture)).size == (400, 250)


def test_several_columns_of_the_data_give_panels(tsne):
    tsne("embed", "iris.csv", "--no-plot")
    tsne("plot", "iris.tsne.csv", "--data", "iris.csv", "--color", "species,petal_*", "-o", "a.svg")
    assert {"setosa (50)", "petal_length", "petal_width"} <= set(texts_in("a.svg"))


@pytest.mark.parametrize("link", ["id", "row", "position"])
def test_the_datas_values_reach_the_right_points(tsne, link):
    order = (
        np.arange(300) if link == "position" else np.random.default_rng(0).permutation(300)[:250]
    )
    data = pd.DataFrame({"cell": [f"c{row}" for row in range(300)], "CD3": np.arange(300) / 7})
    data.iloc[:, int(link != "id") :].to_csv("data.csv", index=False)
    key = {"id": {"cell": data.cell.to_numpy()[order]}, "row": {"row": order + 1}}.get(link, {})
    pd.DataFrame(key | {"tsne_1": order, "tsne_2": order % 17}).to_csv("map.csv", index=False)
    tsne("plot", "map.csv", "--data", "data.csv", "--color", "cd3")
    image = np.asarray(Image.open("map.tsne.png"), int)[:, :1040]
    low, high = (np.nonzero(abs(image - rgb(shades()[end])).max(axis=2) < 45)[1] for end in (0, -1))
    assert np.median(low) < 200 < 850 < np.median(high)


def test_another_tools_array_is_drawn(tsne):
    np.save("umap.npy", np.random.default_rng(0).normal(size=(1797, 2)))
    tsne("plot", "umap.npy", "--data", "digits_labels.npy", "-o", "a.svg")
    assert "7 (179)" in texts_in("a.svg")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--color specis", "Did you mean species"),
        ("--size 800x600", "inches"),
        ("--size 2x2", "at least"),
        ("--size 100x100 --dpi 1000", "million pixels"),
        ("-o a.bmp", ".html"),
        ("--data a.svg -o a.svg", "input"),
    ],
)
def test_bad_usage(tsne, options, named):
    Path("map.csv").write_text("species,tsne_1,tsne_2\n" + "a,1,2\nb,3,5\n" * 3)
    Path("a.svg").write_text("x\n1\n")
    assert named in tsne.error("map.csv", *options.split(), command="plot", status=2)


def test_data_is_no_map(tsne):
    assert "tsne embed" in tsne.error("iris.csv", command="plot")


def test_a_word_among_number_codes_stays_a_class(tsne):
    cluster = ["doublet" if row < 3 else row % 3 for row in range(90)]
    pd.DataFrame({"cluster": cluster, "tsne_1": range(90), "tsne_2": 0.5}).to_csv(
        "m.csv", index=False
    )
    tsne("plot", "m.csv", "-o", "a.svg")
    assert "doublet (3)" in texts_in("a.svg")


def test_where_leaves_rows_out_of_the_picture(tsne):
    tsne("embed", "iris.csv", "--no-plot")
    tsne(
        "plot", "iris.tsne.csv", "--data", "iris.csv", "--where", "petal_length>2.5", "-o", "p.svg"
    )
    legend = Path("p.svg").read_text()
    assert "virginica" in legend and "setosa" not in legend
