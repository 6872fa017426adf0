"""Maps in motion, as a GIF. The key is drawn once, and each frame is only rasterised into it."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.plots.dots import FULL_SIDE, dot_size, opacity_for
from tsne_cli.plots.figure import Picture, figure_of, image_of, styled_for
from tsne_cli.plots.palette import Coloring, Group, plain
from tsne_cli.plots.panels import LONGEST_TITLE, Panel, Sheet
from tsne_cli.plots.raster import pixels_of, rasterize
from tsne_cli.plots.scene import MOST_ANIMATED, Scene, limits_of, views_of
from tsne_cli.settings import PictureSize
from tsne_cli.text import counted, printable

DPI = 80
FRAME_MILLISECONDS, HELD_MILLISECONDS, LAST_MILLISECONDS = 100, 700, 2500
GLIDING_FRAMES, MOST_FRAMES = 8, 300


class Frame(NamedTuple):
    """Each is scaled to fill the panel."""

    caption: str
    points: Array
    groups: list[Group]
    milliseconds: int = FRAME_MILLISECONDS


def draw_animation(scene: Scene, rows: Array, steps: Sequence[tuple[str, Array]]) -> Picture:
    """A step is a caption and these `rows` of the scene."""
    coloring = scene.colorings()[0]
    groups = coloring.among(rows, len(scene.points)).groups
    return _gif(scene.title, coloring, [Frame(*step, groups) for step in steps])


def draw_sequence(scenes: Mapping[str, Scene]) -> Picture:
    """Maps of the same rows, under their captions. The rows glide from each to the next."""
    frames, gliding = [], min(GLIDING_FRAMES, MOST_FRAMES // len(scenes))
    for caption, scene in scenes.items():
        rows, coloring = sample_rows(len(scene.points), MOST_ANIMATED), scene.colorings()[0]
        points, groups = scene.points[rows], coloring.among(rows, len(scene.points)).groups
        if scene.earlier is not None:
            way = np.nan_to_num(scene.earlier[rows] - points)
            left = (1 + np.cos(np.linspace(0, np.pi, gliding + 2)[1:-1])) / 2
            frames += [Frame("", points + share * way, groups) for share in left]
        frames.append(Frame(printable(caption, LONGEST_TITLE), points, groups, HELD_MILLISECONDS))
    return _gif(f"t-SNE of {counted(len(scenes), 'file')}", coloring, frames)


def _gif(title: str, coloring: Coloring, frames: list[Frame]) -> Picture:
    rows, dims = frames[-1].points.shape
    empty = Panel(views_of(np.outer([0, 1], np.ones(dims)))[0], plain(0))
    sheet = Sheet(printable(title, LONGEST_TITLE), [empty], key=coloring)
    with styled_for(sheet) as unshown:
        figure = figure_of(sheet, PictureSize(dpi=DPI))
        blank, box = image_of(figure), figure.axes[0].bbox
    corner = int(box.x0) + 2, blank.height - int(box.y1) + 2
    shape = int(box.height) - 4, int(box.width) - 4
    diameter = max(dot_size(rows, FULL_SIDE) * DPI / 72, 1.3)

    def painted(caption: str, points: Array, groups: list[Group]) -> Image.Image:
        view = views_of(points)[0]
        pixels = pixels_of(
            view.points, limits_of(view.points, view.to_scale, shape[0] / shape[1]), shape
        )
        image = blank.copy()
        dots = rasterize(pixels, groups, shape, diameter, opacity_for(rows))
        image.paste(Image.fromarray(dots), corner)
        ImageDraw.Draw(image).text(np.add(corner, 4).tolist(), caption, "black", font_size=13)
        return image

    images = [painted(*frame[:3]) for frame in frames]
    palette = images[-1].quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    content, durations = (
        io.BytesIO(),
        [frame.milliseconds for frame in frames[:-1]] + [LAST_MILLISECONDS],
    )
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
