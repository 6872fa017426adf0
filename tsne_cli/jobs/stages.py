"""The stages that the commands share: preparing a dataset, optimising a map, and scoring it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsne_cli import data
from tsne_cli.engine import quality
from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.descent import Descent
from tsne_cli.engine.methods import build_objective
from tsne_cli.engine.native.first_run import compile_kernels, uncompiled_kernels
from tsne_cli.engine.neighbors import Search
from tsne_cli.engine.objective import Objective
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.pool import Pool
from tsne_cli.engine.projection import Prepared, check_pca, prepare
from tsne_cli.engine.schedule import schedule
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError
from tsne_cli.jobs.output import Output
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Preparation, Report
from tsne_cli.settings import Format, Settings
from tsne_cli.text import counted


class Ready(NamedTuple):
    report: Report
    normalized: data.Normalized
    prepared: Prepared


class Result(NamedTuple):
    embedding: Matrix
    objective: Objective
    warnings: list[str]

    def kl(self) -> float:
        return self.objective.kl(self.embedding[self.objective.order])


def make_ready(
    dataset: data.Dataset,
    source: str,
    settings: Settings,
    plan: Plan,
    pool: Pool,
    progress: Progress,
) -> Ready:
    check_pca(dataset.metric, settings.preparing.pca)
    if plan.method == "fast" and not settings.running.dry_run:
        compile_first(pool, progress)
    with progress.stage("prepare"):
        normalized = data.normalize(dataset, settings.preparing)
        typed = settings.preparing.pca
        components = normalized.components if typed is None else typed
        prepared = prepare(normalized.matrix, dataset.metric, components, pool)
    preparation = Preparation(
        features=normalized.matrix.shape[1],
        normalize=normalized.method,
        reason=normalized.reason,
        cofactor=normalized.normalizer.cofactor,
        components=prepared.components,
        variance_kept=prepared.variance_kept,
        metric=dataset.metric,
    )
    notes = [*dataset.notes, *normalized.notes, *plan.notes]
    report = Report(
        source,
        settings,
        released(dataset),
        preparation,
        pool.threads,
        notes,
        progress.timings,
        plan,
    )
    return Ready(report, normalized, prepared)


def released(dataset: data.Dataset) -> data.Dataset:
    """Without the input's own copy of the numbers, which nothing needs again."""
    return replace(dataset, features=np.empty((0, 0), np.float32))


def compile_first(pool: Pool, progress: Progress) -> None:
    if kernels := uncompiled_kernels():
        with progress.stage("compile", len(kernels)):
            compile_kernels(kernels, pool.threads, progress.advance)


def read_start(dataset: data.Dataset, source: str, settings: Settings) -> Array | None:
    """The layout of `--init FILE`, in the order of the dataset's rows."""
    if (path := settings.tsne.start_file) is None:
        return None
    start = data.read_map(path)
    layout = data.coordinates_for(dataset, start, source)[0]
    if layout.shape[1] > settings.tsne.dims:
        raise TsneError(
            f"{path} has {layout.shape[1]} coordinates, and --dims is {settings.tsne.dims}",
            f"Add --dims {layout.shape[1]}, or give a start with fewer.",
        )
    if absent := int((~np.isfinite(layout).all(axis=1)).sum()):
        raise TsneError(
            f"{path} has no place for {counted(absent, 'row')} of the input",
            "--init needs one for every row that is embedded.",
        )
    if not np.ptp(layout, axis=0).any():
        raise TsneError(f"{path} puts every row at one point", "Use --init pca or --init random.")
    return layout


def optimize(
    space: Space,
    plan: Plan,
    progress: Progress,
    start: Array | None = None,
    search: Search | None = None,
    watch: Callable[[int, Descent], None] | None = None,
) -> Result:
    """`search` gives neighbours that are known already. `watch` sees the map after each step."""
    with progress.stage("affinities", plan.rows):
        objective = build_objective(space, plan, progress.advance, search)
    with progress.stage("optimize", plan.iterations):
        descent = Descent(space, objective, plan, start)
        for number, step in enumerate(schedule(plan), 1):
            descent.take(step)
            progress.advance(1)
            if watch:
                watch(number, descent)
            if progress.wants_kl():
                progress.show_kl(objective.running_kl(descent.points))
    return Result(descent.embedding(), objective, objective.warnings + descent.warnings())


def scores(space: Space, result: Result) -> dict[str, float | None]:
    rows, nearest = result.objective.nearest_rows(
        quality.neighbor_count(space), quality.NEIGHBOR_ROWS
    )
    kept = quality.shares_kept(space, result.embedding, rows, nearest)
    return {
        "kl": result.kl(),
        "neighbors_kept": float(kept.mean(dtype=np.float64)),
        "distance_correlation": quality.distance_correlation(space, result.embedding),
    }


def write_map(
    output: Output,
    format: Format,
    dataset: data.Dataset,
    embedding: Matrix,
    findings: dict[str, Array],
    progress: Progress,
) -> None:
    """The map and the findings of the placed rows, on a line for every row."""
    columns = dataset.columns_of(findings)
    with output.open(progress) as stream:
        data.write_embedding(stream, format, dataset, dataset.on_every_line(embedding), columns)
