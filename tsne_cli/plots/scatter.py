"""The picture of a map: a scatter with equal axes, coloured by label."""

import io
import warnings
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from tsne_cli.plots.fonts import families_for
from tsne_cli.plots.palette import COLORS, GREY, LONGEST_LABEL, Group, as_measurement, groups_of
from tsne_cli.settings import PictureFormat
from tsne_cli.text import printable

DPI = 150
# In inches. Fixed margins spare the second drawing that an automatic layout costs.
SIDE, MARGIN, KEY_WIDTH = 6.4, 0.45, 1.2
MOST_VECTOR_POINTS = 20_000
POINTS_PER_LAYER, MOST_LAYERS = 300, 12
SHADES = 32
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "tsne",
    "axes.edgecolor": "#999999",
}
# Without a date, the same map gives the same bytes.
SAVING: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


class Picture(NamedTuple):
    content: bytes
    warnings: list[str]


def draw_scatter(
    points: NDArray[np.float32],
    labels: NDArray[np.str_] | None,
    label_name: str | None,
    title: str,
    format: PictureFormat,
) -> Picture:
    title, label_name = printable(title, 70), printable(label_name or "", LONGEST_LABEL)
    values = None if labels is None else as_measurement(labels)
    classes = groups_of(labels) if labels is not None and values is None else []
    families, missing = families_for("".join([title, label_name, *(c.name for c in classes), "…"]))
    content = io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | {"font.family": families})
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = scatter_figure(points, classes, values, label_name, title)
        figure.savefig(content, format=format, dpi=DPI, **SAVING[format])
    unshown = f"no installed font has {' '.join(sorted(missing)[:5])}, so the picture shows boxes"
    return Picture(content.getvalue(), [unshown] if missing else [])


def scatter_figure(
    points: NDArray[np.float32],
    classes: list[Group],
    values: NDArray[np.float64] | None,
    label_name: str,
    title: str,
) -> Figure:
    figure = Figure((SIDE + 2 * MARGIN,) * 2, dpi=DPI)
    axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    axes.set_title(title, loc="left", y=1)
    low, high = points.min(axis=0), points.max(axis=0)
    reach = 0.53 * max(float((high - low).max()), 1e-9)
    x, y = (low + high) / 2
    axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")

    if values is not None:
        _draw_groups(axes, points, _add_color_bar(axes, values, label_name))
        key_width = KEY_WIDTH
    else:
        _draw_groups(axes, points, classes or [Group("", COLORS[0], np.arange(len(points)))])
        key_width = _add_legend(axes, classes, label_name) if classes else 0
    width, height = SIDE + 2 * MARGIN + key_width, SIDE + 2 * MARGIN
    figure.set_size_inches(width, height)
    axes.set_position((MARGIN / width, MARGIN / height, SIDE / width, SIDE / height))
    return figure


def _draw_groups(axes: Axes, points: NDArray[np.float32], groups: list[Group]) -> None:
    """In interleaved layers, so that no class covers another. Grey goes under, rare ones on top."""
    layers = min(len(points) // POINTS_PER_LAYER + 1, MOST_LAYERS)
    size = float(np.clip(220 / len(points) ** 0.5, 0.7, 6))
    for layer in range(layers):
        for group in groups:
            rare = len(group.rows) < min(0.01 * len(points), 200)
            dots = Line2D(
                *points[group.rows[layer::layers]].T,
                **_dot(group.color, max(size, 2.5) if rare else size),
                alpha=0.85 if rare or len(points) < 5_000 else 0.65,
                zorder=1 if group.color == GREY else 3 if rare else 2,
                rasterized=len(points) > MOST_VECTOR_POINTS,
            )
            axes.add_artist(dots)


def _dot(color: Any, size: float) -> dict[str, Any]:
    return {"color": color, "marker": "o", "markersize": size, "mew": 0, "linestyle": "none"}


def _add_legend(axes: Axes, classes: list[Group], title: str) -> float:
    """Returns the legend's width in inches."""
    legend = axes.legend(
        [Line2D([], [], **_dot(group.color, 8)) for group in classes],
        [f"{group.name} ({len(group.rows):,})" for group in classes],
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        alignment="left",
        frameon=False,
        borderaxespad=0,
        handletextpad=0.2,
    )
    return float(legend.get_window_extent().width / DPI)


def _add_color_bar(axes: Axes, values: NDArray[np.float64], title: str) -> list[Group]:
    """Returns the rows by shade. The scale leaves out the extremes, which would flatten it."""
    known = np.isfinite(values)
    scale = matplotlib.colors.Normalize(*np.quantile(np.unique(values[known]), [0.01, 0.99]))
    shades = matplotlib.colormaps["viridis"].resampled(SHADES)
    bar = axes.inset_axes((1.03, 0.3, 0.03, 0.7))
    axes.figure.colorbar(matplotlib.cm.ScalarMappable(scale, shades), bar, label=title)
    shade_of = np.clip(np.floor(np.asarray(scale(values)) * SHADES), 0, SHADES - 1)
    return [Group("", GREY, np.flatnonzero(~known))] + [
        Group("", matplotlib.colors.to_hex(shades(shade)), np.flatnonzero(shade_of == shade))
        for shade in range(SHADES)
    ]
