"""A map for each file: embed what is not done, draw it in the batch's colours, and sum up."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tsne_cli import data
from tsne_cli.engine.arrays import slices
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.batch import tasks
from tsne_cli.jobs.batch.colors import assign_colors
from tsne_cli.jobs.batch.inputs import Input, Inputs
from tsne_cli.jobs.batch.ledger import Ledger, stamp_of
from tsne_cli.jobs.batch.work import choices_in, job_for, with_absolute_paths
from tsne_cli.jobs.destinations import Plot, check_outputs, check_writing, optional_output
from tsne_cli.jobs.embed import check_settings
from tsne_cli.jobs.executors import Executor, Job, open_executor
from tsne_cli.jobs.output import Output, is_stream, make_folder
from tsne_cli.jobs.progress import Overview
from tsne_cli.jobs.tally import SCORES, Tally
from tsne_cli.settings import Settings
from tsne_cli.text import counted

MAPS_PER_SHEET = 64


@dataclass
class Entry:
    """One file on its way through the batch."""

    input: Input
    embedding: Path
    picture: Path | None
    scene: Path | None
    stamp: str
    noted: dict[str, Any] | None = None
    status: str = "unchanged"
    error: TsneError | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def made(self) -> list[Path]:
        return [self.embedding, *filter(None, [self.scene])]


def check_apart(settings: Settings) -> None:
    check_settings(settings)
    writing = settings.writing
    check_writing(writing)
    is_page = (writing.plot or "").lower().endswith(".html")
    single = {"--animate": writing.animate, "--save-model": writing.save_model, "A page": is_page}
    for name in (name for name, is_typed in single.items() if is_typed):
        raise UsageError(
            f"{name} is of one map, and a batch makes many", "Add --joint, or use embed."
        )
    for flag, typed in (("-o", writing.output), ("--plot", writing.plot)):
        if typed is not None and is_stream(typed):
            raise UsageError(f"{flag} {typed} is a stream, and a batch writes many files")


def embed_apart(inputs: Inputs, settings: Settings, force: bool, overview: Overview) -> Tally:
    writing, dry_run = settings.writing, settings.running.dry_run
    home = Path(writing.output) if writing.output else inputs.home
    ledger = Ledger(home, trusted=not force)
    table = Output(str(home / "batch.tsne.summary.csv"), "-o")
    report = optional_output(writing.report, "--report")
    sheet_name = writing.plot or str(home / "batch.tsne.sheet.png")
    sheet = None if writing.no_plot else Plot.at(Output(sheet_name, "--plot"))
    entries = [_entry(file, settings, sheet, ledger) for file in inputs.files]
    tally = Tally([], list(inputs.notes))

    if not dry_run:
        sources = [path for e in entries for path in data.input_files(str(e.input.path), settings)]
        with open_executor(settings.running) as executor:
            make_folder(ledger.folder)
            check_outputs({table: "csv", report: "json"} | dict([sheet] if sheet else []), sources)
            executor.require([ledger.folder, *sources])
            _embed(entries, settings, ledger, executor, overview)
            if sheet:
                _draw(entries, sheet, tally, settings, ledger, executor, overview)
        overview.clear()
    tally.lines = list(map(_line, entries))
    for entry in entries:
        warnings = entry.warnings + (entry.noted["warnings"] if entry.noted else [])
        tally.warnings += [f"{entry.input.name}: {warning}" for warning in warnings]
    if not dry_run:
        tally.write_table(table)
    files = [
        line | (e.noted["report"] if e.noted else {})
        for line, e in zip(tally.lines, entries, strict=True)
    ]
    tally.write_report(report, {"files": files})
    return tally


def _entry(file: Input, settings: Settings, sheet: Plot | None, ledger: Ledger) -> Entry:
    writing = settings.writing
    folder = Path(writing.output, file.name).parent if writing.output else file.path.parent
    entry = Entry(
        file,
        folder / f"{file.stem}.tsne.{writing.format or 'csv'}",
        folder / f"{file.stem}.tsne.{sheet.format}" if sheet else None,
        ledger.path(file.name, ".npz") if sheet else None,
        stamp_of(choices_in(settings), data.input_files(str(file.path), settings)),
    )
    entry.noted = ledger.recall(f"embed {file.name}", entry.stamp, entry.made)
    entry.status = "unchanged" if entry.noted else "to do"
    return entry


def _embed(
    entries: list[Entry], settings: Settings, ledger: Ledger, executor: Executor, overview: Overview
) -> None:
    jobs: dict[Job[dict[str, Any]], Entry] = {}
    for entry in (entry for entry in entries if not entry.noted):
        own = replace(settings.writing, output=str(entry.embedding), plot=None, report=None)
        source, sent = with_absolute_paths(str(entry.input.path), replace(settings, writing=own))
        work = partial(tasks.embed_file, source, sent, entry.scene and entry.scene.absolute())
        jobs[job_for(entry.input.name, work, data.input_files(source, sent))] = entry
    overview.begin("Embedding", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        entry = jobs[job]
        if isinstance(outcome, TsneError):
            entry.status, entry.error = "failed", outcome
        else:
            entry.status, entry.noted = "done", outcome
            ledger.note(f"embed {job.name}", entry.stamp, entry.made, outcome)


def _draw(
    entries: list[Entry],
    sheet: Plot,
    tally: Tally,
    settings: Settings,
    ledger: Ledger,
    executor: Executor,
    overview: Overview,
) -> None:
    mapped = [(entry, entry.noted) for entry in entries if entry.noted]
    kept = ledger.read("colors")
    colors = assign_colors(
        [n["classes"] for _, n in mapped], kept if isinstance(kept, dict) else {}
    )
    ledger.write("colors", colors)
    jobs: dict[Job[list[str]], tuple[Path, str, Entry | None]] = {}

    def plan(
        name: str, picture: Path, shown: list[tuple[Entry, Any]], work: Any, entry: Entry | None
    ) -> None:
        own = {label: colors[label] for _, n in shown for label in n["classes"] if label in colors}
        stamp = stamp_of((sorted(own.items()), [e.stamp for e, _ in shown]))
        if (warnings := ledger.recall(f"draw {name}", stamp, [picture])) is None:
            rows = sum(noted["report"]["input"]["rows"] for _, noted in shown)
            job = Job(name, partial(work, own, picture.absolute()), len(shown), 300 * rows)
            jobs[job] = picture, stamp, entry
        else:
            (entry or tally).warnings += warnings

    for entry, noted in mapped:
        assert entry.picture and entry.scene
        work = partial(tasks.draw_file, entry.scene.absolute())
        plan(entry.input.name, entry.picture, [(entry, noted)], work, entry)
    first, pages = Path(sheet.output.name), slices(len(mapped), MAPS_PER_SHEET)
    for number, page in enumerate(pages, 1):
        picture = (
            first
            if number == 1
            else first.with_stem(
                f"{first.stem}.tsne.{number}".replace(".tsne.sheet.tsne", ".tsne.sheet")
            )
        )
        title = f"t-SNE of {counted(len(mapped), 'file')}" + f", sheet {number} of {len(pages)}" * (
            len(pages) > 1
        )
        scenes = [(_caption(e, n), e.scene.absolute()) for e, n in mapped[page] if e.scene]
        plan(
            picture.name,
            picture,
            mapped[page],
            partial(tasks.draw_contact_sheet, title, dict(scenes)),
            None,
        )
        tally.outputs[f"sheet {number}"] = Output(str(picture), "--plot")

    overview.begin("Drawing", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        picture, stamp, owner = jobs[job]
        if not isinstance(outcome, TsneError):
            ledger.note(f"draw {job.name}", stamp, [picture], outcome)
            (owner or tally).warnings += outcome
            if owner and owner.status == "unchanged":
                owner.status = "redrawn"
        elif owner:
            owner.status, owner.error = "failed", outcome
        else:
            tally.error = outcome
            tally.outputs = {k: o for k, o in tally.outputs.items() if o.name != str(picture)}


def _caption(entry: Entry, noted: dict[str, Any]) -> str:
    report = noted["report"]
    rows, kept = counted(report["input"]["rows"], "row"), report["quality"]["neighbors_kept"]
    return f"{entry.input.name.replace(chr(10), ' ')}\n{rows}, {kept:.0%} of neighbours kept"


def _line(entry: Entry) -> dict[str, Any]:
    report = entry.noted["report"] if entry.noted else {"input": {}, "quality": {}}
    is_written = entry.noted or not entry.error
    return {
        "file": entry.input.name,
        "status": entry.status,
        "rows": report["input"].get("rows"),
        "features": report["input"].get("features"),
        **{score: report["quality"].get(score) for score in SCORES},
        "seconds": round(entry.noted["seconds"], 3) if entry.noted else None,
        "embedding": str(entry.embedding) if is_written else None,
        "plot": str(entry.picture) if entry.picture and not entry.error else None,
        "error": entry.error and entry.error.in_one_line(),
    }
