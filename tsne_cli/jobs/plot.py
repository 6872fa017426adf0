"""`tsne plot`: draw a finished map again."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from tsne_cli.api.scenes import PageSource, as_map_saw, check_panels, names_to_show
from tsne_cli.data.combine.annotations import annotate
from tsne_cli.data.combine.maps import read_map
from tsne_cli.data.load import input_files
from tsne_cli.data.notation import Notation
from tsne_cli.data.read.filenames import output_stem
from tsne_cli.data.write.output import Output, is_stream
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.destinations import Plot, check_outputs, picture_name
from tsne_cli.jobs.outputs.names import Names, longer_names, open_names
from tsne_cli.plots.scene import MAP_AXES, Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import STANDARD_STREAM, Drawing, Settings


@dataclass(frozen=True)
class Drawn:
    output: Output
    notes: list[str]
    warnings: list[str]


def plot(source: str, drawing: Drawing, settings: Settings, progress: Progress) -> Drawn:
    """The reading options are for `data` if there is one, and otherwise for the map."""
    with open_names(dry_run=False) as names:
        destination = Plot.at(Output(settings.writing.output or _default_name(source, names)))
    inputs = input_files(drawing.data or source, settings, source if drawing.data else None)
    check_outputs({destination.output: destination.format}, [source, *inputs])
    if destination.format != "html":
        pictures.import_meanwhile()
    if drawing.raw:
        settings = settings.updated(compensate=False, normalize="none", cofactor=None)
    with progress.stage("read"):
        map = read_map(source, None if drawing.data else settings.reading)
        found = annotate(map, drawing.color, drawing.data, settings)
    check_panels(len(found.colors))
    placed = map.placed & found.wanted
    is_ours = all(re.fullmatch(r"(X_)?tsne_\d|column_\d", axis) for axis in map.axes)
    name = "" if is_stream(source) else Path(source).name
    scene = Scene(
        map.coordinates[placed],
        name if drawing.title is None else drawing.title,
        {column: values[placed] for column, values in found.colors.items()},
        names=names_to_show(found.ids, placed, is_plain=not found.colors),
        axes=MAP_AXES if is_ours else tuple(map.axes),
    )
    if found.measurements and found.of_features:
        matrix = found.measurements.matrix
        shown = replace(found.measurements, matrix=matrix if placed.all() else matrix[placed])
        scene = as_map_saw(scene, found.of_features, shown, settings.preparing)

    def page_source() -> PageSource:
        ids, notation = [column.name for column in found.ids], Notation.of(settings.reading)
        features, absent = found.features(placed)
        return PageSource(
            found.columns(), placed, ids, features=features, absent=absent, notation=notation
        )

    with progress.stage("plot"):
        notes, warnings = pictures.draw_scene(
            scene, page_source, destination, progress, drawing.picture_size
        )
    return Drawn(destination.output, found.notes + notes, names.warnings + warnings)


def _default_name(source: str, names: Names) -> str:
    if is_stream(source):
        return STANDARD_STREAM
    wanted = picture_name(Path(source).with_name(output_stem(source) + ".csv"))
    return str(
        names.choose(longer_names(wanted, Path(source)), [source, *names.owners_of(Path(source))])
    )
