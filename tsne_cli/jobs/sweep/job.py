"""A sweep from its input to its files."""

from pathlib import Path
from typing import Any, NamedTuple

from tsne_cli.api.pipeline import check_settings, listed_neighbors, prepare
from tsne_cli.api.report import Report
from tsne_cli.data.load import input_files, load_dataset
from tsne_cli.data.read.filenames import output_stem
from tsne_cli.data.write import check_format
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import UsageError
from tsne_cli.jobs.executors import open_executor
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.destinations import (
    Plot,
    beside,
    check_outputs,
    check_writing,
    only_plot,
    optional_output,
    output_folder,
)
from tsne_cli.jobs.outputs.job_summary import SCORES, JobSummary
from tsne_cli.jobs.outputs.names import longer_names, open_names
from tsne_cli.jobs.sweep.comparing import agreements_of, contact_sheet
from tsne_cli.jobs.sweep.mapping import make_maps
from tsne_cli.jobs.sweep.runs import Run, plan_runs
from tsne_cli.mentions import option
from tsne_cli.progress import Overview, Progress
from tsne_cli.settings import Settings, Sweeping
from tsne_cli.threads import open_pool

MOST_MAPS = 100


class Swept(NamedTuple):
    report: Report
    summary: JobSummary
    agreements: list[dict[str, Any]]


def sweep(
    source: str, settings: Settings, sweeping: Sweeping, progress: Progress, overview: Overview
) -> Swept:
    folder, stem = _place(source, settings, sweeping)
    writing, format = settings.writing, settings.writing.format or "csv"
    with open_names(settings.running.dry_run) as names:
        wanted = longer_names(folder / f"{stem}.tsne.sweep.csv", Path(source))
        table = Output(str(names.choose(wanted, [source])))
    stem = Path(table.name).name.rpartition(".tsne.")[0]
    report_output = optional_output(writing.report, "report")
    sheet_name = only_plot(writing) or str(folder / f"{stem}.tsne.sheet.png")
    sheet = None if writing.no_plot else Plot.at(Output(sheet_name, "plot"))
    inputs: list[str | Path] = [source, *input_files(source, settings)]

    with (
        open_executor(settings.running, device=settings.tsne.device) as executor,
        open_pool(settings.running.threads) as pool,
    ):
        with progress.stage("read"):
            dataset = load_dataset(source, settings)
        check_format(format, dataset.metadata)
        runs = plan_runs(
            settings, sweeping, dataset.features.matrix.shape[0], listed_neighbors(dataset.features)
        )
        outputs = {
            run.name: Output(str(folder / f"{stem}.tsne.{run.name}.{format}")) for run in runs
        }
        if not settings.running.dry_run:
            make_folder(folder)
            formats = {table: "csv", report_output: "json"} | dict.fromkeys(
                outputs.values(), format
            )
            check_outputs(formats | dict([sheet] if sheet else []), inputs)
        prepared = prepare(dataset, settings, pool, progress, runs[0].plan, keep_features=False)
        report = prepared.setup
        del dataset
        if not settings.running.dry_run:
            make_maps(runs, prepared, outputs, executor, progress, overview)
        agreements = agreements_of(runs, pool)

    lines = [_line(run, outputs[run.name]) for run in runs]
    summary = JobSummary(settings.running.spelling, list(outputs), lines)
    summary.warnings = names.warnings + [
        f"{r.name}: {each}" for r in runs if r.outcome for each in r.outcome.warnings
    ]
    try:
        if not settings.running.dry_run:
            summary.write_table(table)
        if sheet and any(run.outcome for run in runs):
            with pictures.failing_with(f"The maps are saved in {folder}."), progress.stage("plot"):
                contact = contact_sheet(runs, report.metadata, sweeping)
                summary.warnings += pictures.draw(contact, sheet, progress)
            summary.outputs["sheet"] = sheet.output
    finally:
        progress.clear()
        content = report.as_dict() | {"maps": summary.lines, "agreement": agreements}
        summary.write_report(report_output, content)
    return Swept(report, summary, agreements)


def _place(source: str, settings: Settings, sweeping: Sweeping) -> tuple[Path, str]:
    """The folder and the stem of the outputs, once the options are known to fit together."""
    writing, perplexity = settings.writing, next(iter(sweeping.perplexities), ())
    check_settings(settings.updated(perplexity=perplexity))
    check_writing(settings)
    count = (len(sweeping.perplexities) or 3) * sweeping.variants * sweeping.seeds
    if count > MOST_MAPS:
        raise UsageError(f"That makes {count:,} maps, and the limit is {MOST_MAPS}", "List fewer.")
    if writing.is_page:
        raise UsageError("A page is of one map, and a sweep makes many", "Use tsne plot on one.")
    if is_stream(writing.output or source):
        raise UsageError(
            "A sweep writes many files, so it needs a folder", f"Name one with {option('output')}."
        )
    stem = "input" if is_stream(source) else output_stem(source)
    return output_folder(writing.output, beside(source, "sweep")), stem


def _line(run: Run, output: Output) -> dict[str, Any]:
    return run.setting.as_line() | {
        "seed": run.plan.seed,
        "init": run.plan.init,
        **{score: run.outcome and run.outcome.quality[score] for score in SCORES},
        "seconds": run.outcome and round(run.outcome.seconds, 3),
        "embedding": None if run.error else output.name,
        "error": run.error and run.error.in_one_line(),
    }
