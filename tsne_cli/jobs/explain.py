"""`tsne explain`: a map, its clusters or given groups, and what marks each."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tsne_cli.api.explanation import MARKER_COLUMNS, Explanation
from tsne_cli.api.fitted import Fitted, check_grouping
from tsne_cli.api.groups import CLUSTER, Groups
from tsne_cli.api.model import check_savable
from tsne_cli.api.pipeline import check_settings, prepare
from tsne_cli.api.report import Report
from tsne_cli.arrays import Matrix
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.load import input_files, load_dataset, load_with_map
from tsne_cli.data.write import check_format
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import UsageError
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.deliver import deliver, is_scored, write_report
from tsne_cli.jobs.outputs.destinations import (
    Destinations,
    Plot,
    beside,
    check_outputs,
    choose_destinations,
    output_folder,
)
from tsne_cli.jobs.outputs.job_summary import write_lines
from tsne_cli.jobs.outputs.names import has_no_rival, longer_names, open_names
from tsne_cli.mentions import option
from tsne_cli.plots.charts import Gallery
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Explaining, Settings
from tsne_cli.threads import open_pool


def explain(
    source: str, settings: Settings, explaining: Explaining, progress: Progress
) -> tuple[Report, Scene | None]:
    by = explaining.by
    check_settings(settings)
    check_grouping(by, settings.analysis.resolution)
    if explaining.map and settings.writing.fidelity:
        raise UsageError(
            f"{option('fidelity')} comes with a new map only", f"Drop it, or {option('map')}."
        )
    to, tables, figure = _destinations(source, settings.updated(clusters=False), explaining.map)
    settings = settings.updated(clusters=by is None, grouping=by)
    settings = settings.updated(purpose="shared features") if to.model else settings
    if figure and not settings.running.dry_run:
        pictures.import_meanwhile()
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset, points = _read(source, settings, explaining.map)
        check_format(to.format, dataset.metadata)
        if to.model:
            check_savable(dataset.features)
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


def _read(source: str, settings: Settings, map_path: str | None) -> tuple[Dataset, Matrix | None]:
    if map_path is None:
        return load_dataset(source, settings), None
    dataset, points = load_with_map(source, map_path, settings)
    return dataset, points.astype(np.float32)


def _destinations(
    source: str, settings: Settings, map_path: str | None
) -> tuple[Destinations, dict[str, Output], Plot | None]:
    """The usual ones, the two tables, and the figure of markers."""
    writing, is_dry = settings.writing, settings.running.dry_run
    if is_stream(writing.output or source):
        raise UsageError(
            "explain writes several files, so it needs a folder",
            f"Name one with {option('output', 'DIR')}.",
        )
    inputs = [source, *map(str, input_files(source, settings, map_path))]
    own = beside("stdin" if is_stream(source) else source, writing.format or "csv")
    folder = output_folder(writing.output, own.parent)
    if not is_dry:
        make_folder(folder)
    wanted = longer_names((folder if folder.exists() else Path()) / own.name, Path(source))
    with open_names(is_dry) as names:
        table = names.choose(wanted, [source], has_no_rival(Path(source)))
        stem = table.with_suffix("")
        if map_path and table.exists() and Path(map_path).exists() and table.samefile(map_path):
            table = Path(f"{stem}.explained{table.suffix}")
        plots = writing.plot or (() if writing.no_plot else (f"{stem}.png",))
        to = choose_destinations(source, settings.updated(output=str(table), plot=plots), inputs)
    tables = {kind: Output(f"{stem}.{kind}.csv") for kind in ("clusters", "markers")}
    # It takes the map's format, so that both can go in one paper.
    format = next((plot.format for plot in to.plots if plot.format != "html"), "png")
    figure = None if writing.no_plot else Plot.at(Output(f"{stem}.markers.{format}"))
    others = dict.fromkeys([*tables.values(), figure and figure.output], "csv")
    check_outputs(
        others | dict.fromkeys([to.embedding, to.model, to.report, *dict(to.plots)], "csv"), inputs
    )
    return replace(to, warnings=names.warnings), tables, figure
