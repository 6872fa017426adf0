"""`tsne sweep`: one input under several settings, from one search for neighbours."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from tsne_cli import data
from tsne_cli.engine import likeness, quality
from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.plan import FAST_BYTES_PER_NEIGHBOR, Plan, largest_perplexity, make_plan
from tsne_cli.engine.pool import Pool, open_pool
from tsne_cli.engine.remembered import RememberedSearch
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs import pictures, stages
from tsne_cli.jobs.destinations import Plot, beside, check_outputs, check_writing, optional_output
from tsne_cli.jobs.embed import check_settings
from tsne_cli.jobs.executors import Executor, Job, open_executor
from tsne_cli.jobs.output import Output, is_stream, make_folder
from tsne_cli.jobs.progress import Overview, Progress
from tsne_cli.jobs.report import Report
from tsne_cli.jobs.tally import SCORES, Tally
from tsne_cli.plots.panels import LONGEST_TITLE, Sheet, thumbnail
from tsne_cli.settings import DEFAULT_PERPLEXITY, Look, Settings, Sweeping
from tsne_cli.text import printable

MOST_MAPS = 100


class Outcome(NamedTuple):
    embedding: Matrix
    findings: dict[str, Array]
    quality: dict[str, float | None]
    warnings: list[str]
    seconds: float


@dataclass
class Run:
    plan: Plan
    setting: tuple[str | None, str | None]
    """The perplexity, and the learning rate if rates are swept, as a user would type them."""
    outcome: Outcome | None = None
    error: TsneError | None = None

    @property
    def name(self) -> str:
        perplexity, rate = self.setting
        parts = perplexity and f"p{perplexity}", rate and f"lr{rate}", f"seed{self.plan.seed}"
        return "-".join(filter(None, parts))


class Swept(NamedTuple):
    report: Report
    tally: Tally
    names: list[str]
    agreements: list[dict[str, Any]]


def sweep(
    source: str, settings: Settings, sweeping: Sweeping, progress: Progress, overview: Overview
) -> Swept:
    folder, stem = _place(source, settings, sweeping)
    writing, format = settings.writing, settings.writing.format or "csv"
    table = Output(str(folder / f"{stem}.tsne.sweep.csv"), "-o")
    report_output = optional_output(writing.report, "--report")
    sheet_name = writing.plot or str(folder / f"{stem}.tsne.sheet.png")
    sheet = None if writing.no_plot else Plot.at(Output(sheet_name, "--plot"))
    inputs: list[str | Path] = [source, *data.input_files(source, settings)]

    with open_executor(settings.running) as executor, open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset = data.load(source, settings)
        data.check_format(format, dataset)
        runs = _runs(settings, sweeping, dataset.features.shape[0])
        outputs = {
            run.name: Output(str(folder / f"{stem}.tsne.{run.name}.{format}"), "-o") for run in runs
        }
        start = stages.read_start(dataset, source, settings)
        if not settings.running.dry_run:
            make_folder(folder)
            formats = {table: "csv", report_output: "json"} | dict.fromkeys(
                outputs.values(), format
            )
            check_outputs(formats | dict([sheet] if sheet else []), inputs)
        ready = stages.make_ready(dataset, source, settings, runs[0].plan, pool, progress)
        report, space = ready.report, ready.prepared.space
        del ready, dataset
        if not settings.running.dry_run:
            _run_all(runs, space, start, report, outputs, executor, progress, overview)
        agreements = _agreements(runs, pool)

    tally = Tally([_line(run, outputs[run.name]) for run in runs])
    tally.warnings = [f"{r.name}: {each}" for r in runs if r.outcome for each in r.outcome.warnings]
    try:
        if not settings.running.dry_run:
            tally.write_table(table)
        if sheet and any(run.outcome for run in runs):
            with pictures.failing_with(f"The maps are saved in {folder}."), progress.stage("plot"):
                contact = _sheet(runs, report, sweeping)
                tally.warnings += pictures.draw(contact, sheet, Look(), progress)
            tally.outputs["sheet"] = sheet.output
    finally:
        progress.clear()
        content = report.as_dict() | {"maps": tally.lines, "agreement": agreements}
        tally.write_report(report_output, content)
    return Swept(report, tally, [run.name for run in runs], agreements)


def _place(source: str, settings: Settings, sweeping: Sweeping) -> tuple[Path, str]:
    """The folder and the stem of the outputs, once the options are known to fit together."""
    writing, perplexity = settings.writing, next(iter(sweeping.perplexities), ())
    check_settings(replace(settings, tsne=replace(settings.tsne, perplexity=perplexity)))
    check_writing(writing)
    count = (len(sweeping.perplexities) or 3) * len(sweeping.learning_rates) * sweeping.seeds
    if count > MOST_MAPS:
        raise UsageError(f"That makes {count:,} maps, and the limit is {MOST_MAPS}", "List fewer.")
    if (writing.plot or "").lower().endswith(".html"):
        raise UsageError("A page is of one map, and a sweep makes many", "Use tsne plot on one.")
    if is_stream(writing.output or source):
        raise UsageError("A sweep writes many files, so it needs a folder", "Name one with -o.")
    stem = "input" if is_stream(source) else data.output_stem(source)
    return Path(writing.output or beside(source, "sweep")), stem


def suitable_perplexities(rows: int) -> list[float]:
    """From fine to coarse: 5, the default, and a scale that grows with the rows."""
    coarse = min(max(round(rows / 100, -1), 100), 300)
    wanted = (5, DEFAULT_PERPLEXITY, coarse) if rows > 120 else (2, 5, 15, DEFAULT_PERPLEXITY)
    largest = max(math.floor(largest_perplexity(rows)), 1)
    return sorted({float(min(perplexity, largest)) for perplexity in wanted})


def _runs(settings: Settings, sweeping: Sweeping, rows: int) -> list[Run]:
    first, scales = settings.tsne, list(sweeping.perplexities)
    scales = scales or ([()] if first.sigma else [(each,) for each in suitable_perplexities(rows)])
    runs = []
    for perplexity, rate, later in product(scales, sweeping.learning_rates, range(sweeping.seeds)):
        init = "random" if later else first.init
        options = replace(first, perplexity=perplexity, learning_rate=rate, seed=first.seed + later)
        typed_rate = "auto" if rate is None else f"{rate:.12g}"
        setting = (
            "+".join(f"{each:.12g}" for each in perplexity) or None,
            None if sweeping.learning_rates == (None,) else typed_rate,
        )
        runs.append(Run(make_plan(replace(options, init=init), rows), setting))
    return runs


def _run_all(
    runs: list[Run],
    space: Space,
    start: Array | None,
    report: Report,
    outputs: dict[str, Output],
    executor: Executor,
    progress: Progress,
    overview: Overview,
) -> None:
    settings = report.settings
    search = None
    if runs[0].plan.method == "fast":
        with progress.stage("affinities", space.rows):
            most = max(run.plan.neighbors for run in runs)
            search = RememberedSearch.of(space, most, progress.advance)
    jobs = {}
    for run in runs:
        plan = run.plan
        known = search and search.nearest(plan.neighbors)
        layout = None if plan.init == "random" else start
        work = partial(_make_map, space.sendable(), plan, layout, known, settings.writing.fidelity)
        entries = plan.rows * (plan.neighbors if search else plan.rows)
        memory = 2 * space.matrix.nbytes + 3 * FAST_BYTES_PER_NEIGHBOR * entries
        jobs[Job(run.name, work, (entries + 100 * plan.rows) * plan.iterations / 1000, memory)] = (
            run
        )
    progress.clear()
    overview.begin("Mapping", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        if isinstance(outcome, TsneError):
            jobs[job].error = outcome
            continue
        jobs[job].outcome, format = outcome, settings.writing.format or "csv"
        output, (embedding, findings, *_) = outputs[job.name], outcome
        stages.write_map(output, format, report.dataset, embedding, findings, progress)
    overview.clear()


def _make_map(
    rebuild: Callable[[Pool], Space],
    plan: Plan,
    start: Array | None,
    search: RememberedSearch | None,
    fidelity: bool,
    threads: int,
    progress: Progress,
) -> Outcome:
    started = perf_counter()
    with open_pool(threads) as pool:
        space = rebuild(pool)
        result = stages.optimize(space, plan, progress, start, search)
        findings = {"fidelity": quality.fidelity(space, result.embedding)} if fidelity else {}
        scores = stages.scores(space, result)
    return Outcome(result.embedding, findings, scores, result.warnings, perf_counter() - started)


def _agreements(runs: list[Run], pool: Pool) -> list[dict[str, Any]]:
    """How alike the seeds of each setting came out."""
    agreements = []
    for (perplexity, rate), own in groupby(runs, lambda run: run.setting):
        if len(maps := [run.outcome.embedding for run in own if run.outcome]) > 1:
            setting = {
                "perplexity": perplexity,
                "learning_rate": rate or "auto",
                "seeds": len(maps),
            }
            agreements.append(setting | likeness.agreement(maps, pool))
    return agreements


def _line(run: Run, output: Output) -> dict[str, Any]:
    return {
        "perplexity": run.setting[0],
        "learning_rate": run.setting[1] or "auto",
        "seed": run.plan.seed,
        "init": run.plan.init,
        **{score: run.outcome and run.outcome.quality[score] for score in SCORES},
        "seconds": run.outcome and round(run.outcome.seconds, 3),
        "embedding": None if run.error else output.name,
        "error": run.error and run.error.in_one_line(),
    }


def _sheet(runs: list[Run], report: Report, sweeping: Sweeping) -> Sheet:
    """Every map lies as the middle setting's first does, which is likest to them all."""
    done = [(run, run.outcome) for run in runs if run.outcome]
    firsts = [outcome for run, outcome in done if run.plan.seed == done[0][0].plan.seed]
    reference = firsts[len(firsts) // 2].embedding
    scene = pictures.scene_of(report.dataset, report.source, reference, {})
    coloring = scene.colorings()[0]
    panels = []
    for run, outcome in done:
        (perplexity, rate), (kl, kept, correlation) = run.setting, outcome.quality.values()
        parts = (
            perplexity and f"perplexity {perplexity}",
            rate and f"rate {rate}",
            f"seed {run.plan.seed}",
        )
        caption = (
            f"{', '.join(filter(None, parts))}\nneighbours kept {kept:.2f}, KL {kl:.2f}\n"
            f"distance correlation {correlation or 0:.2f}"
        )
        points = likeness.turned_to_match(outcome.embedding, reference)
        panels.append(thumbnail(caption, points, coloring))
    # A row for each setting, with its seeds or its rates across.
    across = sweeping.seeds if sweeping.seeds > 1 else len(sweeping.learning_rates)
    is_grid = 1 < across <= 8 and len(done) == len(runs) <= 8 * across
    return Sheet(
        printable(scene.title, LONGEST_TITLE), panels, across if is_grid else None, coloring
    )
