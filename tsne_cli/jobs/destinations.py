"""Naming a job's outputs, and checking them all before any work is done."""

import os
import stat
import sys
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import cast, get_args

from tsne_cli import data
from tsne_cli.errors import UsageError
from tsne_cli.jobs.output import Output, is_stream, status_of
from tsne_cli.settings import STANDARD_STREAM, Format, PictureFormat, Settings, Writing

TEXT_FORMATS = ("csv", "tsv", "svg", "json")


@dataclass(frozen=True)
class Destinations:
    embedding: Output
    format: Format
    plot: Output | None
    plot_format: PictureFormat
    report: Output | None


def choose_destinations(source: str, settings: Settings) -> Destinations:
    writing = settings.writing
    if writing.no_plot and writing.plot is not None:
        raise UsageError("--plot and --no-plot contradict each other", "Drop one of the two.")
    embedding = Output(_embedding_name(source, writing), "-o")
    plot_name = writing.plot
    if plot_name is None and not writing.no_plot and not embedding.is_stream:
        path = Path(embedding.name)
        plot_name = str(path.with_name(f"{path.stem.removesuffix('.tsne')}.tsne.png"))
    plot = None if plot_name is None else Output(plot_name, "--plot")
    chosen = Destinations(
        embedding,
        cast(Format, _format(embedding, get_args(Format), writing.format)),
        plot,
        cast(PictureFormat, _format(plot, get_args(PictureFormat)) if plot else "png"),
        None if writing.report is None else Output(writing.report, "--report"),
    )

    formats = {embedding: chosen.format, plot: chosen.plot_format, chosen.report: "json"}
    outputs = [output for output in formats if output]
    if settings.running.dry_run:
        outputs = [output for output in outputs if output is chosen.report or not output.is_stream]
    _check_apart(outputs, [source, *map(str, data.input_files(source, settings))])
    for output in outputs:
        output.check_writable()
        binary = formats[output] not in TEXT_FORMATS
        if binary and output.name == STANDARD_STREAM and sys.stdout.isatty():
            raise UsageError(
                f"{formats[output].upper()} is binary, and standard output is a terminal",
                f"Redirect it, or name a file with {output.flag}.",
            )
    return chosen


def _embedding_name(source: str, writing: Writing) -> str:
    if writing.output is not None:
        return writing.output
    if is_stream(source):
        return STANDARD_STREAM
    # A source such as `.` has no name to stand beside until it is resolved.
    path = Path(source).resolve() if Path(source).name in ("", "..") else Path(source)
    return str(path.parent / f"{data.output_stem(str(path))}.tsne.{writing.format or 'csv'}")


def _format(output: Output, known: tuple[str, ...], typed: str | None = None) -> str:
    suffix = Path(output.name).suffix.lower().removeprefix(".")
    if suffix in known and typed not in (None, suffix):
        raise UsageError(f"--format {typed} contradicts {output.name}", "Drop --format.")
    if suffix in known:
        return suffix
    if typed or output.is_stream:
        return typed or known[0]
    raise UsageError(
        f"Cannot tell a format from the name in {output.flag} {output.name}",
        f"Give a file name that ends in .{', .'.join(known[:-1])} or .{known[-1]}.",
    )


def _check_apart(outputs: list[Output], inputs: list[str]) -> None:
    for one, other in combinations(outputs, 2):
        same_name = one.path == other.path and one.name != os.devnull
        if same_name or _same_file(one.status, other.status):
            place = "standard output" if STANDARD_STREAM in (one.name, other.name) else one.name
            raise UsageError(
                f"{one.flag} and {other.flag} would both write to {place}",
                "Give one of them a file of its own.",
            )
    for name in inputs:
        status = status_of(name, 0)
        for output in outputs:
            if status and stat.S_ISREG(status.st_mode) and _same_file(status, output.status):
                raise UsageError(
                    f"{output.name} is an input, and would be overwritten",
                    f"Choose another name with {output.flag}.",
                )


def _same_file(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    if one is None or other is None or stat.S_ISCHR(one.st_mode):
        return False
    return os.path.samestat(one, other)
