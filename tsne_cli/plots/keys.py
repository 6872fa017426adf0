"""What the colours mean: a legend or a colour bar, to the right of a panel."""

import math
import unicodedata
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from tsne_cli.plots.dots import dot_style
from tsne_cli.plots.palette import Coloring, Group, shades

# In inches.
BAR_WIDTH, LEGEND_LINE, GAP = 1.05, 0.2, 0.08
MOST_ENTRIES = 89
LEFT_TO_RIGHT = "\u200e"
CROSS: dict[str, Any] = {
    "color": "black",
    "mec": "white",
    "marker": "X",
    "markersize": 9,
    "mew": 0.5,
    "linestyle": "none",
}


def add_key(axes: Axes, coloring: Coloring, height: float, crossed: int = 0) -> float:
    """Returns the key's width. A legend takes as many columns as keep it within `height`."""
    groups = [group for group in coloring.groups if group.name]
    largest = sorted(range(len(groups)), key=lambda place: -len(groups[place].rows))[:MOST_ENTRIES]
    handles = [Line2D([], [], **dot_style(groups[place].color, 8)) for place in sorted(largest)]
    labels = [_entry(groups[place]) for place in sorted(largest)]
    if rest := len(groups) - len(largest):
        handles.append(Line2D([], [], linestyle="none"))
        labels.append(f"and {rest:,} more")
    if coloring.scale:
        bar = axes.inset_axes((1.03, 0.3, 0.035, 0.7))
        mapping = ScalarMappable(Normalize(*coloring.scale), ListedColormap(shades()))
        axes.figure.colorbar(mapping, bar, label=coloring.title)
    if crossed:
        handles.append(Line2D([], [], **CROSS))
        labels.append(f"novel ({crossed:,})")
    if not handles:
        return BAR_WIDTH if coloring.scale else 0
    legend = axes.legend(
        handles,
        labels,
        title=None if coloring.scale else coloring.title,
        ncols=math.ceil(len(labels) / max(height // LEGEND_LINE - 1, 1)),
        loc="upper left",
        bbox_to_anchor=(1.01, 0.25 if coloring.scale else 1),
        alignment="left",
        frameon=False,
        fontsize=10 if len(labels) <= 20 else 9,
        labelspacing=0.4,
        borderaxespad=0,
        handletextpad=0.2,
        columnspacing=0.8,
    )
    return float(legend.get_window_extent().width / axes.figure.dpi) + GAP


def _entry(group: Group) -> str:
    if not len(group.rows):
        return group.name
    # Without these marks, the count would be drawn into an Arabic or Hebrew name.
    is_leftward = any(unicodedata.bidirectional(each) in ("R", "AL") for each in group.name)
    mark = LEFT_TO_RIGHT * is_leftward
    return f"{mark}{group.name}{mark} ({len(group.rows):,})"
