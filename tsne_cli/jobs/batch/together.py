"""A joint map: one map of all the files."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from tsne_cli.api.pipeline import check_settings
from tsne_cli.api.report import Report
from tsne_cli.data.combine.joint import load_together
from tsne_cli.data.load import input_files
from tsne_cli.data.write.output import is_stream, make_folder
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.batch.cache import BatchCache, stamp_of
from tsne_cli.jobs.batch.discovery import LABELS
from tsne_cli.jobs.batch.inputs import Inputs
from tsne_cli.jobs.batch.work import choices_in, job_for, with_absolute_paths
from tsne_cli.jobs.embed import embed_to
from tsne_cli.jobs.executors import open_executor
from tsne_cli.jobs.outputs.destinations import choose_destinations, named_outputs, output_folder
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
    if inputs.unreadable:  # A sample that is missing from a joint map would change what it shows.
        raise inputs.unreadable
    running = settings.running
    with open_names(running.dry_run) as names:
        writing = _with_output(inputs, settings, names).writing
        writing = named_outputs(writing, "", [file.path for file in inputs.files], names)
    settings = replace(settings, writing=writing)
    sources = {file.name: str(file.path) for file in inputs.files}
    paths = [path for source in sources.values() for path in input_files(source, settings)]
    chosen = choose_destinations(str(inputs.files[0].path), settings, paths)
    if chosen.format in ("fcs", "h5ad"):
        raise UsageError(
            f"{chosen.format} output is a copy of one input, and {option('joint', True)} has many",
            "Write csv, tsv, npy or parquet instead.",
        )
    outputs = [
        chosen.embedding,
        *(plot.output for plot in chosen.plots),
        chosen.animation,
        chosen.model,
    ]
    made = [output.path for output in (*outputs, chosen.report) if output]
    has_streams = any(output and output.is_stream for output in (*outputs, chosen.report))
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
        with open_executor(running) as executor, progress.stage("optimize"):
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


def _with_output(inputs: Inputs, settings: Settings, names: Names) -> Settings:
    """The output names the table if it ends as one does, and otherwise its folder."""
    output, format = settings.writing.output, settings.writing.format
    if output and (is_stream(output) or Path(output).suffix.lower()[1:] in get_args(Format)):
        return settings
    folder = output_folder(output, inputs.home)
    if not settings.running.dry_run:
        make_folder(folder)
    table = (folder if folder.exists() else Path()) / f"batch.tsne.joint.{format or 'csv'}"
    return settings.updated(output=str(inputs.own_file(table, names)))


def _embed(
    sources: dict[str, str], settings: Settings, threads: int | None, progress: Progress
) -> tuple[Report, Scene | None]:
    to = choose_destinations(next(iter(sources.values())), settings, [])
    return embed_to(
        to, partial(load_together, sources), settings.updated(threads=threads), progress
    )
