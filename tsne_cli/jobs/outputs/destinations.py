"""Naming a job's outputs, and checking them all before any work is done."""

import os
import stat
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, cast, get_args

from tsne_cli.data.read.filenames import output_stem
from tsne_cli.data.write.output import Output, is_stream, status_of
from tsne_cli.errors import UsageError
from tsne_cli.jobs.outputs.names import Names, has_no_rival, longer_names
from tsne_cli.mentions import option
from tsne_cli.settings import STANDARD_STREAM, Format, PictureFormat, Settings, Writing

TEXT_FORMATS = ("csv", "tsv", "svg", "html", "json")
FILE_SUFFIXES = {f".{name}" for name in (*get_args(Format), "txt", "xlsx", "json", "gz", "png")}


class Plot(NamedTuple):
    output: Output
    format: PictureFormat

    @staticmethod
    def at(output: Output) -> Plot:
        return Plot(output, cast(PictureFormat, format_of(output, get_args(PictureFormat))))


@dataclass(frozen=True)
class Destinations:
    embedding: Output
    format: Format
    plots: list[Plot]
    animation: Output | None
    model: Output | None
    report: Output | None
    warnings: list[str]
    """Of names that were taken."""
    abundance: Output | None = None
    abundance_plot: Plot | None = None
    copies: Mapping[str, Output] = field(default_factory=dict)
    """Of a joint map's FCS files, by their names in it."""

    @property
    def outputs(self) -> list[Output]:
        plots = (plot.output for plot in (*self.plots, self.abundance_plot) if plot)
        others = self.animation, self.model, self.report, self.abundance
        return [self.embedding, *plots, *filter(None, others), *self.copies.values()]

    def figure(self, name: str) -> Plot:
        """It takes the map's format, so that both can go in one paper."""
        format = next((plot.format for plot in self.plots if plot.format != "html"), "png")
        return Plot.at(Output(f"{name}.{format}"))


def choose_destinations(
    source: str, settings: Settings, inputs: Iterable[str | Path], names: Names | None = None
) -> Destinations:
    """Without `names`, the settings name every output."""
    writing = settings.writing
    check_writing(settings)
    if names:
        writing = named_outputs(writing, source, [] if is_stream(source) else [source], names)
    embedding = Output(writing.output or "")
    chosen = Destinations(
        embedding,
        cast(Format, format_of(embedding, get_args(Format), writing.format)),
        [Plot.at(Output(name, "plot")) for name in writing.plot],
        optional_output(writing.animate, "animate"),
        optional_output(writing.save_model, "save_model"),
        optional_output(writing.report, "report"),
        names.warnings if names else [],
    )
    if writing.compare and not chosen.plots:
        raise UsageError(
            f"{option('compare')} draws, and a stream gets no picture",
            f"Name one with {option('plot')}.",
        )
    if chosen.format == "npy" and not chosen.plots:
        _check_nothing_beside(settings)

    formats: dict[Output | None, str] = {embedding: chosen.format, chosen.report: "json"}
    formats |= dict(chosen.plots)
    for output, known in ((chosen.animation, "gif"), (chosen.model, "npz")):
        if output:
            formats[output] = format_of(output, (known,))
    if settings.running.dry_run:
        formats = {
            o: f for o, f in formats.items() if o and (o is chosen.report or not o.is_stream)
        }
    check_outputs(formats, [source, *inputs])
    return chosen


def named_outputs(
    writing: Writing, source: str, owners: Sequence[str | Path], names: Names
) -> Writing:
    """With names for the embedding and the picture, where the user gave none."""
    if (output := writing.output) is None and is_stream(source):
        output = STANDARD_STREAM
    elif output is None:
        wanted = longer_names(beside(source, writing.format or "csv"), Path(source))
        output = str(names.choose(wanted, owners, has_no_rival(Path(source))))
    elif ".tsne." in Path(output).name:
        names.record(Path(output), owners)
    if writing.plot or writing.no_plot or is_stream(output) or not Path(output).name:
        return replace(writing, output=output)
    # A picture belongs to its embedding too, and is replaced when that is.
    namesake = Path(source if writing.output is None else output)
    picture = names.choose(longer_names(picture_name(Path(output)), namesake), [*owners, output])
    return replace(writing, output=output, plot=(str(picture),))


def only_plot(writing: Writing) -> str | None:
    """For the commands whose picture is one contact sheet."""
    if len(writing.plot) > 1:
        raise UsageError(f"{option('plot')} names the one contact sheet here", "Give it once.")
    return next(iter(writing.plot), None)


def check_writing(settings: Settings) -> None:
    writing = settings.writing
    for name, is_typed in (("plot", writing.plot), ("compare", writing.compare)):
        if writing.no_plot and is_typed:
            raise UsageError(
                f"{option(name)} and {option('no_plot')} contradict each other",
                "Drop one of the two.",
            )
    if writing.format == "npy" and writing.no_plot:
        _check_nothing_beside(settings)


def _check_nothing_beside(settings: Settings) -> None:
    """A model keeps the clusters, and a report tells of them and of the audit."""
    writing, analysis = settings.writing, settings.analysis
    unseen = {
        "fidelity": writing.fidelity,
        "clusters": analysis.wants_clusters and not (writing.save_model or writing.report),
        "audit": analysis.audit and not writing.report,
    }
    for name in filter(unseen.get, unseen):
        raise UsageError(
            f"{option(name)} has nowhere to go: NPY holds coordinates only, "
            "and there is no picture",
            "Write a table, or draw a picture.",
        )


def optional_output(name: str | None, chosen_by: str) -> Output | None:
    return None if name is None else Output(name, chosen_by)


def output_folder(typed: str | None, default: Path) -> Path:
    if typed is None:
        return default
    folder = Path(typed)
    if folder.suffix.lower() in FILE_SUFFIXES and not folder.is_dir() and not typed.endswith("/"):
        raise UsageError(
            f"{option('output')} {typed} is named like a file, and here it names a folder",
            f"Drop the suffix. In a batch with {option('joint', True)} it may also end in .csv, "
            ".tsv, .npy, .parquet or .h5ad.",
        )
    return folder


def shared_stem(embedding: str) -> str:
    """Of the files that go with an embedding: `out/a.tsne` for `out/a.tsne.joint.csv`."""
    path = picture_name(Path(embedding))
    return str(path.with_name(path.name.rpartition(".tsne.")[0] + ".tsne"))


def picture_name(embedding: Path, format: str = "png") -> Path:
    stem = embedding.stem if ".tsne." in embedding.name else f"{embedding.stem}.tsne"
    return embedding.with_name(f"{stem}.{format}")


def beside(source: str, ending: str) -> Path:
    """A name of ours next to an input."""
    # A source such as `.` has no name to stand beside until it is resolved.
    path = Path(source).resolve() if Path(source).name in ("", "..") else Path(source)
    return path.parent / f"{output_stem(str(path))}.tsne.{ending}"


def format_of(output: Output, known: tuple[str, ...], typed: str | None = None) -> str:
    suffix = Path(output.name).suffix.lower().removeprefix(".")
    if suffix in known and typed not in (None, suffix):
        raise UsageError(
            f"{option('format', typed)} contradicts {output.name}", f"Drop {option('format')}."
        )
    if suffix in known:
        return suffix
    if typed or output.is_stream:
        return typed or known[0]
    endings = " or .".join(filter(None, [", .".join(known[:-1]), known[-1]]))
    raise UsageError(
        f"Cannot tell a format from the name in {output.option} {output.name}",
        f"Give a file name that ends in .{endings}.",
    )


def check_outputs(formats: Mapping[Output | None, str], inputs: Iterable[str | Path]) -> None:
    """That each can be written, and is neither another of them nor an input."""
    outputs = [output for output in formats if output]
    check_apart_from(outputs, map(str, inputs))
    for output in outputs:
        output.check_writable()
        binary = formats[output] not in TEXT_FORMATS
        if binary and output.name == STANDARD_STREAM and sys.stdout.isatty():
            raise UsageError(
                f"{formats[output].upper()} is binary, and standard output is a terminal",
                f"Redirect it, or name a file with {output.option}.",
            )


def check_apart_from(outputs: list[Output], inputs: Iterable[str]) -> None:
    for one, other in combinations(outputs, 2):
        same_name = one.path == other.path and one.name != os.devnull
        if same_name or _same_file(one.status, other.status):
            place = "standard output" if STANDARD_STREAM in (one.name, other.name) else one.name
            raise UsageError(
                f"{one.option} and {other.option} would both write to {place}",
                "Give one of them a file of its own.",
            )
    for name in inputs:
        status = status_of(name, 0)
        for output in outputs:
            if status and stat.S_ISREG(status.st_mode) and _same_file(status, output.status):
                raise UsageError(
                    f"{name if output.is_stream else output.name} is an input, "
                    "and would be overwritten",
                    "Redirect to another file."
                    if output.is_stream
                    else f"Choose another name with {output.option}.",
                )


def _same_file(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    if one is None or other is None or stat.S_ISCHR(one.st_mode):
        return False
    return os.path.samestat(one, other)
