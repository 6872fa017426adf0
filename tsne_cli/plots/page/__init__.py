"""A map as one HTML page that needs no network: plotly.js, our script, and the rows as JSON."""

import base64
import html
import json
from collections.abc import Callable
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.plots.palette import GREY, Coloring, coloring_of, shades
from tsne_cli.plots.scene import Scene, View, views_of


def write_page(
    scene: Scene, cells: dict[str, Array], as_csv: Callable[[list[str]], list[str]]
) -> bytes:
    """`cells` holds each column's text for the scene's rows. `as_csv` makes text safe to save."""
    from plotly.offline import get_plotlyjs

    rows, colorings = len(scene.points), scene.colorings()
    if scene.groups is not None:
        colorings.append(coloring_of("panel", scene.groups))
    backdrops = [] if scene.backdrop is None else views_of(scene.backdrop)
    views = [_view(view) for view in views_of(scene.points, scene.axes) + scene.comparisons]
    for view, backdrop in zip(views, backdrops, strict=False):
        view["backdrop"] = list(map(_floats, backdrop.points.T))
    if scene.points.shape[1] == 3:
        solid = {"title": "3-D", "axes": scene.axes, "points": list(map(_floats, scene.points.T))}
        behind = scene.backdrop is not None and list(map(_floats, scene.backdrop.T))
        views.insert(0, solid | {"backdrop": behind or None})
    content = {
        "rows": rows,
        "grey": GREY,
        "novel": [] if scene.novel is None else np.flatnonzero(scene.novel).tolist(),
        "views": views,
        "colorings": [_coloring(coloring, rows) for coloring in colorings],
        "columns": [_column(name, column, as_csv) for name, column in cells.items()],
    }
    files = resources.files(__package__)
    return (
        Template(files.joinpath("page.html").read_text("utf-8"))
        .substitute(
            title=html.escape(scene.title),
            # No cell can end the script element, or start a comment in it.
            content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
            plotly=get_plotlyjs(),
            script=files.joinpath("page.js").read_text("utf-8"),
        )
        .encode(errors="replace")
    )


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _floats(values: Array) -> str:
    return _packed(values, "<f4")


def _view(view: View) -> dict[str, Any]:
    return {
        "title": view.title or " × ".join(filter(None, view.axes)),
        "axes": view.axes,
        "points": list(map(_floats, view.points.T)),
        "toScale": view.to_scale,
    }


def _coloring(coloring: Coloring, rows: int) -> dict[str, Any]:
    return {
        "title": coloring.title or "plain",
        "groups": [{"name": group.name, "color": group.color} for group in coloring.groups],
        "codes": _packed(coloring.codes(rows), "u1"),
        "scale": coloring.scale and {"ends": coloring.scale, "shades": shades()},
    }


def _column(name: str, cells: Array, as_csv: Callable[[list[str]], list[str]]) -> dict[str, Any]:
    """Each distinct cell once, unless they nearly all differ."""
    distinct, places = factorize(cells)
    is_coded = 2 * len(distinct) < len(cells)
    values, codes = (distinct, _packed(places, "<u4")) if is_coded else (cells.tolist(), None)
    saved = as_csv(values)
    return {
        "name": name,
        "heading": as_csv([name])[0],
        "values": values,
        "saved": None if saved == values else saved,
        "codes": codes,
    }
