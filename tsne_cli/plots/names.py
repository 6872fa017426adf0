"""Writing names on a map, none over another: classes on their clusters, and ids by their points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from tsne_cli.matrices import Array
from tsne_cli.plots.dots import dot_style
from tsne_cli.plots.palette import GREY, Group
from tsne_cli.plots.raster import pixels_of
from tsne_cli.sampling import sample_rows

MOST_NAMED_CLASSES = 80
CELLS = 24
# A class is named only where this share of it lies together, or where it leads this clearly.
LEAST_GATHERED, LEAST_LEAD = 0.25, 0.5
# Where a name may go, in halves of its own width and height from its point, best first.
ON_CLUSTER = [(0, 0), (0, 2), (0, -2), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 4), (0, -4)]
BESIDE_POINT = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)]
ABOVE_POINT = [(0, 1), (0, -1), *BESIDE_POINT]
# A name would hide a cluster of a smaller radius in inches, or of fewer rows, so it stands by it.
WIDEST_COVERED, FEWEST_COVERED = 0.14, 30
PLATE = {"boxstyle": "round,pad=0.15", "facecolor": (1, 1, 1, 0.88), "linewidth": 0.9}


def name_classes(axes: Axes, points: Array, groups: Sequence[Group], limits: Array) -> None:
    shape = CELLS, CELLS
    cells = pixels_of(points, limits, shape)
    crowding = _nearby(cells)
    taken: list[Array] = []
    size = 11 if all(len(group.name) <= 3 for group in groups) else 8.5
    for group in sorted(groups, key=lambda g: -len(g.rows))[:MOST_NAMED_CLASSES]:
        own = cells[group.rows]
        counts = _nearby(own)
        home = int(np.argmax(counts**2 / np.maximum(crowding, 1)))
        if counts[home] < min(LEAST_GATHERED * len(own), LEAST_LEAD * crowding[home]):
            continue
        is_home = (abs(own // CELLS - home // CELLS) <= 1) & (abs(own % CELLS - home % CELLS) <= 1)
        members = points[group.rows[is_home]]
        members = members[sample_rows(len(members), 500)]
        anchor = members[np.argmin(abs(members - np.median(members, axis=0)).sum(axis=1))]
        plate = PLATE | {"edgecolor": group.color}
        color = "#555555" if group.color == GREY else "black"
        text = Text(text=group.name, size=size, color=color, bbox=plate, zorder=5)
        offsets = axes.transData.transform(members) - axes.transData.transform(anchor)
        radius = float(np.quantile(np.hypot(*offsets.T), 0.8))
        if radius > WIDEST_COVERED * axes.figure.dpi and len(group.rows) >= FEWEST_COVERED:
            _place(axes, text, anchor, ON_CLUSTER, taken, gap=0, padding=2.5)
        else:
            _place(axes, text, anchor, ABOVE_POINT, taken, gap=radius, padding=4)


def name_points(axes: Axes, points: Array, names: Sequence[str], size: float) -> None:
    named = np.flatnonzero(names)
    if is_among_others := len(named) < len(points):
        points, names = points[named], [names[row] for row in named.tolist()]
        axes.add_artist(Line2D(*points.T, **dot_style("black", size), zorder=4))
    radius = size / 2 * axes.figure.dpi / 72
    centres = axes.transData.transform(points)
    taken = list(np.hstack([centres - 0.7 * radius, centres + 0.7 * radius]))
    for point, name in zip(points, names, strict=True):
        text = Text(text=name, size=7.5 if len(points) <= 60 else 6.5, color="#222222", zorder=5)
        if is_among_others:
            text.set_bbox(PLATE | {"linewidth": 0, "boxstyle": "round,pad=0.05"})
        _place(axes, text, point, BESIDE_POINT, taken, gap=radius, padding=0.7)


def _nearby(cells: Array) -> Array:
    """How many points lie in each cell and the eight around it."""
    counts = np.pad(np.bincount(cells, minlength=CELLS**2).reshape(CELLS, CELLS), 1)
    windows = np.lib.stride_tricks.sliding_window_view(counts, (3, 3))
    return np.asarray(windows.sum(axis=(2, 3)).ravel())


def _place(
    axes: Axes,
    text: Text,
    anchor: Array,
    spots: list[tuple[int, int]],
    taken: list[Array],
    gap: float,
    padding: float,
) -> None:
    """At the first spot that is free and within the panel, or nowhere."""
    text.set(ha="center", va="center")
    axes.add_artist(text)
    half = np.asarray(text.get_window_extent().size) / 2 + padding * axes.figure.dpi / 72
    others = np.reshape(taken, (-1, 4))
    for spot in spots:
        centre = axes.transData.transform(anchor) + spot * (half + gap)
        low, high = centre - half, centre + half
        is_inside = (low >= axes.bbox.min).all() and (high <= axes.bbox.max).all()
        if is_inside and not ((low < others[:, 2:]) & (high > others[:, :2])).all(axis=1).any():
            text.set_position(tuple(axes.transData.inverted().transform(centre)))
            taken.append(np.hstack([low, high]))
            return
    text.remove()
