"""A map as one HTML page that needs no network: our script, and the rows in packed columns."""

import base64
import html
import json
from collections import Counter
from collections.abc import Mapping
from importlib import resources
from string import Template

import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.plots.page.contents import Contents, PageColumn, PageFeatures
from tsne_cli.plots.page.packing import Packed, Packer
from tsne_cli.plots.palette import COLORS, class_colors, shades
from tsne_cli.plots.scene import Scene, View, views_of


def write_page(scene: Scene, contents: Contents) -> bytes:
    pack = Packer()
    colorings = [
        _coloring(pack, name, values, None if place else scene.class_colors)
        for place, (name, values) in enumerate(scene.colors.items())
        if name
    ]
    content = {
        "rows": len(scene.points),
        "views": _views(pack, scene),
        "palette": COLORS,
        "shades": shades(),
        "colorings": colorings,
        "startsPlain": not next(iter(scene.colors), ""),
        "columns": [_column(pack, column, contents) for column in contents.columns],
        "ids": list(contents.ids),
        "label": contents.label,
        "texts": list(contents.texts),
        "predicted": list(contents.predicted),
        "leftOut": contents.left_out,
        "features": contents.features and _features(pack, contents.features),
        "neighbors": None
        if contents.neighbors is None
        else pack.naturals(contents.neighbors.ravel()),
        "novel": None if scene.novel is None else pack.naturals(scene.novel.astype(np.uint8)),
        "names": None if scene.names is None else pack.json(scene.names.tolist()),
    }
    files = resources.files(__package__)
    # Modules that import each other by name, with no file to fetch and no bundler to join them.
    modules = {
        file.name.removesuffix(".js"): "data:text/javascript;base64,"
        + base64.b64encode(file.read_bytes() + f"//# sourceURL={file.name}".encode()).decode()
        for file in sorted(files.joinpath("script").iterdir(), key=lambda file: file.name)
    }
    return (
        Template(files.joinpath("page.html").read_text("utf-8"))
        .substitute(
            title=html.escape(scene.title),
            style=files.joinpath("page.css").read_text("utf-8"),
            modules=json.dumps({"imports": modules}),
            # No name can end the script element, or start a comment in it.
            content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
            blobs="\n".join(pack.deflated()),
        )
        .encode(errors="replace")
    )


def _views(pack: Packer, scene: Scene) -> list[Packed]:
    def axes_of(points: Array) -> list[Packed]:
        return list(map(pack.numbers, points.T))

    def with_sides(points: Array) -> list[View]:
        whole = [View("3-D", points, ("", ""))] * (points.shape[1] == 3)
        return whole + views_of(points, scene.axes)

    views = [
        {
            "title": view.title or " × ".join(filter(None, view.axes)),
            "axes": view.axes,
            "points": axes_of(view.points),
            "toScale": view.to_scale,
        }
        for view in with_sides(scene.points) + scene.comparisons
    ]
    if scene.backdrop is not None:
        for view, backdrop in zip(views, with_sides(scene.backdrop), strict=False):
            view["backdrop"] = axes_of(backdrop.points)
    return views


def _coloring(pack: Packer, name: str, values: Array, colors: Mapping[str, str] | None) -> Packed:
    """In the colours that a picture has."""
    if values.dtype == object and colors is None:
        colors = class_colors(name, Counter(filter(None, values.tolist())))
    return {
        "name": name,
        "values": pack.cells(values),
        "colors": pack.json([*(colors or {}).items()]),
    }


def _column(pack: Packer, column: PageColumn, contents: Contents) -> Packed:
    packed = {
        "name": column.name,
        "heading": contents.inert(column.name) if column.is_saved else None,
        "values": None if column.values is None else pack.cells(column.values),
    }
    if column.cells.dtype != object:
        return packed | {"cells": pack.cells(column.cells)}
    texts, codes = factorize(column.cells)
    saved = list(map(contents.inert, texts))
    return packed | {
        "cells": pack.coded(texts, codes),
        "saved": None if saved == texts else pack.json(saved),
    }


def _features(pack: Packer, features: PageFeatures) -> Packed:
    """Column by column, without the zeros."""
    from scipy.sparse import csc_array

    matrix, images = csc_array(features.matrix), features.images
    matrix.sum_duplicates()
    # Steps from one row to the next are small, and mostly the same.
    steps = np.diff(matrix.indices, prepend=0) % matrix.shape[0]
    packed = {
        "names": pack.json(list(features.names)),
        "starts": pack.naturals(matrix.indptr),
        "steps": pack.naturals(steps),
        "values": pack.numbers(matrix.data),
        "absent": pack.naturals(features.absent),
        "filled": list(features.filled),
        "areGenes": features.are_genes,
        "factors": None if features.factors is None else pack.numbers(features.factors),
    }
    if images is None:
        return packed
    assert isinstance(features.matrix, np.ndarray)
    strides = [stride // features.matrix.strides[1] for stride in images.strides[1:]]
    return packed | {"image": {"shape": images.shape[1:], "strides": strides}}
