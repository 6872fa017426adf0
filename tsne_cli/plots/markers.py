"""A figure with a line for each group: a dot plot, a heat map, images, or shares of files."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tsne_cli.arrays import Array
from tsne_cli.plots.charts import Chart, Gallery, MarkerChart, ShareChart
from tsne_cli.plots.dots import dot_style
from tsne_cli.plots.figure import NotebookFigure
from tsne_cli.plots.keys import add_key

# In inches.
CELL, IMAGE, KEY, PAD = 0.24, 0.55, 1.7, 0.2
# The diameter of the largest dot, in points.
FULL_DOT = 15
SHARES_WIDTH, LANE, MOST_LANES = 5, 0.16, 6
SHARE_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def marker_figure(chart: Chart, dpi: int) -> Figure:
    figure = NotebookFigure((1, 1), dpi=dpi)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_yticks(range(len(chart.groups)), chart.groups)
    axes.tick_params(labelsize=9, length=0)
    if isinstance(chart, ShareChart):
        height = _draw_shares(axes, chart)
        _fit(
            figure,
            axes,
            chart.title,
            SHARES_WIDTH,
            height,
            add_key(axes, chart.conditions, height) + PAD,
            PAD,
        )
        return figure
    if isinstance(chart, Gallery):
        _draw_images(axes, chart)
        _fit(
            figure,
            axes,
            chart.title,
            IMAGE * (chart.images.shape[1] + 0.3),
            IMAGE * len(chart.groups),
            PAD,
        )
        return figure
    axes.set_xticks(range(len(chart.columns)), chart.columns, rotation=90)
    marks = (
        _draw_cells(axes, chart) if chart.shares is None else _draw_dots(axes, chart, chart.shares)
    )
    axes.set(xlim=(-0.5, len(chart.columns) - 0.5), ylim=(len(chart.groups) - 0.5, -0.5))
    cell = max(CELL, min(2 / len(chart.groups), 4 / max(len(chart.columns), 1), 0.45))
    width, height = cell * max(len(chart.columns), 1), cell * len(chart.groups)
    _fit(figure, axes, chart.title, width, height, KEY)
    bar = axes.inset_axes(
        (1 + PAD / width, 1 - 0.5 / height, (KEY - 2.5 * PAD) / width, 0.11 / height)
    )
    key = figure.colorbar(marks, bar, orientation="horizontal", ticks=[0, 0.5, 1])
    bar.set_title(chart.scale, size=8, loc="left")
    key.ax.tick_params(labelsize=8)
    if chart.shares is not None:
        _add_size_key(axes, _fullest(chart.shares), (1 + PAD / width, 1 - 0.85 / height))
    return figure


def _draw_shares(axes: Axes, chart: ShareChart) -> float:
    """A dot for each file, and a bar at each condition's median. Returns the panel's height."""
    conditions, lines = chart.conditions.groups, np.arange(len(chart.groups))
    lanes = len(conditions) if len(conditions) <= MOST_LANES else 1
    for place, condition in enumerate(conditions):
        roots, lane = (
            np.sqrt(chart.shares[condition.rows]),
            lines + 0.8 * ((place % lanes + 0.5) / lanes - 0.5),
        )
        axes.plot(
            roots.ravel(),
            np.tile(lane, len(roots)),
            **dot_style(condition.color, 5),
            alpha=0.75,
            clip_on=False,
        )
        if len(roots) > 2:
            axes.vlines(
                np.median(roots, axis=0),
                lane - 0.4 / lanes,
                lane + 0.4 / lanes,
                "black",
                lw=1,
                zorder=3,
            )
    for line in lines[::2]:
        axes.axhspan(line - 0.5, line + 0.5, color="#f2f2f2", lw=0, zorder=0)
    axes.set_xticks(np.sqrt(SHARE_TICKS), [f"{share:.0%}" for share in SHARE_TICKS])
    axes.set(xlim=(0, 1.04 * np.sqrt(chart.shares.max())), ylim=(len(lines) - 0.5, -0.5))
    axes.set_xlabel("share of a file's rows, on a square-root scale", size=9)
    return max(CELL, LANE * lanes, 2 / len(lines)) * len(lines)


def _draw_cells(axes: Axes, chart: MarkerChart) -> Any:
    edges = (np.arange(length + 1) - 0.5 for length in chart.values.shape[::-1])
    return axes.pcolormesh(
        *edges, chart.values, cmap="RdBu_r", vmin=0, vmax=1, edgecolor="white", lw=0.5
    )


def _draw_dots(axes: Axes, chart: MarkerChart, shares: Array) -> Any:
    down, across = np.indices(chart.values.shape).reshape(2, -1)
    areas = FULL_DOT**2 * shares.ravel() / _fullest(shares)
    style: dict[str, Any] = {
        "cmap": "Reds",
        "vmin": 0,
        "vmax": 1,
        "edgecolors": "#777777",
        "linewidths": 0.3,
    }
    return axes.scatter(across, down, areas, chart.values.ravel(), **style)


def _fullest(shares: Array) -> float:
    """The share that a full dot stands for. Words are seldom in most rows."""
    return next(full for full in (0.05, 0.1, 0.25, 0.5, 1) if shares.max() <= full)


def _add_size_key(axes: Axes, full: float, corner: tuple[float, float]) -> None:
    shares = 0.2, 0.6, 1
    axes.legend(
        [Line2D([], [], **dot_style("#777777", FULL_DOT * share**0.5)) for share in shares],
        [f"{share * full:.0%}" for share in shares],
        title="rows that have it",
        title_fontsize=8,
        fontsize=8,
        loc="upper left",
        bbox_to_anchor=corner,
        alignment="left",
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=1,
    )


def _draw_images(axes: Axes, gallery: Gallery) -> None:
    """A group's mean stands a little apart from its members."""
    centres = np.arange(gallery.images.shape[1]) + 0.3
    centres[0] = 0
    half = 0.47 * np.array(gallery.images.shape[2:4]) / max(gallery.images.shape[2:4])
    for row, own in enumerate(gallery.images):
        for x, image in zip(centres, own, strict=True):
            extent = x - half[1], x + half[1], row + half[0], row - half[0]
            if np.isfinite(image).all():
                axes.imshow(image, cmap="gray", vmin=0, vmax=1, extent=extent, aspect="auto")
    axes.set_xticks([0, centres[1], centres[-1]], ["mean", "typical", "unusual"])
    axes.set(xlim=(-0.5, centres[-1] + 0.5), ylim=(len(gallery.groups) - 0.5, -0.5), frame_on=False)


def _fit(
    figure: Figure,
    axes: Axes,
    title: str,
    width: float,
    height: float,
    right: float,
    foot: float = 0,
) -> None:
    """A figure just large enough for a panel of this size, with its labels."""
    left, below = (
        PAD
        + max((label.get_window_extent().size[along] for label in labels), default=0) / figure.dpi
        for along, labels in enumerate([axes.get_yticklabels(), axes.get_xticklabels()])
    )
    heading = axes.set_title(title, loc="left", size=11)
    total_width = left + max(width + right, heading.get_window_extent().width / figure.dpi + PAD)
    total_height = max(foot + below + height, 2.1) + 2 * PAD
    figure.set_size_inches(total_width, total_height)
    bottom = total_height - 2 * PAD - height
    axes.set_position(
        (left / total_width, bottom / total_height, width / total_width, height / total_height)
    )
