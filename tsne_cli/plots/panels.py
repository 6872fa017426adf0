"""Which panels a picture has: of one scene, or of many on a contact sheet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsne_cli.arrays import Array, classes_of, slices
from tsne_cli.plots.density import Density, densities_of
from tsne_cli.plots.palette import GREY, LONGEST_LABEL, Coloring, Group
from tsne_cli.plots.scene import Scene, View, views_of
from tsne_cli.text import counted, natural, printable

FEWEST_CLASSES_NAMED = 8
MOST_GROUP_PANELS, MOST_DENSITIES, DENSITY_COLUMNS = 63, 23, 6
DENSITY_KEY = Coloring("density, as a share of the highest", [], (0, 1))
LONGEST_TITLE = 90


@dataclass(frozen=True)
class Panel:
    view: View
    coloring: Coloring
    key: Coloring | None = None
    """The key to its right, which may serve the panels before it too."""
    backdrop: Array | None = None
    names: list[str] | None = None
    named_classes: bool = False
    crossed: Array | None = None
    lanes: list[str] | None = None
    density: Density | None = None
    """Drawn in place of the dots."""


@dataclass(frozen=True)
class Sheet:
    title: str
    panels: list[Panel]
    columns: int | None = None
    key: Coloring | None = None
    """One key for all panels."""
    cells: list[int] | None = None
    """Each panel's place in the grid, if some are left empty."""

    def texts(self) -> Iterator[str]:
        yield self.title
        for panel in self.panels:
            yield from (panel.view.title, *panel.view.axes, *(panel.names or ()))
        for coloring in filter(None, [self.key, *(p.key or p.coloring for p in self.panels)]):
            yield coloring.title
            yield from (group.name for group in (*coloring.groups, *coloring.rare[:100]))


def sheet_of(scene: Scene) -> Sheet:
    main, *others = scene.colorings()
    views = views_of(scene.points, scene.axes)
    backdrops = (
        [None] * 3 if scene.backdrop is None else [v.points for v in views_of(scene.backdrop)]
    )
    maps = [
        Panel(view, main, backdrop=backdrop, crossed=scene.novel)
        for view, backdrop in zip(views, backdrops, strict=False)
    ]
    title = printable(scene.title, LONGEST_TITLE)
    if scene.names is not None:
        names = [printable(name, LONGEST_LABEL) for name in scene.names.tolist()]
        maps = [replace(panel, names=names) for panel in maps]
    elif scene.names_classes or _has_many_classes(main):
        maps = [replace(panel, named_classes=True) for panel in maps]
    plain_map = replace(maps[0], crossed=None)
    more = [
        _titled(
            replace(
                plain_map,
                coloring=c,
                key=c,
                named_classes=scene.names is None and _has_many_classes(c),
            ),
            c.title,
        )
        for c in others
    ]
    facets = [] if scene.groups is None else _group_panels(maps[0], scene.groups)
    if scene.points.shape[1] == 1 and main.is_legend and scene.backdrop is None and not facets:
        maps = [_in_lanes(maps[0])]
    if scene.comparisons or facets or more:
        heading = "all together" if facets else "t-SNE" if scene.comparisons else main.title
        maps = [_titled(panel, heading) for panel in maps]
    compared = [
        Panel(view._replace(axes=_printable(view.axes)), main) for view in scene.comparisons
    ]
    panels = compared + maps + facets
    if scene.groups is not None and len(facets) <= MOST_DENSITIES and scene.points.shape[1] > 1:
        dots = [maps[0], *facets]
        rest = [replace(panel, key=panel.key or main) for panel in (*more, *compared, *maps[1:])]
        return _over_densities(title, dots, _density_panels(maps[0], scene.groups), rest, main)
    if not more:
        return Sheet(title, panels, key=main)
    return Sheet(title, [*panels[:-1], replace(panels[-1], key=main), *more])


def _over_densities(
    title: str, dots: list[Panel], densities: list[Panel], rest: list[Panel], key: Coloring
) -> Sheet:
    """Each row of dots has the densities of the same groups under it."""
    columns = math.ceil(len(dots) / math.ceil(len(dots) / DENSITY_COLUMNS))
    densities[columns - 1] = replace(densities[columns - 1], key=DENSITY_KEY)
    rows = [own[row] for row in slices(len(dots), columns) for own in (dots, densities)]
    rows += [rest[row] for row in slices(len(rest), columns)]
    cells = [
        number * columns + place for number, row in enumerate(rows) for place in range(len(row))
    ]
    return Sheet(title, [panel for row in rows for panel in row], columns, key, cells)


def thumbnail(caption: str, points: Array, coloring: Coloring) -> Panel:
    """For a contact sheet. The caption may have several lines."""
    title = "\n".join(printable(line, 44) for line in caption.split("\n"))
    return Panel(views_of(points)[0]._replace(title=title, axes=("", "")), coloring)


def _has_many_classes(coloring: Coloring) -> bool:
    return coloring.is_legend and len(coloring.groups) >= FEWEST_CLASSES_NAMED


def _titled(panel: Panel, title: str) -> Panel:
    return replace(panel, view=panel.view._replace(title=title))


def _printable(axes: tuple[str, str]) -> tuple[str, str]:
    return printable(axes[0], LONGEST_LABEL), printable(axes[1], LONGEST_LABEL)


def _in_lanes(panel: Panel) -> Panel:
    """A line's classes, one under the other."""
    points, groups = panel.view.points.copy(), panel.coloring.groups
    points[:, 1] -= panel.coloring.codes(len(points))
    lanes = [group.name for group in groups]
    return replace(panel, view=panel.view._replace(points=points), lanes=lanes, named_classes=False)


def _group_panels(whole: Panel, groups: Array) -> list[Panel]:
    """Each file or condition over the grey of all the rest, on the same axes."""
    points, members = whole.view.points, classes_of(groups)
    panels = []
    for name in sorted(members, key=natural)[:MOST_GROUP_PANELS]:
        rows = members[name]
        title = f"{printable(name or 'none', LONGEST_LABEL)}\n{counted(len(rows), 'row')}"
        view = whole.view._replace(title=title, points=points[rows], axes=("", ""))
        coloring = whole.coloring.among(rows, len(points))
        panels.append(Panel(view, coloring, backdrop=points))
    return panels


def _density_panels(whole: Panel, groups: Array) -> list[Panel]:
    """All rows, and then each group."""
    points, members = whole.view.points, classes_of(groups)
    names = sorted(members, key=natural)
    titles = ["all together", *(printable(name or "none", LONGEST_LABEL) for name in names)]
    densities = densities_of(points, [np.arange(len(points)), *(members[name] for name in names)])
    return [
        Panel(
            whole.view._replace(title=f"{title}\ndensity", axes=("", "")), DENSITY_KEY, density=own
        )
        for title, own in zip(titles, densities, strict=True)
    ]


def with_backdrop(panel: Panel) -> tuple[Array, list[Group]]:
    """All the points to draw, and their groups."""
    points, groups = panel.view.points, panel.coloring.groups
    if panel.backdrop is None:
        return points, groups
    behind = Group("", GREY, len(points) + np.arange(len(panel.backdrop)))
    return np.vstack([points, panel.backdrop]), [behind, *groups]
