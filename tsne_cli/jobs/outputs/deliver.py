"""From a result to a command's files. The embedding goes first, as a picture may fail."""

from collections.abc import Callable
from dataclasses import replace

from tsne_cli.api.fitted import Fitted
from tsne_cli.api.model_file import model_bytes
from tsne_cli.api.report import Report
from tsne_cli.api.result import Result
from tsne_cli.api.scenes import PageSource
from tsne_cli.data.write import write_embedding, write_fcs_copy
from tsne_cli.data.write.output import Output, as_json
from tsne_cli.data.write.tables import write_text
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.destinations import Destinations, Plot
from tsne_cli.jobs.outputs.snapshots import Snapshots
from tsne_cli.plots.charts import Chart
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings


def is_scored(to: Destinations, settings: Settings) -> bool:
    """Whether anyone will see the scores."""
    return bool(to.report or settings.running.dry_run or not settings.running.quiet)


def deliver(
    result: Result,
    to: Destinations,
    progress: Progress,
    snapshots: Snapshots | None = None,
    scene: Scene | None = None,
    markers: tuple[Chart, Plot] | None = None,
    page_source: Callable[[], PageSource] | None = None,
) -> tuple[Report, Scene]:
    report, metadata = result.setup, result.setup.metadata
    outputs, warnings = {"embedding": to.embedding}, [*to.warnings, *report.warnings]
    with progress.stage("write"):
        with to.embedding.open(progress) as stream:
            write_embedding(stream, to.format, metadata, result.embedding, result.findings)
        if to.model:
            to.model.write(model_bytes(result.model()), progress)
            outputs["model"] = to.model
        for name in dict.fromkeys(metadata.origins[0].cells) if to.copies else ():
            outputs[f"copy of {name}"] = to.copies[name]
            with to.copies[name].open(progress) as stream:
                write_fcs_copy(stream, name, metadata, result.embedding, result.findings)
    outputs |= report.outputs
    charts = {"marker_plot": markers} if markers else {}
    if to.abundance and isinstance(result, Fitted):
        with progress.stage("count"):
            abundance = result.abundance()
        with to.abundance.open(progress) as stream:
            write_text(stream, abundance.table(), ",")
        outputs["abundance"] = to.abundance
        if to.abundance_plot:
            captions = [f"{line['group']} {line['name']}".strip() for line in report.clusters]
            charts["abundance_plot"] = abundance.chart(captions), to.abundance_plot
    if is_scored(to, report.settings):
        with progress.stage("score"):
            report = replace(
                report, quality=result.quality(), clusters=report.clusters or result.cluster_lines()
            )
    scene, saved = scene or result.scene(), f"The embedding is saved in {to.embedding.name}."
    try:
        for number, plot in enumerate(to.plots, 1):
            with pictures.failing_with(saved), progress.stage("plot"):
                notes, problems = pictures.draw_scene(
                    scene, page_source or result.page_source, plot, progress
                )
            warnings += [each for each in problems if each not in warnings]
            report = replace(report, notes=[*report.notes, *notes])
            outputs["plot" + f"_{number}" * (number > 1)] = plot.output
        if charts:
            with pictures.failing_with(saved), progress.stage("markers"):
                for kind, (chart, plot) in charts.items():
                    problems = pictures.draw_chart(chart, plot, progress)
                    warnings += [each for each in problems if each not in warnings]
                    outputs[kind] = plot.output
        if snapshots and to.animation:
            with pictures.failing_with(saved), progress.stage("animate"):
                from tsne_cli.plots.animation import draw_animation

                picture = draw_animation(scene, snapshots.rows, snapshots.frames)
                to.animation.write(picture.content, progress)
            outputs["animation"] = to.animation
            warnings += [each for each in picture.warnings if each not in warnings]
    finally:
        report = write_report(
            replace(report, outputs=outputs, warnings=warnings), to.report, progress
        )
    return report, scene


def write_report(report: Report, output: Output | None, progress: Progress) -> Report:
    if output:
        report = replace(report, outputs={**report.outputs, "report": output})
        output.write(as_json(report.as_dict()), progress)
    return report
