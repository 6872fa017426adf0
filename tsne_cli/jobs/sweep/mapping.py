"""Making a sweep's maps, each as a job of its own."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

from tsne_cli.engine import quality
from tsne_cli.engine.arrays import Array
from tsne_cli.engine.plan import FAST_BYTES_PER_NEIGHBOR, Plan
from tsne_cli.engine.pool import Pool, open_pool
from tsne_cli.engine.remembered import RememberedSearch
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError
from tsne_cli.jobs import stages
from tsne_cli.jobs.executors import Executor, Job
from tsne_cli.jobs.output import Output
from tsne_cli.jobs.progress import Overview, Progress
from tsne_cli.jobs.report import Report
from tsne_cli.jobs.sweep.runs import Outcome, Run


def make_maps(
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
