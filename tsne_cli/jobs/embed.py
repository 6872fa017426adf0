"""`tsne embed`: read, normalise, embed, write, score and draw."""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import BinaryIO

import numpy as np

from tsne_cli import data
from tsne_cli.engine import quality
from tsne_cli.engine.arrays import Matrix
from tsne_cli.engine.conditioning import condition
from tsne_cli.engine.descent import Descent
from tsne_cli.engine.methods import build_objective
from tsne_cli.engine.narrowing import narrow
from tsne_cli.engine.native.first_run import compile_kernels, uncompiled_kernels
from tsne_cli.engine.objective import Objective
from tsne_cli.engine.plan import Plan, check_options, make_plan
from tsne_cli.engine.pool import Pool, open_pool, usable_cores
from tsne_cli.engine.schedule import schedule
from tsne_cli.engine.spaces import Coordinates, DistanceMatrix, Space
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.destinations import Destinations, choose_destinations
from tsne_cli.jobs.output import Output, is_stream, status_of
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Report
from tsne_cli.settings import Settings

LARGE_FILE_BYTES = 20_000_000


def embed(source: str, settings: Settings, progress: Progress) -> Report:
    check_options(settings.tsne)
    destinations = choose_destinations(source, settings)
    is_large = (status := status_of(source, 0)) and status.st_size > LARGE_FILE_BYTES
    if is_large and destinations.plot and not settings.running.dry_run:
        Thread(target=_import_plots).start()
    with open_pool(settings.running.threads or usable_cores()) as pool:
        space, report = _prepare(source, settings, destinations, pool, progress)
        if settings.running.dry_run:
            _write_report(report, destinations, progress)
            return report

        objective, descent = _optimize(space, report.plan, progress)
        report.warnings += objective.warnings
        embedding = descent.embedding()
        coordinates = np.full((report.dataset.rows, 2), np.nan, np.float32)
        coordinates[report.dataset.placed] = embedding
        with progress.stage("write"), _opened(destinations.embedding, progress) as stream:
            data.write_embedding(stream, destinations.format, report.dataset, coordinates)
        report.outputs["embedding"] = destinations.embedding

        if destinations.report:
            with progress.stage("score"):
                report.quality = {
                    "kl": objective.kl(descent.points),
                    "neighbors_kept": quality.neighbors_kept(space, embedding),
                    "distance_correlation": quality.distance_correlation(space, embedding),
                }
    try:
        _draw(embedding, report, destinations, progress)
    finally:
        _write_report(report, destinations, progress)
    return report


def _prepare(
    source: str, settings: Settings, destinations: Destinations, pool: Pool, progress: Progress
) -> tuple[Space, Report]:
    with progress.stage("read"):
        dataset = data.load(source, settings)
    data.check_format(destinations.format, dataset)
    plan = make_plan(settings.tsne, dataset.features.shape[0])
    distances = dataset.metric == "precomputed"
    if distances and settings.preparing.pca:
        raise UsageError(
            "--pca cannot narrow a distance matrix", "Drop it, or use --metric euclidean."
        )

    if plan.method == "fast" and not settings.running.dry_run and (kernels := uncompiled_kernels()):
        with progress.stage("compile", len(kernels)):
            compile_kernels(kernels, pool.threads, progress.advance)
    with progress.stage("prepare"):
        normalized = data.normalize(dataset, settings.preparing)
        matrix, unit = condition(normalized.matrix, pool, centre=not distances)
        components = 0 if distances else settings.preparing.pca
        narrowed = narrow(matrix, normalized.components if components is None else components, pool)

    # The input's own copies of the numbers are not needed again.
    released = np.empty((0, 0), np.float32)
    report = Report(
        source=source,
        settings=settings,
        dataset=replace(dataset, features=released),
        normalized=replace(normalized, matrix=released),
        features=normalized.matrix.shape[1],
        components=narrowed.components,
        variance_kept=narrowed.variance_kept,
        plan=plan,
        threads=pool.threads,
        notes=[*dataset.notes, *normalized.notes, *plan.notes],
        timings=progress.timings,
    )
    return (DistanceMatrix if distances else Coordinates)(narrowed.matrix, unit, pool), report


def _optimize(space: Space, plan: Plan, progress: Progress) -> tuple[Objective, Descent]:
    with progress.stage("affinities", plan.rows):
        objective = build_objective(space, plan, progress.advance)
    with progress.stage("optimize", plan.iterations):
        descent = Descent(space, objective, plan)
        for step in schedule(plan):
            descent.take(step)
            progress.advance(1)
            if progress.wants_kl():
                progress.show_kl(objective.running_kl(descent.points))
    return objective, descent


def _import_plots() -> None:
    """matplotlib's slow import, while a large file is read. `_draw` meets any failure again."""
    with suppress(Exception):
        import_module("tsne_cli.plots.scatter")


def _draw(
    embedding: Matrix, report: Report, destinations: Destinations, progress: Progress
) -> None:
    if destinations.plot is None:
        return
    dataset = report.dataset
    labels = None if dataset.labels is None else dataset.labels[dataset.placed]
    title = "t-SNE" if is_stream(report.source) else f"t-SNE of {Path(report.source).name}"
    try:
        with progress.stage("plot"):
            from tsne_cli.plots.scatter import draw_scatter

            picture = draw_scatter(
                embedding, labels, dataset.label, title, destinations.plot_format
            )
            with _opened(destinations.plot, progress) as stream:
                stream.write(picture.content)
    except Exception as error:
        raise TsneError(
            f"The picture failed. {error}",
            f"The embedding is saved in {destinations.embedding.name}.",
        ) from error
    report.outputs["plot"] = destinations.plot
    report.warnings += picture.warnings


def _opened(output: Output, progress: Progress) -> AbstractContextManager[BinaryIO]:
    if output.is_stream:
        progress.clear()  # It may end on the terminal, where the bars would draw over it.
    return output.open()


def _write_report(report: Report, destinations: Destinations, progress: Progress) -> None:
    if destinations.report:
        report.outputs["report"] = destinations.report
        with _opened(destinations.report, progress) as stream:
            stream.write(report.to_json().encode())
