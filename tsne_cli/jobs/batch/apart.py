"""A map for each file: embed what is not done, draw it in the batch's colours, and sum up."""

import os
from contextlib import suppress
from pathlib import Path

from tsne_cli.api.pipeline import check_settings
from tsne_cli.data.combine.sample_sheet import read_sample_sheet
from tsne_cli.data.load import input_files
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import UsageError
from tsne_cli.jobs.batch.cache import BatchCache, stamp_of
from tsne_cli.jobs.batch.drawing import draw_batch
from tsne_cli.jobs.batch.embedding import Embedding
from tsne_cli.jobs.batch.entry import Entry
from tsne_cli.jobs.batch.inputs import Input, Inputs
from tsne_cli.jobs.batch.work import choices_in
from tsne_cli.jobs.executors import open_executor
from tsne_cli.jobs.outputs.destinations import (
    Plot,
    check_outputs,
    check_writing,
    format_of,
    only_plot,
    optional_output,
    output_folder,
    picture_name,
)
from tsne_cli.jobs.outputs.job_summary import JobSummary
from tsne_cli.jobs.outputs.names import Names, longer_names, open_names
from tsne_cli.mentions import option
from tsne_cli.progress import Overview
from tsne_cli.settings import Batching, Settings
from tsne_cli.text import listed

# Scaling columns that did not need it does little harm. Leaving mixed units maps one column.
SAFEST_FIRST = ("log", "standard", "none")


def check_batch(settings: Settings, batching: Batching) -> None:
    if batching.joint and batching.align:
        raise UsageError(
            f"{option('joint', True)} makes one map, and {option('align', True)} one for each file",
            "Drop one of the two.",
        )
    if batching.joint:
        return
    check_settings(settings)
    writing = settings.writing
    check_writing(settings)
    single = {
        option("animate"): writing.animate and not batching.align,
        option("save_model"): writing.save_model,
        "A page": writing.is_page,
    }
    for name in (name for name, is_typed in single.items() if is_typed):
        raise UsageError(
            f"{name} is of one map, and a batch makes many",
            f"Add {option('joint', True)}, or use embed.",
        )
    for name, typed in (
        ("output", writing.output),
        ("plot", only_plot(writing)),
        ("animate", writing.animate),
    ):
        if typed is not None and is_stream(typed):
            raise UsageError(f"{option(name)} {typed} is a stream, and a batch writes many files")


def embed_apart(
    inputs: Inputs, settings: Settings, batching: Batching, overview: Overview
) -> JobSummary:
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
    cache = BatchCache(home, trusted=not batching.force)
    report = optional_output(writing.report, "report")
    animation = optional_output(writing.animate, "animate")
    gif: dict[Output | None, str] = {animation: format_of(animation, ("gif",))} if animation else {}
    with open_names(dry_run) as names:
        table = Output(str(inputs.own_file(home / "batch.tsne.summary.csv", names)))
        sheet = None
        if not writing.no_plot:
            sheet_name = only_plot(writing) or inputs.own_file(home / "batch.tsne.sheet.png", names)
            sheet = Plot.at(Output(str(sheet_name), "plot"))
        # An aligned map depends on all that come before it.
        entries = [
            _entry(
                file, inputs.files[:place] if batching.align else [], settings, sheet, cache, names
            )
            for place, file in enumerate(inputs.files)
        ]
    notes = list(inputs.skipped.values())
    summary = JobSummary(settings.running.spelling, [file.name for file in inputs.files], [], notes)
    summary.warnings, summary.error = names.warnings, inputs.unreadable
    earlier = [entry for entry in entries if entry.embedding.exists()]

    if not dry_run:
        sources = [path for e in entries for path in input_files(str(e.input.path), settings)]
        with open_executor(
            settings.running, len(entries) == 1 or batching.align, settings.tsne.device
        ) as executor:
            make_folder(cache.folder)
            check_outputs(
                {table: "csv", report: "json", **gif, **dict([sheet] if sheet else [])}, sources
            )
            executor.require([cache.folder, *sources])
            embedding = Embedding(entries, settings, batching.align, cache, executor, overview)
            embedding.run({entry: None for entry in entries if not entry.noted})
            if redone := _out_of_step(entries):
                embedding.run(redone)
            if sheet or animation:
                draw_batch(
                    entries, sheet and sheet.output, animation, summary, cache, executor, overview
                )
        overview.clear()
    summary.lines = [entry.line() for entry in entries]
    if replaced := [entry.embedding.name for entry in earlier if entry.is_new]:
        summary.notes.append(f"replaced the earlier {listed(replaced)}")
    for entry in entries:
        warnings = entry.warnings + (entry.noted["warnings"] if entry.noted else [])
        summary.warnings += [f"{entry.input.name}: {warning}" for warning in warnings]
    if not dry_run:
        summary.write_table(table)
    summary.write_report(report, {"files": [entry.line() | entry.report for entry in entries]})
    return summary


def _entry(
    file: Input,
    earlier: list[Input],
    settings: Settings,
    sheet: Plot | None,
    cache: BatchCache,
    names: Names,
) -> Entry:
    writing = settings.writing
    folder = Path(writing.output, file.name).parent if writing.output else file.path.parent
    wanted = folder / f"{file.stem}.tsne.{writing.format or 'csv'}"

    def key_of(path: Path) -> str:
        return file.name if path == wanted else f"{file.name} as {path.name}"

    def is_own(path: Path) -> bool:
        """Beside the input its stem is its own. Elsewhere the folder's cache may know."""
        with suppress(TypeError, KeyError):
            source = cache.read(f"embed {key_of(path)}")["noted"]["report"]["input"]["source"]
            return os.path.realpath(str(source)) == os.path.realpath(file.path)
        return folder.resolve() == file.path.parent.resolve()

    embedding = names.choose(longer_names(wanted, file.path), [file.path], is_own, alone=True)
    pictures = sheet and longer_names(picture_name(embedding, sheet.format), file.path)
    entry = Entry(
        file,
        key_of(embedding),
        embedding,
        names.choose(pictures, [file.path, embedding], alone=True) if pictures else None,
        cache.path(key_of(embedding), ".npz"),
        stamp_of(
            choices_in(settings),
            [p for f in (*earlier, file) for p in input_files(str(f.path), settings)],
        ),
    )
    entry.noted = cache.recall(f"embed {entry.key}", entry.stamp, entry.made)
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
