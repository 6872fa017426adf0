"""All that a picture of one map shows, and the flat views of it that can be drawn."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.plots.palette import Coloring, coloring_of, plain

MAP_AXES = ("t-SNE 1", "t-SNE 2", "t-SNE 3")
MOST_ANIMATED = 100_000


class View(NamedTuple):
    """Two coordinates for each row."""

    title: str
    points: Array
    axes: tuple[str, str]
    to_scale: bool = True
    """Whether both axes have one unit."""


@dataclass(frozen=True)
class Scene:
    points: Array
    title: str
    colors: dict[str, Array] = field(default_factory=dict)
    """What to colour by. The first is the main one, and an empty name leaves the points plain."""
    names: Array | None = None
    """To write beside the points. An empty one leaves its point unnamed."""
    comparisons: list[View] = field(default_factory=list)
    groups: Array | None = None
    """Each row's file or condition, for a panel of each."""
    backdrop: Array | None = None
    """An older map, under these points."""
    novel: Array | None = None
    axes: tuple[str, ...] = MAP_AXES
    class_colors: Mapping[str, str] | None = None
    names_classes: bool = False
    """Whether even a few classes have their names on the map."""
    markers: Collection[str] = ()
    """The colours whose few highest values are what matters, as a rare cell type's gene's are."""
    earlier: Array | None = None
    """Where the rows were on the map that this one follows."""

    def alone(self) -> Scene:
        """Only the map, in its main colours."""
        colors = dict(list(self.colors.items())[:1])
        return replace(self, colors=colors, names=None, comparisons=[], groups=None)

    def colorings(self) -> list[Coloring]:
        colorings = [
            coloring_of(name, values, None if place else self.class_colors, name in self.markers)
            if name
            else plain(len(self.points))
            for place, (name, values) in enumerate(self.colors.items())
        ]
        return colorings or [plain(len(self.points))]


def views_of(points: Array, axes: tuple[str, ...] = MAP_AXES) -> list[View]:
    """A plane as it is, space from three sides, and a line as a band, so that crowding shows."""
    if points.shape[1] == 1:
        return [View("", np.column_stack([points, jitter(len(points))]), (axes[0], ""), False)]
    sides = [(0, 1), (0, 2), (1, 2)] if points.shape[1] > 2 else [(0, 1)]
    return [View("", points[:, [a, b]], (axes[a], axes[b])) for a, b in sides]


def jitter(rows: int) -> Array:
    return np.random.default_rng(0).uniform(-0.36, 0.36, rows)


def bounds_of(points: Array) -> Array:
    """The lowest x and y, then the highest."""
    return np.array([[end(axis) for axis in points.T] for end in (np.min, np.max)], float)


def limits_of(points: Array, to_scale: bool = True, aspect: float = 1) -> Array:
    """Bounds with a margin, for a panel whose height is `aspect` times its width."""
    low, high = bounds_of(points)
    centre, shape = (low + high) / 2, np.array([1, aspect])
    extent = shape * ((high - low) / shape).max() if to_scale else high - low
    reach = 0.53 * np.where(extent > 1e-12 * abs(centre), extent, np.maximum(abs(centre), 1))
    return np.array([centre - reach, centre + reach])
