"""What a worker does for a batch: embed a file, draw its picture, or draw a contact sheet.

Pictures wait until every file's labels are known, so a map's scene is kept on disk in between.
"""

import json
from collections import Counter
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows
from tsne_cli.data.columns.labels import plain_spelling
from tsne_cli.data.columns.scale import scale_of
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.load import input_files, load_dataset
from tsne_cli.data.read.npy import read_arrays
from tsne_cli.data.table import FEWEST_GENES, text_array
from tsne_cli.data.write.output import Output, as_json, make_folder
from tsne_cli.jobs.batch.cache import stamp_of
from tsne_cli.jobs.batch.entry import Record
from tsne_cli.jobs.embed import embed_to
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.destinations import Plot, choose_destinations
from tsne_cli.matrices import values_of
from tsne_cli.plots.palette import GREY, NO_ROWS, Coloring, Group, plain
from tsne_cli.plots.panels import Sheet, sheet_of, thumbnail
from tsne_cli.plots.scene import Scene, View
from tsne_cli.progress import Progress
from tsne_cli.settings import PictureSize, Settings
from tsne_cli.text import natural

MOST_NOTED_CLASSES = 200
SHEET_DPI = 100


def embed_file(
    source: str, settings: Settings, scene_path: Path, threads: int, progress: Progress
) -> Record:
    started = perf_counter()
    assert settings.writing.output
    if not settings.writing.no_plot:
        pictures.import_meanwhile()
    make_folder(Path(settings.writing.output).parent)
    settings = settings.updated(threads=threads, quiet=False)
    # The batch draws the picture later, so none is named here.
    later = settings.updated(compare=False, fidelity=False, clusters=False, resolution=None)
    to = choose_destinations(source, later, input_files(source, settings))
    layouts = []

    def read(settings: Settings) -> Dataset:
        features = (dataset := load_dataset(source, settings)).features
        sample = features.matrix[sample_rows(features.matrix.shape[0], 200)]
        is_signed = len(features.names) >= FEWEST_GENES and values_of(sample).min(initial=0) < 0
        layouts.append(
            stamp_of((sorted(features.names), features.kind, scale_of(features), is_signed))
        )
        return dataset

    report, scene = embed_to(to, read, settings, progress)
    assert scene
    _save_scene(scene, scene_path)
    labels: Array = next(iter(scene.colors.values()), NO_ROWS)
    sizes: Counter[str] = Counter(labels.tolist() if labels.dtype == object else ())
    del sizes[""]
    return {
        "report": report.as_dict(),
        "warnings": list(report.warnings),
        "classes": {plain_spelling(n): size for n, size in sizes.most_common(MOST_NOTED_CLASSES)},
        "seconds": perf_counter() - started,
        "layout": layouts[0],
        "own_method": report.normalizer.method,
    }


def draw_file(
    scene_path: Path, colors: dict[str, str], picture: Path, threads: int, progress: Progress
) -> list[str]:
    with pictures.failing_with("The embedding is saved."), progress.stage("plot"):
        sheet = sheet_of(_read_scene(scene_path, colors))
        return pictures.draw(sheet, Plot.at(Output(str(picture))), progress)


def draw_contact_sheet(
    title: str,
    scenes: dict[str, Path],
    colors: dict[str, str],
    picture: Path,
    threads: int,
    progress: Progress,
) -> list[str]:
    """The scenes under their captions, with one legend if no two labels share a colour."""
    with pictures.failing_with("The embeddings are saved."), progress.stage("plot"):
        has_legend = 0 < len(set(colors.values())) == len(colors)
        panels = []
        entries: dict[str, str] = {}
        for caption, path in scenes.items():
            scene = _read_scene(path, colors)
            coloring = scene.colorings()[0]
            if has_legend and not (coloring.is_legend or coloring.scale):
                coloring = plain(len(scene.points), GREY)  # Or it would pass for the first label.
            panels.append(thumbnail(caption, scene.points, coloring))
            entries |= {g.color: g.name for g in coloring.groups if g.name and g.color != GREY}
        groups = [Group(name, color, NO_ROWS) for color, name in entries.items()]
        key = Coloring("", sorted(groups, key=lambda g: natural(g.name))) if has_legend else None
        plot = Plot.at(Output(str(picture), "plot"))
        return pictures.draw(
            Sheet(title, panels, key=key), plot, progress, PictureSize(dpi=SHEET_DPI)
        )


def draw_in_turn(
    scenes: dict[str, Path], colors: dict[str, str], gif: Path, threads: int, progress: Progress
) -> list[str]:
    with pictures.failing_with("The embeddings are saved."), progress.stage("animate"):
        from tsne_cli.plots.animation import draw_sequence

        picture = draw_sequence({name: _read_scene(path, colors) for name, path in scenes.items()})
        Output(str(gif), "animate").write(picture.content)
    return picture.warnings


def _save_scene(scene: Scene, path: Path) -> None:
    """Numbers as arrays, and text as JSON, since opening a pickle can run code."""
    arrays: list[Array] = []

    def stored(values: Array) -> list[Any]:
        names, numbers = factorize(values) if values.dtype == object else (None, values)
        arrays.append(numbers)
        return [f"arr_{len(arrays) - 1}", names]

    views = [[view.title, stored(view.points), *view[2:]] for view in scene.comparisons]
    colors = {name: stored(values) for name, values in scene.colors.items()}
    names, earlier = (None if own is None else stored(own) for own in (scene.names, scene.earlier))
    outline = as_json([stored(scene.points), scene.title, colors, names, views, earlier])
    with Output(str(path)).open() as stream:
        np.savez(stream, *arrays, outline=outline)


def _read_scene(path: Path, palette: dict[str, str]) -> Scene:
    arrays = read_arrays(str(path), "scene")

    def values(key: str, names: list[str] | None) -> Array:
        return arrays[key] if names is None else text_array(names)[arrays[key]]

    points, title, colors, names, views, earlier = json.loads(arrays["outline"].item())
    labels = next(iter(colors.values()), [None, None])[1] or ()
    return Scene(
        values(*points),
        title,
        {name: values(*stored) for name, stored in colors.items()},
        values(*names) if names else None,
        [View(heading, values(*stored), *rest) for heading, stored, *rest in views],
        class_colors={name: palette.get(plain_spelling(name), GREY) for name in labels},
        earlier=values(*earlier) if earlier else None,
    )
