"""`tsne explain`: a map, its clusters or given groups, and what marks each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tsne_cli.api.explanation import MARKER_COLUMNS, Explanation
from tsne_cli.api.fitted import Fitted, check_grouping
from tsne_cli.api.groups import CLUSTER, Groups
from tsne_cli.api.model import check_savable
from tsne_cli.api.pipeline import check_settings, prepare
from tsne_cli.api.report import Report
from tsne_cli.arrays import Matrix
from tsne_cli.data.combine.joint import load_together
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.load import input_files, load_dataset, load_with_map
from tsne_cli.data.write import check_format
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import UsageError
from tsne_cli.jobs.batch.discovery import is_one_input
from tsne_cli.jobs.batch.inputs import Inputs, find_inputs
from tsne_cli.jobs.batch.together import joint_destinations, joint_table, sources_of
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.deliver import deliver, is_scored, write_report
from tsne_cli.jobs.outputs.destinations import (
    Destinations,
    Plot,
    beside,
    check_outputs,
    choose_destinations,
    output_folder,
    picture_name,
    shared_stem,
)
from tsne_cli.jobs.outputs.job_summary import write_lines
from tsne_cli.jobs.outputs.names import has_no_rival, longer_names, open_names
from tsne_cli.mentions import option
from tsne_cli.plots.charts import Gallery
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Batching, Explaining, Settings
from tsne_cli.threads import open_pool


def explain(
    source: str, settings: Settings, explaining: Explaining, batching: Batching, progress: Progress
) -> tuple[Report, Scene | None]:
    by = explaining.by
    check_settings(settings)
    check_grouping(by, settings.analysis.resolution)
    if explaining.map and settings.writing.fidelity:
        raise UsageError(
            f"{option('fidelity')} comes with a new map only", f"Drop it, or {option('map')}."
        )
    is_joint = Path(source).is_dir() and not is_one_input(Path(source))
    files = find_inputs([source], batching, settings) if is_joint else None
    read = partial(load_together, sources_of(files)) if files else partial(load_dataset, source)
    settings = settings.updated(clusters=by is None, grouping=by)
    to, tables, figure = _destinations(source, files, settings, explaining.map)
    settings = settings.updated(purpose="shared features") if to.model else settings
    if figure and not settings.running.dry_run:
        pictures.import_meanwhile()
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset, points = _read(read, settings, explaining.map)
        check_format("fcs" if to.copies else to.format, dataset.metadata)
        if to.model:
            check_savable(*dataset)
        if by is not None:
            Groups.by(by, *dataset)  # Refuses a poor column before the map is made.
        prepared = prepare(dataset, settings, pool, progress, is_scored=is_scored(to, settings))
        if points is not None:
            prepared = prepared._replace(setup=replace(prepared.setup, plan=None))
        if settings.running.dry_run:
            return write_report(prepared.setup, to.report, progress), None
        result = Fitted(prepared, progress, points)
    with progress.stage("explain"):
        explanation = result.explain(by)
    write_lines(tables["clusters"], explanation.lines, progress=progress)
    write_lines(tables["markers"], explanation.marker_lines, MARKER_COLUMNS, progress)
    result.setup = replace(result.setup, clusters=explanation.lines, outputs=tables)
    chart = explanation.chart()
    markers = (chart, figure) if figure and (isinstance(chart, Gallery) or chart.columns) else None
    return deliver(
        result,
        to,
        progress,
        scene=_with_names(result, explanation),
        markers=markers,
        page_source=lambda: explanation.with_features(result.page_source()),
    )


def _with_names(result: Fitted, explanation: Explanation) -> Scene:
    """The groups take the place of the label. Any measure keeps its panel."""
    scene, measured = result.scene(), result.findings.keys() - {CLUSTER}
    colors = {explanation.groups.column or CLUSTER: explanation.captions_by_row()}
    colors |= {name: own for name, own in scene.colors.items() if name in measured}
    return replace(scene, colors=colors, names=None, names_classes=True)


def _read(
    read: Callable[[Settings], Dataset], settings: Settings, map_path: str | None
) -> tuple[Dataset, Matrix | None]:
    if map_path is None:
        return read(settings), None
    dataset, points = load_with_map(read, map_path, settings)
    return dataset, points.astype(np.float32)


def _destinations(
    source: str, files: Inputs | None, settings: Settings, map_path: str | None
) -> tuple[Destinations, dict[str, Output], Plot | None]:
    """The usual ones, the two tables, and the figure of markers."""
    writing, is_dry = settings.writing, settings.running.dry_run
    if is_stream(writing.output or source):
        raise UsageError(
            "explain writes several files, so it needs a folder",
            f"Name one with {option('output', 'DIR')}.",
        )
    sources = sources_of(files) if files else {source: source}
    inputs = [path for each in sources.values() for path in input_files(each, settings, map_path)]
    own = beside("stdin" if is_stream(source) else source, writing.format or "csv")
    folder = output_folder(writing.output, files.home if files else own.parent)
    if not is_dry:
        make_folder(folder)
    folder = folder if folder.exists() else Path()
    with open_names(is_dry) as names:
        if files:
            table = files.own_file(folder / joint_table(writing.format), names)
        else:
            wanted = longer_names(folder / own.name, Path(source))
            table = names.choose(wanted, [source], has_no_rival(Path(source)))
        plots = writing.plot or (() if writing.no_plot else (str(picture_name(table)),))
        if map_path and table.exists() and Path(map_path).exists() and table.samefile(map_path):
            table = table.with_suffix(f".explained{table.suffix}")
    named = settings.updated(output=str(table), plot=plots)
    if files:
        to = joint_destinations(sources, named, inputs)
    else:  # The clusters have their tables, even beside an NPY file.
        to = choose_destinations(source, named.updated(clusters=False), inputs)
    stem = shared_stem(str(table))
    tables = {kind: Output(f"{stem}.{kind}.csv") for kind in ("clusters", "markers")}
    figure = None if writing.no_plot else to.figure(f"{stem}.markers")
    check_outputs(
        dict.fromkeys([*tables.values(), figure and figure.output, *to.outputs], "csv"), inputs
    )
    return replace(to, warnings=names.warnings), tables, figure
