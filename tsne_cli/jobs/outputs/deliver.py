"""From a result to a command's files. The embedding goes first, as a picture may fail."""

from collections.abc import Callable
from dataclasses import replace

from tsne_cli.api.model_file import model_bytes
from tsne_cli.api.report import Report
from tsne_cli.api.result import Result
from tsne_cli.api.scenes import PageSource
from tsne_cli.data.write import write_embedding
from tsne_cli.data.write.output import Output, as_json
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.destinations import Destinations, Plot
from tsne_cli.jobs.outputs.snapshots import Snapshots
from tsne_cli.plots.charts import Gallery, MarkerChart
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
    markers: tuple[MarkerChart | Gallery, Plot] | None = None,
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
    outputs |= report.outputs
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
        if markers:
            with pictures.failing_with(saved), progress.stage("markers"):
                problems = pictures.draw_markers(*markers, progress)
            warnings += [each for each in problems if each not in warnings]
            outputs["marker_plot"] = markers[1].output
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
