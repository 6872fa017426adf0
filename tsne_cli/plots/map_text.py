"""Writing names on a map, none over another: classes on their clusters, and ids by their points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.plots.dots import dot_style
from tsne_cli.plots.palette import CHOSEN_COLORS, GREY, Group
from tsne_cli.plots.raster import pixels_of

MOST_NAMED_CLASSES = 80
CELLS = 24
# A class is named only where this share of it lies together, or where it leads this clearly.
LEAST_GATHERED, LEAST_LEAD = 0.25, 0.5
# A name stands beside its cluster if it would hide more than this share of it.
MOST_HIDDEN = 0.4
# Smaller classes go unnamed once the names cover this share of the map.
MOST_COVERED, LONGEST_LINE = 0.2, 22
AROUND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
PLATE = {"boxstyle": "round,pad=0.15", "facecolor": (1, 1, 1, 0.88), "linewidth": 0.9}


class TextPlacer:
    """A panel in pixels, with the boxes that are taken."""

    def __init__(self, axes: Axes, taken: Array | None = None) -> None:
        self.axes, self.pixels_per_point = axes, axes.figure.dpi / 72
        self._taken = np.empty((0, 4)) if taken is None else taken

    @property
    def covered(self) -> float:
        """The share of the panel that is taken."""
        return float(
            (self._taken[:, 2:] - self._taken[:, :2]).prod(axis=1).sum()
            / np.prod(self.axes.bbox.size)
        )

    def half_size(self, text: Text, padding: float) -> Array:
        text.set(ha="center", va="center", zorder=5, figure=self.axes.figure)
        size: Array = np.asarray(text.get_window_extent().size)
        return size / 2 + float(padding * self.pixels_per_point)

    def write(self, text: Text, half: Array, centres: Array) -> Array | None:
        """At the first of the centres where it is free and within the panel, or nowhere."""
        for centre in centres:
            low, high = centre - half, centre + half
            is_inside = (low >= self.axes.bbox.min).all() and (high <= self.axes.bbox.max).all()
            clashes = ((low < self._taken[:, 2:]) & (high > self._taken[:, :2])).all(axis=1)
            if is_inside and not clashes.any():
                self._taken = np.vstack([self._taken, np.hstack([low, high])])
                place: Array = self.axes.transData.inverted().transform(centre)
                text.set_position(tuple(place))
                self.axes.add_artist(text)
                return place
        return None


def name_classes(axes: Axes, points: Array, groups: Sequence[Group], limits: Array) -> None:
    cells = pixels_of(points, limits, (CELLS, CELLS))
    crowding, placer = _nearby(cells), TextPlacer(axes)
    everyone = axes.transData.transform(points[sample_rows(len(points), 3000)])
    is_crowded = len(groups) > len(CHOSEN_COLORS)
    size = (11 if all(len(group.name) <= 3 for group in groups) else 8.5) * (
        0.8 if is_crowded else 1
    )
    for group in sorted(groups, key=lambda g: -len(g.rows))[:MOST_NAMED_CLASSES]:
        members = points[group.rows[_densest(cells[group.rows], crowding)]]
        if len(members) and placer.covered < MOST_COVERED * (0.55 if is_crowded else 1):
            color = "#555555" if group.color == GREY else "black"
            plate = PLATE | {"edgecolor": group.color}
            text = Text(text=_on_two_lines(group.name), size=size, color=color, bbox=plate)
            _name_cluster(
                placer, text, members[sample_rows(len(members), 500)], everyone, group.color
            )


def _on_two_lines(name: str) -> str:
    return name.replace(", ", ",\n", 1) if len(name) > LONGEST_LINE else name


def _densest(own: Array, crowding: Array) -> Array:
    """Which of a class's points lie in its main cluster. None do if it is scattered."""
    counts = _nearby(own)
    home = int(np.argmax(counts**2 / np.maximum(crowding, 1)))
    is_gathered = counts[home] >= min(LEAST_GATHERED * len(own), LEAST_LEAD * crowding[home])
    is_near = (abs(own // CELLS - home // CELLS) <= 1) & (abs(own % CELLS - home % CELLS) <= 1)
    return np.asarray(is_near & is_gathered)


def _nearby(cells: Array) -> Array:
    """How many points lie in each cell and the eight around it."""
    counts = np.pad(np.bincount(cells, minlength=CELLS**2).reshape(CELLS, CELLS), 1)
    windows = np.lib.stride_tricks.sliding_window_view(counts, (3, 3))
    return np.asarray(windows.sum(axis=(2, 3)).ravel())


def _name_cluster(
    placer: TextPlacer, text: Text, members: Array, everyone: Array, color: str
) -> None:
    anchor = members[np.argmin(abs(members - np.median(members, axis=0)).sum(axis=1))]
    middle, own = placer.axes.transData.transform(anchor), placer.axes.transData.transform(members)
    half = placer.half_size(text, padding=2.5)

    def hidden(points: Array, centre: Array) -> int:
        return int((abs(points - centre) < half).all(axis=1).sum())

    is_roomy = len(own) >= 30 and hidden(own, middle) <= MOST_HIDDEN * len(own)
    if is_roomy and placer.write(text, half, middle[None]) is not None:
        return
    # Beside it, where the fewest points are hidden, on a line that says which cluster it names.
    radius = np.quantile(np.hypot(*(own - middle).T), 0.8)
    gaps = radius + placer.pixels_per_point * np.array([4, 14, 28])
    centres = np.vstack(
        [middle + AROUND * (half + gap / np.hypot(*AROUND.T)[:, None]) for gap in gaps]
    )
    costs = [
        hidden(everyone, centre) + 3 * (rank // len(AROUND)) for rank, centre in enumerate(centres)
    ]
    if (place := placer.write(text, half, centres[np.argsort(costs, kind="stable")])) is not None:
        placer.axes.add_artist(
            Line2D(*np.transpose([anchor, place]), color=color, lw=0.7, zorder=4)
        )
        text.set_bbox(PLATE | {"edgecolor": color, "facecolor": "white"})


def name_points(axes: Axes, points: Array, names: Sequence[str], size: float) -> None:
    named = np.flatnonzero(names)
    if is_among_others := len(named) < len(points):
        axes.add_artist(Line2D(*points[named].T, **dot_style("black", size), zorder=4))
    radius = size / 2 * axes.figure.dpi / 72
    centres = axes.transData.transform(points[named])
    placer = TextPlacer(axes, np.hstack([centres - 0.7 * radius, centres + 0.7 * radius]))
    for centre, row in zip(centres, named.tolist(), strict=True):
        text = Text(text=names[row], size=7.5 if len(named) <= 60 else 6.5, color="#222222")
        if is_among_others:
            text.set_bbox(PLATE | {"linewidth": 0, "boxstyle": "round,pad=0.05"})
        half = placer.half_size(text, padding=0.7)
        placer.write(text, half, centre + AROUND * (half + radius))
