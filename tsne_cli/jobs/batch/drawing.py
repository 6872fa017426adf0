"""A batch's pictures and contact sheets, in colours that hold across them all."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tsne_cli.arrays import slices
from tsne_cli.data.write.output import Output
from tsne_cli.errors import TsneError
from tsne_cli.jobs.batch import tasks
from tsne_cli.jobs.batch.cache import BatchCache, stamp_of
from tsne_cli.jobs.batch.colors import assign_colors
from tsne_cli.jobs.batch.entry import Entry
from tsne_cli.jobs.executors import Executor, Job
from tsne_cli.jobs.outputs.job_summary import JobSummary
from tsne_cli.progress import Overview
from tsne_cli.text import counted, printable

MAPS_PER_SHEET = 64
CAPTION_WIDTH = 32
BYTES_PER_POINT = 300


class WantedPicture(NamedTuple):
    name: str
    path: Path
    shown: list[Entry]
    draw: Callable[..., list[str]]
    """Takes the colours and the path, and then what every job takes."""
    owner: Entry | None


def draw_batch(
    entries: list[Entry],
    sheet: Output | None,
    animation: Output | None,
    summary: JobSummary,
    cache: BatchCache,
    executor: Executor,
    overview: Overview,
) -> None:
    mapped = [entry for entry in entries if entry.noted]
    kept = cache.read("colors")
    colors = assign_colors([e.classes for e in mapped], kept if isinstance(kept, dict) else {})
    cache.write("colors", colors)

    pictures, jobs = [], {}
    if sheet:
        _remove_spare_sheets(Path(sheet.name), len(slices(len(mapped), MAPS_PER_SHEET)), cache)
        pictures += [*_pictures(mapped), *_sheets(mapped, Path(sheet.name))]
    if animation and mapped:
        path = Path(animation.name)
        draw = partial(tasks.draw_in_turn, {e.input.name: e.scene.absolute() for e in mapped})
        pictures.append(WantedPicture(path.name, path, mapped, draw, None))
    for wanted in pictures:
        own = {name: colors[name] for e in wanted.shown for name in e.classes if name in colors}
        stamp = stamp_of((sorted(own.items()), [(e.input.name, e.stamp) for e in wanted.shown]))
        warnings = cache.recall(f"draw {wanted.name}", stamp, [wanted.path])
        if warnings is None:
            rows = sum(entry.report["input"]["rows"] for entry in wanted.shown)
            work = partial(wanted.draw, own, wanted.path.absolute())
            output = Output(str(wanted.path), "plot")
            job = Job(wanted.name, work, len(wanted.shown), BYTES_PER_POINT * rows)
            jobs[job] = wanted, stamp, output
        else:
            (wanted.owner or summary).warnings += warnings

    overview.begin("Drawing", len(jobs))
    for job, outcome in executor.run(list(jobs), overview):
        (name, path, _, _, owner), stamp, output = jobs[job]
        if isinstance(outcome, TsneError):
            (owner or summary).error = outcome
            if owner:
                owner.status = "failed"
            continue
        cache.note(f"draw {name}", stamp, [path], outcome)
        (owner or summary).warnings += outcome
        if owner is None:
            summary.outputs[name] = output
        elif owner.status == "unchanged":
            owner.status = "redrawn"


def _pictures(mapped: list[Entry]) -> Iterator[WantedPicture]:
    for entry in mapped:
        assert entry.picture
        draw = partial(tasks.draw_file, entry.scene.absolute())
        yield WantedPicture(entry.key, entry.picture, [entry], draw, entry)


def _sheets(mapped: list[Entry], first: Path) -> Iterator[WantedPicture]:
    pages = slices(len(mapped), MAPS_PER_SHEET)
    for number, page in enumerate(pages, 1):
        path = _sheet_path(first, number)
        title = f"t-SNE of {counted(len(mapped), 'file')}"
        title += f", sheet {number} of {len(pages)}" * (len(pages) > 1)
        scenes = {_caption(entry): entry.scene.absolute() for entry in mapped[page]}
        draw = partial(tasks.draw_contact_sheet, title, scenes)
        yield WantedPicture(path.name, path, mapped[page], draw, None)


def _sheet_path(first: Path, number: int) -> Path:
    """Only the first name was the user's choice, so the others hold `.tsne.`."""
    stem = first.stem if ".tsne." in first.name else f"{first.stem}.tsne"
    return first if number == 1 else first.with_stem(f"{stem}.{number}")


def _remove_spare_sheets(first: Path, needed: int, cache: BatchCache) -> None:
    """Those of an earlier, larger batch."""
    for number in count(max(needed, 1) + 1):
        path = _sheet_path(first, number)
        if not (cache.read(f"draw {path.name}") and path.is_file()):
            return
        path.unlink()


def _caption(entry: Entry) -> str:
    rows, kept = entry.report["input"]["rows"], entry.report["quality"]["neighbors_kept"]
    # Names differ anywhere along their length, so a long one is folded rather than cut.
    name = printable(entry.input.name, 3 * CAPTION_WIDTH)
    folded = "\n".join(name[piece] for piece in slices(len(name), CAPTION_WIDTH))
    return f"{folded}\n{counted(rows, 'row')}, {kept:.0%} of neighbours kept"
