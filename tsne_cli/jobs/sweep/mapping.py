"""Making a sweep's maps, each as a job of its own."""

from functools import partial
from time import perf_counter

from tsne_cli.analysis.scores import scores_of
from tsne_cli.api.pipeline import Prepared, fit_with_findings
from tsne_cli.arrays import Array
from tsne_cli.data.write import write_embedding
from tsne_cli.data.write.output import Output
from tsne_cli.engine.fit import search_for, without_repeats
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.plan import FAST_BYTES_PER_NEIGHBOR, Plan
from tsne_cli.errors import TsneError
from tsne_cli.jobs.executors import Executor, Job
from tsne_cli.jobs.sweep.runs import Outcome, Run
from tsne_cli.matrices import values_of
from tsne_cli.progress import Overview, Progress
from tsne_cli.threads import open_pool


def make_maps(
    runs: list[Run],
    prepared: Prepared,
    outputs: dict[str, Output],
    executor: Executor,
    progress: Progress,
    overview: Overview,
) -> None:
    report, _, space, start, _ = prepared
    settings = report.settings
    search = None
    is_fast = runs[0].plan.method == "fast"
    if is_fast and all(without_repeats(space, run.plan)[0] is space for run in runs):
        with progress.stage("affinities", space.rows):
            most = max(run.plan.neighbors for run in runs)
            search = NeighborGraph.of(
                search_for(space, runs[0].plan, most), most, space.pool, progress.advance
            )
    jobs = {}
    for run in runs:
        plan = run.plan
        known = search and search.nearest(plan.neighbors)
        layout = None if plan.init == "random" else start
        work = partial(_make_map, space, plan, layout, known, settings.writing.fidelity)
        entries = plan.rows * (plan.neighbors if is_fast else plan.rows)
        memory = (
            2 * values_of((space.unreduced or space).matrix).nbytes
            + 3 * FAST_BYTES_PER_NEIGHBOR * entries
        )
        weight = (entries + 100 * plan.rows) * plan.iterations / 1000
        jobs[Job(run.name, work, weight, memory)] = run
    progress.clear()
    overview.begin("Mapping", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        if isinstance(outcome, TsneError):
            jobs[job].error = outcome
            continue
        jobs[job].outcome, format = outcome, settings.writing.format or "csv"
        with outputs[job.name].open(progress) as stream:
            write_embedding(stream, format, report.metadata, outcome.embedding, outcome.findings)
    overview.clear()


def _make_map(
    space: Space,
    plan: Plan,
    start: Array | None,
    search: NeighborGraph | None,
    wants_fidelity: bool,
    threads: int,
    progress: Progress,
) -> Outcome:
    started = perf_counter()
    with open_pool(threads) as pool:
        space = space.on(pool)
        result, findings = fit_with_findings(
            space, plan, progress, wants_fidelity, start=start, known=search
        )
        scores = scores_of(result, space, plan.dof)
    return Outcome(result.embedding, findings, scores, result.warnings, perf_counter() - started)
