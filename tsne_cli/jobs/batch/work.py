"""Describing a batch's work: to the cache, and to a worker that may be on another machine."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tsne_cli.data.read.filenames import COMPRESSION_SUFFIXES
from tsne_cli.data.write.output import status_of
from tsne_cli.jobs.executors.base import Job
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings

WRITTEN_PATHS = ("output", "animate", "save_model", "report")
EXPANSION = 5
# The peak memory of a job over its input's size: about 6 for a wide table, and more for a narrow.
BYTES_PER_BYTE = 20


def choices_in(settings: Settings) -> tuple[object, ...]:
    """All that can change a file's embedding or scene. Other files count by their content."""
    writing = settings.writing
    columns = replace(settings.columns, labels="" if settings.columns.labels else None)
    tsne = replace(settings.tsne, init="") if settings.tsne.start_map else settings.tsne
    groups = columns, settings.reading, settings.preparing, tsne, settings.analysis
    return *groups, writing.fidelity, writing.compare


def job_for[Value](
    name: str, work: Callable[[int, Progress], Value], inputs: Iterable[Path]
) -> Job[Value]:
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
    named = {name: vars(settings.writing)[name] for name in WRITTEN_PATHS}
    named |= {"labels": settings.columns.labels, "init": settings.tsne.start_map}
    paths = {name: str(Path(path).absolute()) for name, path in named.items() if path}
    plots = tuple(str(Path(path).absolute()) for path in settings.writing.plot)
    return str(Path(source).absolute()), settings.updated(**paths, plot=plots)
