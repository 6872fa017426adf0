"""`tsne embed`: read, normalise, embed, write, score and draw."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tsne_cli import data
from tsne_cli.engine import quality
from tsne_cli.engine.arrays import Array
from tsne_cli.engine.plan import Plan, check_options, make_plan
from tsne_cli.engine.pool import Pool, open_pool
from tsne_cli.engine.projection import check_pca
from tsne_cli.engine.spaces import Space
from tsne_cli.jobs import pictures, stages
from tsne_cli.jobs.destinations import Destinations, choose_destinations
from tsne_cli.jobs.film import Film
from tsne_cli.jobs.model import Model, check_savable
from tsne_cli.jobs.model_file import model_bytes
from tsne_cli.jobs.output import status_of
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Report
from tsne_cli.plots.scene import View
from tsne_cli.settings import Settings

LARGE_FILE_BYTES = 20_000_000


class Start(NamedTuple):
    """All that outlives the input's own numbers."""

    report: Report
    plan: Plan
    space: Space
    layout: Array | None
    comparisons: list[View]
    model: Model | None


def check_settings(settings: Settings) -> None:
    check_options(settings.tsne)
    check_pca(settings.tsne.metric, settings.preparing.pca)


def embed(source: str, settings: Settings, progress: Progress) -> Report:
    check_settings(settings)
    destinations = choose_destinations(source, settings, data.input_files(source, settings))
    is_large = (status := status_of(source, 0)) and status.st_size > LARGE_FILE_BYTES
    if is_large and destinations.plot and not settings.running.dry_run:
        pictures.import_meanwhile()
    return embed_read(lambda: data.load(source, settings), source, settings, destinations, progress)


def embed_read(
    read: Callable[[], data.Dataset],
    source: str,
    settings: Settings,
    destinations: Destinations,
    progress: Progress,
) -> Report:
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            datasets = [read()]
        data.check_format(destinations.format, datasets[0])
        report, plan, space, layout, comparisons, model = _start(
            datasets.pop(), source, settings, pool, progress
        )
        if settings.running.dry_run:
            report.write(destinations.report, progress)
            return report

        film = Film(plan) if destinations.animation else None
        result = stages.optimize(space, plan, progress, layout, watch=film)
        report.warnings += result.warnings
        findings = {}
        if settings.writing.fidelity:
            with progress.stage("fidelity"):
                findings["fidelity"] = quality.fidelity(space, result.embedding)
        with progress.stage("write"):
            output, format = destinations.embedding, destinations.format
            stages.write_map(output, format, report.dataset, result.embedding, findings, progress)
            report.outputs["embedding"] = output
            if model and destinations.model:
                destinations.model.write(model_bytes(model.with_map(result.embedding)), progress)
                report.outputs["model"] = destinations.model
        if destinations.report or not settings.running.quiet:
            with progress.stage("score"):
                report.quality = stages.scores(space, result)

    scene = pictures.scene_of(report.dataset, source, result.embedding, findings)
    report.scene = replace(scene, comparisons=comparisons)
    del result, space
    try:
        pictures.draw_for(report, destinations, findings, film, progress)
    finally:
        report.write(destinations.report, progress)
    return report


def _start(
    dataset: data.Dataset, source: str, settings: Settings, pool: Pool, progress: Progress
) -> Start:
    plan = make_plan(settings.tsne, dataset.features.shape[0])
    if settings.writing.save_model:
        check_savable(dataset)
    layout = stages.read_start(dataset, source, settings)
    report, normalized, prepared = stages.make_ready(
        dataset, source, settings, plan, pool, progress
    )
    comparisons, model = [], None
    if settings.writing.compare:
        comparisons = pictures.comparisons_of(dataset, prepared.space)
    if settings.writing.save_model and not settings.running.dry_run:
        model = Model.of(dataset, normalized, prepared, settings)
    return Start(report, plan, prepared.space, layout, comparisons, model)
