"""Describing a batch's work: to the ledger, and to a worker that may be on another machine."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tsne_cli.data.source import COMPRESSION_SUFFIXES
from tsne_cli.jobs.executors.job import Job, Result
from tsne_cli.jobs.output import status_of
from tsne_cli.jobs.progress import Progress
from tsne_cli.settings import Settings

EXPANSION = 5
# The peak memory of a job over its input's size: about 6 for a wide table, and more for a narrow.
BYTES_PER_BYTE = 20


def choices_in(settings: Settings) -> tuple[object, ...]:
    """All that can change a file's embedding or scene. Other files count by their content."""
    writing = settings.writing
    columns = replace(settings.columns, labels="" if settings.columns.labels else None)
    tsne = replace(settings.tsne, init="") if settings.tsne.start_file else settings.tsne
    return columns, settings.reading, settings.preparing, tsne, writing.fidelity, writing.compare


def job_for(
    name: str, work: Callable[[int, Progress], Result], inputs: Iterable[Path]
) -> Job[Result]:
    weight = sum(
        status.st_size * (EXPANSION if path.suffix.lower() in COMPRESSION_SUFFIXES else 1)
        for path in inputs
        if (status := status_of(str(path), 0))
    )
    return Job(name, work, weight, BYTES_PER_BYTE * weight)


def with_absolute_paths(source: str, settings: Settings) -> tuple[str, Settings]:
    """For a cluster, whose workers have other working folders. Here, names stay as typed."""
    if settings.running.scheduler is None:
        return source, settings

    def absolute(group: Any, *names: str) -> Any:
        typed = {name: getattr(group, name) for name in names if getattr(group, name)}
        return replace(group, **{name: str(Path(path).absolute()) for name, path in typed.items()})

    return str(Path(source).absolute()), replace(
        settings,
        columns=absolute(settings.columns, "labels"),
        tsne=absolute(settings.tsne, "init") if settings.tsne.start_file else settings.tsne,
        writing=absolute(settings.writing, "output", "plot", "animate", "save_model", "report"),
    )
