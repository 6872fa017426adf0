"""Laying out a sheet's panels and keys, and saving the figure."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.plots.charts import Chart
from tsne_cli.plots.dots import FULL_SIDE, dot_size, draw_dots
from tsne_cli.plots.fonts import families_for
from tsne_cli.plots.keys import CROSS, add_key
from tsne_cli.plots.map_text import name_classes, name_points
from tsne_cli.plots.palette import GREY, shades
from tsne_cli.plots.panels import Panel, Sheet, with_backdrop
from tsne_cli.plots.scene import bounds_of, limits_of
from tsne_cli.settings import PictureFormat, PictureSize

# In inches. Fixed margins spare the second drawing that an automatic layout costs.
MARGIN, TICKS, SMALLEST_SIDE = 0.45, 0.4, 0.8
FLATTEST = 0.5
MOST_PIXELS = 150_000_000
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "tsne",
    "axes.edgecolor": "#999999",
    "pdf.fonttype": 42,
}
# Without a date, the same map gives the same bytes.
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Picture(NamedTuple):
    content: bytes
    warnings: list[str]


class NotebookFigure(Figure):
    """Shows itself in a notebook that has not loaded pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def figure_to_keep(sheet: Sheet, picture_size: PictureSize) -> tuple[Figure, list[str]]:
    with styled_for(sheet) as unshown:
        return figure_of(sheet, picture_size), unshown


def draw_sheet(sheet: Sheet, format: PictureFormat, picture_size: PictureSize) -> Picture:
    with styled_for(sheet) as unshown:
        return Picture(saved(figure_of(sheet, picture_size), format), unshown)


def saved(figure: Figure, format: PictureFormat) -> bytes:
    content = io.BytesIO()
    if format == "png":
        image_of(figure).save(content, "png", compress_level=3, dpi=(figure.dpi,) * 2)
    else:
        figure.savefig(content, format=format, dpi=figure.dpi, metadata=UNDATED[format])
    return content.getvalue()


def image_of(figure: Figure) -> Image.Image:
    canvas: Any = figure.canvas
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


@contextmanager
def styled_for(sheet: Sheet | Chart) -> Iterator[list[str]]:
    """Our style, whatever the user's, with fonts for the sheet's text. Gives any warning."""
    families, missing = families_for("".join(sheet.texts()).replace("\n", "") + "…")
    unshown = f"no installed font has {' '.join(sorted(missing)[:5])}, so the picture shows boxes"
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | {"font.family": families})
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield [unshown] if missing else []


def figure_of(sheet: Sheet, picture_size: PictureSize) -> Figure:
    panels = sheet.panels
    columns = sheet.columns or (len(panels) if len(panels) <= 3 else math.ceil(len(panels) ** 0.5))
    cells = sheet.cells or range(len(panels))
    rows = cells[-1] // columns + 1
    side = FULL_SIDE if len(panels) == 1 else max(min(13 / max(columns, rows), 4.8), 2.2)
    figure = NotebookFigure((1, 1), dpi=picture_size.dpi)
    FigureCanvasAgg(figure)
    title_size = 11 if side > 3.5 else 8.5
    all_axes = [_new_axes(figure, panel, title_size) for panel in panels]

    # What each column needs to the left and right of its panels, and each row above them.
    lefts, rights = np.zeros((2, columns))
    aspect = max(map(_aspect, panels))
    room = picture_size.size[1] - 2 * MARGIN if picture_size.size[1:] else rows * side * aspect
    for place, panel, axes in zip(cells, panels, all_axes, strict=True):
        lefts[place % columns] = max(lefts[place % columns], _left_margin(panel, axes))
        if panel.key:
            width = add_key(axes, panel.key, room / rows, _crosses(panel))
            rights[place % columns] = max(rights[place % columns], width)
    if sheet.key:
        height = room / rows if sheet.cells else room
        width = add_key(all_axes[columns - 1], sheet.key, height, _crosses(panels[-1]))
        rights[-1] = max(rights[-1], width)
    lines = max(panel.view.title.count("\n") + bool(panel.view.title) for panel in panels)
    above = title_size / 56 * lines + 0.08 * bool(lines)
    below = max(0.3 * bool(p.view.axes[0]) + 0.2 * _has_ticks(p) for p in panels) + 0.12
    spare = lefts.sum() + rights.sum() + MARGIN, rows * (above + below) + MARGIN
    side, width, height = _fitted(side, columns, rows * aspect, spare, picture_size)
    figure.set_size_inches(width, height)

    left = (width - columns * side - spare[0]) / 2 + 0.2
    top = (height + rows * side * aspect + spare[1]) / 2 - MARGIN
    crowd = sum(len(p.view.points) + (0 if p.backdrop is None else len(p.backdrop)) for p in panels)
    for place, panel, axes in zip(cells, panels, all_axes, strict=True):
        row, column = divmod(place, columns)
        x = left + column * side + lefts[: column + 1].sum() + rights[:column].sum()
        y = top - (row + 1) * (above + side * aspect) - row * below
        axes.set_position((x / width, y / height, side / width, side * aspect / height))
        _draw_panel(axes, panel, side, aspect, crowd)
    _add_title(figure, sheet.title, left + lefts[0], top + 0.09)
    return figure


def _fitted(
    side: float, columns: int, rows: float, spare: tuple[float, float], picture_size: PictureSize
) -> tuple[float, float, float]:
    """A panel's width, and the figure's width and height. `rows` counts in panel widths."""
    width, height, *_ = *picture_size.size, 0.0, 0.0
    if width:
        side = min((width - spare[0]) / columns, (height - spare[1]) / rows if height else math.inf)
    if side < SMALLEST_SIDE:
        least = columns * SMALLEST_SIDE + spare[0], rows * SMALLEST_SIDE + spare[1]
        raise UsageError(
            f"{option('size')} leaves no room for the map beside its key",
            f"Use at least {option('size', 'x'.join(str(math.ceil(each)) for each in least))}.",
        )
    width, height = width or columns * side + spare[0], height or rows * side + spare[1]
    if (pixels := width * height * picture_size.dpi**2) > MOST_PIXELS:
        raise UsageError(
            f"The picture would have {pixels / 1e6:,.0f} million pixels, and the limit is "
            f"{MOST_PIXELS // 10**6}",
            f"Lower {option('dpi')} or {option('size')}.",
        )
    return side, width, height


def _add_title(figure: Figure, title: str, x: float, y: float) -> None:
    width, height = figure.get_size_inches()
    text = figure.text(x / width, y / height, title, size=12, va="bottom")
    needed = text.get_window_extent().width / figure.dpi
    if needed > width - x - 0.1:
        text.set_fontsize(12 * (width - x - 0.1) / needed * 0.95)


def _aspect(panel: Panel) -> float:
    """The height over the width that a panel needs. A flat map leaves no square of white."""
    if not panel.view.to_scale:
        return 0.8 if panel.view.axes[1] else min(max(len(panel.lanes or ()) / 14, 0.25), 1)
    across, up = np.ptp(bounds_of(with_backdrop(panel)[0]), axis=0)
    return float(np.clip(1.08 * up / across, FLATTEST, 1)) if across else 1


def _has_ticks(panel: Panel) -> bool:
    """A map's coordinates have no unit. Raw columns do."""
    return not panel.view.to_scale and bool(panel.view.axes[1])


def _crosses(panel: Panel) -> int:
    return 0 if panel.crossed is None else int(panel.crossed.sum())


def _new_axes(figure: Figure, panel: Panel, title_size: float) -> Axes:
    axes = figure.add_axes((0, 0, 1, 1), xlabel=panel.view.axes[0], ylabel=panel.view.axes[1])
    axes.set_title(panel.view.title, loc="left", y=1, size=title_size, pad=4)
    if _has_ticks(panel):
        axes.tick_params(labelsize=8)
    elif panel.lanes:
        axes.set(xticks=[], yticks=-np.arange(len(panel.lanes)), yticklabels=panel.lanes)
    else:
        axes.set(xticks=[], yticks=[])
    if not any(panel.view.axes) and not panel.lanes:
        axes.xaxis.set_visible(False)
        axes.yaxis.set_visible(False)
    return axes


def _left_margin(panel: Panel, axes: Axes) -> float:
    lanes = (
        [label.get_window_extent().width for label in axes.get_yticklabels()] if panel.lanes else []
    )
    named = max(lanes, default=0) / axes.figure.dpi
    return 0.12 + 0.25 * bool(panel.view.axes[1]) + TICKS * _has_ticks(panel) + named


def _draw_panel(axes: Axes, panel: Panel, side: float, aspect: float, crowd: int) -> None:
    points, groups = with_backdrop(panel)
    limits = limits_of(points, panel.view.to_scale, aspect)
    if panel.density:
        colors, extent = ListedColormap(shades()), tuple(panel.density.limits.T.ravel())
        axes.imshow(panel.density.image, colors, vmin=0, vmax=1, extent=extent, aspect="auto")
    else:
        draw_dots(axes, points, groups, limits, crowd)
    axes.set(xlim=limits[:, 0], ylim=limits[:, 1])
    own = panel.view.points
    if panel.crossed is not None:
        size = max(1.5 * dot_size(len(points), side), 4)
        style: dict[str, Any] = CROSS | {"markersize": size, "mew": size / 14, "zorder": 4}
        axes.add_artist(Line2D(*own[panel.crossed].T, **style, rasterized=_crosses(panel) > 20_000))
    if panel.names is not None:
        name_points(axes, own, panel.names, dot_size(len(points), side))
    if panel.named_classes:
        colored = [group for group in panel.coloring.groups if group.color != GREY]
        name_classes(axes, own, [*colored, *panel.coloring.rare], limits)
