"""`tsne plot`: draw a finished map again."""

import re
from dataclasses import dataclass
from pathlib import Path

from tsne_cli import data
from tsne_cli.errors import UsageError
from tsne_cli.jobs import pictures
from tsne_cli.jobs.destinations import Plot, check_outputs, check_standard_input, picture_name
from tsne_cli.jobs.output import Output, is_stream
from tsne_cli.jobs.progress import Progress
from tsne_cli.plots.scene import MAP_AXES, Scene
from tsne_cli.settings import STANDARD_STREAM, Drawing, Settings

MOST_PANELS = 36


@dataclass(frozen=True)
class Drawn:
    output: Output
    notes: list[str]
    warnings: list[str]


def plot(source: str, drawing: Drawing, settings: Settings, progress: Progress) -> Drawn:
    """The reading options are for `--data` if there is one, and otherwise for the map."""
    check_standard_input(source, drawing.data)
    destination = Plot.at(Output(settings.writing.output or _default_name(source), "-o"))
    inputs: list[str | Path] = [
        source,
        *(data.input_files(drawing.data, settings) if drawing.data else []),
    ]
    check_outputs({destination.output: destination.format}, inputs)
    if destination.format != "html":
        pictures.import_meanwhile()
    with progress.stage("read"):
        map = data.read_map(source, None if drawing.data else settings.reading)
        found = data.annotate(map, drawing.color, drawing.data, settings)
    if len(found.colors) > MOST_PANELS:
        raise UsageError(
            f"--color names {len(found.colors):,} columns, and the limit is {MOST_PANELS} panels",
            "Name fewer at a time.",
        )
    placed = map.placed
    is_ours = all(re.fullmatch(r"(X_)?tsne_\d|column_\d", axis) for axis in map.axes)
    name = "" if is_stream(source) else Path(source).name
    scene = Scene(
        map.coordinates[placed],
        name if drawing.title is None else drawing.title,
        {column: values[placed] for column, values in found.colors.items()},
        names=pictures.names_to_show(found.ids, placed, is_plain=not found.colors),
        axes=MAP_AXES if is_ours else tuple(map.axes),
    )
    with progress.stage("plot"):
        columns = (
            pictures.page_columns(found.columns(), placed) if destination.format == "html" else []
        )
        warnings = pictures.draw_scene(scene, columns, destination, drawing.look, progress)
    return Drawn(destination.output, found.notes, warnings)


def _default_name(source: str) -> str:
    if is_stream(source):
        return STANDARD_STREAM
    return picture_name(Path(source).with_name(data.output_stem(source) + ".csv"))
