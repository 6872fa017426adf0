"""The optimisation as a GIF. The key is drawn once, and each frame is only rasterised into it."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from tsne_cli.arrays import Array
from tsne_cli.plots.dots import FULL_SIDE, dot_size, opacity_for
from tsne_cli.plots.figure import Picture, figure_of, image_of, styled_for
from tsne_cli.plots.palette import plain
from tsne_cli.plots.panels import LONGEST_TITLE, Panel, Sheet
from tsne_cli.plots.raster import pixels_of, rasterize
from tsne_cli.plots.scene import Scene, limits_of, views_of
from tsne_cli.settings import PictureSize
from tsne_cli.text import printable

DPI = 80
FRAME_MILLISECONDS, LAST_MILLISECONDS = 100, 2500


def draw_animation(scene: Scene, rows: Array, frames: Sequence[tuple[str, Array]]) -> Picture:
    """A frame is a caption and these `rows` of the scene. Each is scaled to fill the panel."""
    coloring = scene.colorings()[0]
    groups = coloring.among(rows, len(scene.points)).groups
    empty = Panel(views_of(np.outer([0, 1], np.ones(scene.points.shape[1])))[0], plain(0))
    sheet = Sheet(printable(scene.title, LONGEST_TITLE), [empty], key=coloring)
    with styled_for(sheet) as unshown:
        figure = figure_of(sheet, PictureSize(dpi=DPI))
        blank, box = image_of(figure), figure.axes[0].bbox
    corner = int(box.x0) + 2, blank.height - int(box.y1) + 2
    shape = int(box.height) - 4, int(box.width) - 4
    diameter = max(dot_size(len(rows), FULL_SIDE) * DPI / 72, 1.3)

    def painted(caption: str, points: Array) -> Image.Image:
        view = views_of(points)[0]
        pixels = pixels_of(
            view.points, limits_of(view.points, view.to_scale, shape[0] / shape[1]), shape
        )
        image = blank.copy()
        dots = rasterize(pixels, groups, shape, diameter, opacity_for(len(rows)))
        image.paste(Image.fromarray(dots), corner)
        ImageDraw.Draw(image).text(np.add(corner, 4).tolist(), caption, "black", font_size=13)
        return image

    images = [painted(*frame) for frame in frames]
    palette = images[-1].quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    content, durations = io.BytesIO(), [FRAME_MILLISECONDS] * len(rest) + [LAST_MILLISECONDS]
    first.save(
        content,
        "gif",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        optimize=False,
    )
    return Picture(content.getvalue(), unshown)
