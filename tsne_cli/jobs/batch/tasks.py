"""What a worker does for a batch: embed a file, draw its picture, or draw a contact sheet.

Pictures wait until every file's labels are known, so a map's scene is kept on disk in between.
"""

from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from tsne_cli import data
from tsne_cli.jobs import pictures
from tsne_cli.jobs.batch.entry import Noted
from tsne_cli.jobs.destinations import Plot, choose_destinations
from tsne_cli.jobs.embed import embed_read
from tsne_cli.jobs.output import Output, make_folder
from tsne_cli.jobs.progress import Progress
from tsne_cli.plots.palette import GREY, NO_ROWS, Coloring, Group, classes_of, natural, plain
from tsne_cli.plots.panels import Sheet, sheet_of, thumbnail
from tsne_cli.plots.scene import Scene, View
from tsne_cli.settings import Look, Settings

MOST_NOTED_CLASSES = 200
SHEET_DPI = 100


def embed_file(
    source: str, settings: Settings, scene_path: Path, threads: int, progress: Progress
) -> Noted:
    started = perf_counter()
    assert settings.writing.output
    if not settings.writing.no_plot:
        pictures.import_meanwhile()
    make_folder(Path(settings.writing.output).parent)
    settings = replace(settings, running=replace(settings.running, threads=threads, quiet=False))
    destinations = choose_destinations(source, settings, data.input_files(source, settings))
    report = embed_read(
        lambda: data.load(source, settings),
        source,
        settings,
        replace(destinations, plot=None),
        progress,
    )
    assert report.scene
    _save_scene(report.scene, scene_path)
    labels = next(iter(report.scene.colors.values()), NO_ROWS)
    members = classes_of(labels) if labels.dtype.kind == "U" else {}
    names = filter(None, members)
    commonest = sorted(names, key=lambda name: -len(members[name]))[:MOST_NOTED_CLASSES]
    return {
        "report": report.as_dict(),
        "warnings": report.warnings,
        "classes": {data.plain_spelling(name): len(members[name]) for name in commonest},
        "seconds": perf_counter() - started,
    }


def draw_file(
    scene_path: Path, colors: dict[str, str], picture: Path, threads: int, progress: Progress
) -> list[str]:
    with pictures.failing_with("The embedding is saved."), progress.stage("plot"):
        sheet = sheet_of(_read_scene(scene_path, colors))
        return pictures.draw(sheet, Plot.at(Output(str(picture), "-o")), Look(), progress)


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
        plot = Plot.at(Output(str(picture), "--plot"))
        return pictures.draw(Sheet(title, panels, key=key), plot, Look(dpi=SHEET_DPI), progress)


def _save_scene(scene: Scene, path: Path) -> None:
    arrays: dict[str, Any] = {"points": scene.points, "title": scene.title}
    arrays["colored_by"] = np.array(list(scene.colors), str)
    arrays |= {f"color_{place}": values for place, values in enumerate(scene.colors.values())}
    arrays |= {} if scene.names is None else {"names": scene.names}
    for place, view in enumerate(scene.comparisons):
        arrays[f"view_{place}"] = view.points
        arrays[f"words_{place}"] = [view.title, *view.axes, "to scale" * view.to_scale]
    with Output(str(path), "-o").open() as stream:
        np.savez(stream, **arrays)


def _read_scene(path: Path, colors: dict[str, str]) -> Scene:
    arrays = data.read_arrays(str(path), "scene")
    words = [arrays[key].tolist() for key in sorted(arrays) if key.startswith("words_")]
    main = arrays.get("color_0", NO_ROWS)
    labels = set(main.tolist()) if main.dtype.kind == "U" else ()
    return Scene(
        arrays["points"],
        arrays["title"].item(),
        {
            name: arrays[f"color_{place}"]
            for place, name in enumerate(arrays["colored_by"].tolist())
        },
        names=arrays.get("names"),
        comparisons=[
            View(title, arrays[f"view_{place}"], (across, up), bool(to_scale))
            for place, (title, across, up, to_scale) in enumerate(words)
        ],
        class_colors={name: colors.get(data.plain_spelling(name), GREY) for name in labels},
    )
