"""Drawing the points of a panel: as shapes while they are few, and as an image when many."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tsne_cli.arrays import Array
from tsne_cli.plots.palette import GREY, RARE_SHARE, Group
from tsne_cli.plots.raster import pixels_of, rasterize

MOST_SHAPES = 20_000
POINTS_PER_LAYER, MOST_LAYERS, MOST_ARTISTS = 300, 12, 400
FULL_SIDE = 6.4
FINEST_DPI = 300
RARE_ROWS = 200


def dot_size(rows: int, side: float) -> float:
    """A diameter in points, for a panel of this many inches."""
    return float(np.clip(220 / max(rows, 1) ** 0.5, 0.7, 6) * min(side / FULL_SIDE, 1.5) ** 0.6)


def opacity_for(rows: int) -> float:
    return 0.85 if rows < 5_000 else 0.65 if rows < 200_000 else 0.4


def dot_style(color: str, size: float) -> dict[str, Any]:
    return {"color": color, "marker": "o", "markersize": size, "mew": 0, "linestyle": "none"}


def draw_dots(axes: Axes, points: Array, groups: list[Group], limits: Array, crowd: int) -> None:
    """`crowd` counts the points of the whole figure, all of which a viewer must draw."""
    width, height = np.asarray(axes.bbox.size) / axes.figure.dpi
    size, opacity = dot_size(len(points), width), opacity_for(len(points))
    few = min(RARE_SHARE * len(points), RARE_ROWS, len(points) / max(3 * len(groups), 1))
    rare = [g for g in groups if g.stands_out or (g.name and g.color != GREY and len(g.rows) < few)]
    common = [g for g in groups if len(g.rows) and not any(g is other for other in rare)]
    if crowd > MOST_SHAPES and len(points) > 10 * POINTS_PER_LAYER:
        dpi = min(axes.figure.dpi, FINEST_DPI)
        shape = round(height * dpi), round(width * dpi)
        image = rasterize(pixels_of(points, limits, shape), common, shape, size * dpi / 72, opacity)
        axes.imshow(image, extent=tuple(limits.T.ravel()), aspect="auto", interpolation="none")
    else:
        # In interleaved layers, so that no class covers another.
        layers = min(
            len(points) // POINTS_PER_LAYER + 1, MOST_LAYERS, MOST_ARTISTS // len(groups) + 1
        )
        for layer in range(layers):
            for group in common:
                style = dot_style(group.color, size)
                style["zorder"] = 1 if group.color == GREY else 2
                axes.add_artist(
                    Line2D(*points[group.rows[layer::layers]].T, **style, alpha=opacity)
                )
    for group in rare:
        larger = max(size, dot_size(2_000, width))
        style = dot_style(group.color, larger) | {"mec": "white", "mew": larger / 15}
        axes.add_artist(Line2D(*points[group.rows].T, **style, zorder=3))
