"""A joint map: one map of all the files."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from tsne_cli.api.pipeline import check_settings
from tsne_cli.api.report import Report
from tsne_cli.data.combine.joint import load_together
from tsne_cli.data.load import input_files
from tsne_cli.data.write.output import Output, is_stream, make_folder
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.batch.cache import BatchCache, stamp_of
from tsne_cli.jobs.batch.discovery import LABELS
from tsne_cli.jobs.batch.inputs import Inputs
from tsne_cli.jobs.batch.work import choices_in, job_for, with_absolute_paths
from tsne_cli.jobs.embed import embed_to
from tsne_cli.jobs.executors import open_executor
from tsne_cli.jobs.outputs.destinations import (
    Destinations,
    beside,
    check_outputs,
    choose_destinations,
    named_outputs,
    output_folder,
    shared_stem,
)
from tsne_cli.jobs.outputs.names import Names, open_names
from tsne_cli.mentions import option
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Overview, Progress
from tsne_cli.settings import Format, Settings


def embed_together(
    inputs: Inputs, settings: Settings, force: bool, progress: Progress
) -> tuple[Report, Scene | None] | None:
    """`None` if the outputs of the same files and options are there already."""
    check_settings(settings)
    sources, running = sources_of(inputs), settings.running
    with open_names(running.dry_run) as names:
        writing = _with_output(inputs, settings, names).writing
        writing = named_outputs(writing, "", [file.path for file in inputs.files], names)
    settings = replace(settings, writing=writing)
    paths = [path for source in sources.values() for path in input_files(source, settings)]
    chosen = joint_destinations(sources, settings, paths)
    made = [output.path for output in chosen.outputs]
    has_streams = any(output.is_stream for output in chosen.outputs)
    if has_streams and running.scheduler:
        raise UsageError("A worker of the cluster cannot write to a stream here", "Name a file.")

    is_noted = not (has_streams or running.dry_run)
    cache = BatchCache(chosen.embedding.path.parent, trusted=is_noted and not force)
    name, stamp = f"joint {made[0].name}", stamp_of((choices_in(settings), list(sources)), paths)
    if cache.recall(name, stamp, made):
        return None
    if running.scheduler is None or running.dry_run:
        report, scene = _embed(sources, settings, running.threads, progress)
    else:
        sent = {name: with_absolute_paths(path, settings)[0] for name, path in sources.items()}
        work = partial(_embed, sent, with_absolute_paths("", settings)[1])
        with (
            open_executor(running, device=settings.tsne.device) as executor,
            progress.stage("optimize"),
        ):
            executor.require([*paths, made[0].parent])
            [(_, outcome)] = executor.run([job_for(name, work, paths)], Overview())
        if isinstance(outcome, TsneError):
            raise outcome
        report, scene = outcome
    if is_noted:
        cache.note(name, stamp, made, True)
        cache.claim(made[0])
    skipped = [note for kind, note in inputs.skipped.items() if kind == LABELS]
    return replace(report, warnings=[*names.warnings, *report.warnings, *skipped]), scene


def sources_of(inputs: Inputs) -> dict[str, str]:
    if inputs.unreadable:  # A sample that is missing from a joint map would change what it shows.
        raise inputs.unreadable
    return {file.name: str(file.path) for file in inputs.files}


def joint_table(format: Format | None) -> str:
    return f"batch.tsne.joint.{'csv' if format in (None, 'fcs') else format}"


def joint_destinations(
    sources: dict[str, str], settings: Settings, inputs: list[Path]
) -> Destinations:
    """FCS copies go beside a CSV of the whole map, and so does the abundance of the clusters."""
    writing, is_dry = settings.writing, settings.running.dry_run
    has_copies = writing.format == "fcs"
    to = choose_destinations(
        next(iter(sources.values())),
        settings.updated(format=None) if has_copies else settings,
        inputs,
    )
    if to.format == "fcs" or (has_copies and to.embedding.is_stream):
        raise UsageError(
            "fcs output is a copy of each input, so it needs a folder",
            f"Give {option('format', 'fcs')}, and a folder with {option('output')}.",
        )
    if settings.analysis.wants_clusters and not to.embedding.is_stream:
        stem = f"{shared_stem(to.embedding.name)}.abundance"
        to = replace(
            to,
            abundance=Output(f"{stem}.csv"),
            abundance_plot=to.figure(stem) if to.plots else None,
        )
    if has_copies and not is_dry:
        paths = {
            name: Path(to.embedding.name).parent / beside(name, "joint.fcs") for name in sources
        }
        for path in paths.values():
            make_folder(path.parent)
        to = replace(to, copies={name: Output(str(path)) for name, path in paths.items()})
    if not is_dry:
        check_outputs(dict.fromkeys(to.outputs, "csv"), inputs)
    return to


def _with_output(inputs: Inputs, settings: Settings, names: Names) -> Settings:
    """The output names the table if it ends as one does, and otherwise its folder."""
    output, format = settings.writing.output, settings.writing.format
    if output and (is_stream(output) or Path(output).suffix.lower()[1:] in get_args(Format)):
        return settings
    folder = output_folder(output, inputs.home)
    if not settings.running.dry_run:
        make_folder(folder)
    table = (folder if folder.exists() else Path()) / joint_table(format)
    return settings.updated(output=str(inputs.own_file(table, names)))


def _embed(
    sources: dict[str, str], settings: Settings, threads: int | None, progress: Progress
) -> tuple[Report, Scene | None]:
    to = joint_destinations(sources, settings, [])
    return embed_to(
        to, partial(load_together, sources), settings.updated(threads=threads), progress
    )
