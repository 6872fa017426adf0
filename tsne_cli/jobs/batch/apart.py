"""A map for each file: embed what is not done, draw it in the batch's colours, and sum up."""

from functools import partial
from pathlib import Path

from tsne_cli.api.pipeline import check_settings
from tsne_cli.data.combine.sample_sheet import read_sample_sheet
from tsne_cli.data.load import input_files
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.batch import tasks
from tsne_cli.jobs.batch.cache import BatchCache, stamp_of
from tsne_cli.jobs.batch.drawing import draw_batch
from tsne_cli.jobs.batch.entry import Entry, Record
from tsne_cli.jobs.batch.inputs import Input, Inputs
from tsne_cli.jobs.batch.work import choices_in, job_for, with_absolute_paths
from tsne_cli.jobs.executors import Executor, Job, open_executor
from tsne_cli.jobs.outputs.destinations import (
    Plot,
    check_outputs,
    check_writing,
    optional_output,
    output_folder,
)
from tsne_cli.jobs.outputs.job_summary import JobSummary
from tsne_cli.mentions import option
from tsne_cli.progress import Overview
from tsne_cli.settings import Settings

# Scaling columns that did not need it does little harm. Leaving mixed units maps one column.
SAFEST_FIRST = ("log", "standard", "none")


def check_apart(settings: Settings) -> None:
    check_settings(settings)
    writing = settings.writing
    check_writing(writing)
    single = {
        option("animate"): writing.animate,
        option("save_model"): writing.save_model,
        "A page": writing.is_page,
    }
    for name in (name for name, is_typed in single.items() if is_typed):
        raise UsageError(
            f"{name} is of one map, and a batch makes many",
            f"Add {option('joint', True)}, or use embed.",
        )
    for name, typed in (("output", writing.output), ("plot", writing.plot)):
        if typed is not None and is_stream(typed):
            raise UsageError(f"{option(name)} {typed} is a stream, and a batch writes many files")


def embed_apart(inputs: Inputs, settings: Settings, force: bool, overview: Overview) -> JobSummary:
    writing, dry_run = settings.writing, settings.running.dry_run
    home = output_folder(writing.output, inputs.home)
    if read_sample_sheet(
        {file.name: str(file.path) for file in inputs.files},
        settings.columns,
        settings.reading.encoding,
    ):
        raise UsageError(
            f"{settings.columns.labels} has a row for each file, and so labels no rows within one",
            f"Add {option('joint', True)}, to compare the files on one map.",
        )
    cache = BatchCache(home, trusted=not force)
    table = Output(str(home / "batch.tsne.summary.csv"))
    report = optional_output(writing.report, "report")
    sheet_name = writing.plot or str(home / "batch.tsne.sheet.png")
    sheet = None if writing.no_plot else Plot.at(Output(sheet_name, "plot"))
    entries = [_entry(file, settings, sheet, cache) for file in inputs.files]
    names, notes = [file.name for file in inputs.files], list(inputs.skipped.values())
    summary = JobSummary(settings.running.spelling, names, [], notes)

    if not dry_run:
        sources = [path for e in entries for path in input_files(str(e.input.path), settings)]
        with open_executor(settings.running, alone=len(entries) == 1) as executor:
            make_folder(cache.folder)
            check_outputs({table: "csv", report: "json"} | dict([sheet] if sheet else []), sources)
            executor.require([cache.folder, *sources])
            _embed({e: None for e in entries if not e.noted}, settings, cache, executor, overview)
            if redone := _out_of_step(entries):
                _embed(redone, settings, cache, executor, overview)
            if sheet:
                draw_batch(entries, Path(sheet_name), summary, cache, executor, overview)
        overview.clear()
    summary.lines = [entry.line() for entry in entries]
    for entry in entries:
        warnings = entry.warnings + (entry.noted["warnings"] if entry.noted else [])
        summary.warnings += [f"{entry.input.name}: {warning}" for warning in warnings]
    if not dry_run:
        summary.write_table(table)
    summary.write_report(report, {"files": [entry.line() | entry.report for entry in entries]})
    return summary


def _entry(file: Input, settings: Settings, sheet: Plot | None, cache: BatchCache) -> Entry:
    writing = settings.writing
    folder = Path(writing.output, file.name).parent if writing.output else file.path.parent
    entry = Entry(
        file,
        folder / f"{file.stem}.tsne.{writing.format or 'csv'}",
        folder / f"{file.stem}.tsne.{sheet.format}" if sheet else None,
        cache.path(file.name, ".npz"),
        stamp_of(choices_in(settings), input_files(str(file.path), settings)),
    )
    entry.noted = cache.recall(f"embed {file.name}", entry.stamp, entry.made)
    entry.status = "unchanged" if entry.noted else "to do"
    return entry


def _out_of_step(entries: list[Entry]) -> dict[Entry, str | None]:
    """The files that were not normalised as others with their columns were, and the method due."""
    records = {entry: entry.noted for entry in entries if entry.noted}
    chosen = {(record["layout"], record["own_method"]) for record in records.values()}
    redone: dict[Entry, str | None] = {}
    for entry, record in records.items():
        if record["own_method"] in SAFEST_FIRST:
            due = next(method for method in SAFEST_FIRST if (record["layout"], method) in chosen)
            if due != entry.report["settings"]["normalize"]:
                redone[entry] = due
    return redone


def _embed(
    entries: dict[Entry, str | None],
    settings: Settings,
    cache: BatchCache,
    executor: Executor,
    overview: Overview,
) -> None:
    jobs: dict[Job[Record], Entry] = {}
    for entry, method in entries.items():
        own = settings.updated(
            output=str(entry.embedding), plot=None, report=None, batch_method=method
        )
        source, sent = with_absolute_paths(str(entry.input.path), own)
        work = partial(tasks.embed_file, source, sent, entry.scene.absolute())
        jobs[job_for(entry.input.name, work, input_files(source, sent))] = entry
    overview.begin("Embedding", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        entry = jobs[job]
        if isinstance(outcome, TsneError):
            entry.status, entry.error, entry.noted = "failed", outcome, None
        else:
            outcome["own_method"] = (entry.noted or outcome)["own_method"]
            entry.status, entry.noted = "done", outcome
            cache.note(f"embed {job.name}", entry.stamp, entry.made, outcome)
