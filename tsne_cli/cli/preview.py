"""A map in a few lines of a terminal, two pixels to a character."""

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from tsne_cli.plots.palette import GREY
from tsne_cli.plots.panels import sheet_of, with_backdrop
from tsne_cli.plots.raster import pixels_of
from tsne_cli.plots.scene import Scene, limits_of
from tsne_cli.text import printable

SIDE = 36
PAPER = "#ffffff"


def preview(scene: Scene, indent: int, width: int) -> list[Text]:
    """On white, since some classes are nearly black. Each pixel shows its commonest class."""
    panel = sheet_of(scene.alone()).panels[0]
    points, groups = with_backdrop(panel)
    side = min(SIDE, (width - indent) // 2 * 2)
    pixels = pixels_of(points, limits_of(points, panel.view.to_scale), (side, side))
    counts = [np.bincount(pixels[group.rows], minlength=side**2) for group in groups]
    # Any colour beats grey, and grey beats the paper.
    votes = [
        np.minimum(c, 0.5) if g.color == GREY else c for g, c in zip(groups, counts, strict=True)
    ]
    colors = np.array([PAPER, *(group.color for group in groups)])
    image = colors[np.argmax([np.zeros(side**2), *votes], axis=0)].reshape(side // 2, 2, side)

    lines = []
    legend = [group for group in groups if group.name]
    room = width - indent - side - 5
    for number, (upper, lower) in enumerate(image.tolist()):
        line = Text(" " * indent)
        for top, bottom in zip(upper, lower, strict=True):
            line.append("▀", Style(color=Color.parse(top), bgcolor=Color.parse(bottom)))
        if number == len(image) - 1 and len(legend) > len(image) and room > 8:
            line.append("  …")
        elif number < len(legend) and room > 8:
            line.append("  ").append("  ", Style(bgcolor=legend[number].color))
            line.append(" " + printable(legend[number].name, room))
        lines.append(line)
    return lines
