"""Embedding a batch's files: side by side or, to align them, each after the one before."""

from functools import partial
from typing import NamedTuple

from tsne_cli.data.load import input_files
from tsne_cli.errors import TsneError
from tsne_cli.jobs.batch import tasks
from tsne_cli.jobs.batch.cache import BatchCache
from tsne_cli.jobs.batch.entry import Entry, Record
from tsne_cli.jobs.batch.work import job_for, with_absolute_paths
from tsne_cli.jobs.executors import Executor, Job
from tsne_cli.progress import Overview
from tsne_cli.settings import Settings


class Embedding(NamedTuple):
    entries: list[Entry]
    settings: Settings
    is_aligned: bool
    cache: BatchCache
    executor: Executor
    overview: Overview

    def run(self, methods: dict[Entry, str | None]) -> None:
        """These files, each normalised by the method given or else by its own."""
        if self.is_aligned and methods:
            self._run_in_turn(methods)
        else:
            self.overview.begin("Embedding", len(methods))
            self._run({self._job(entry, method): entry for entry, method in methods.items()})

    def _run_in_turn(self, methods: dict[Entry, str | None]) -> None:
        """Also all later files, which keep any method that the batch has given them."""
        first = min(map(self.entries.index, methods))
        self.overview.begin("Embedding", len(self.entries) - first)
        for place, entry in enumerate(self.entries[first:], first):
            given = entry.noted and entry.report["settings"]["normalize"]
            given = given if entry.noted and given != entry.noted["own_method"] else None
            earlier = [str(other.embedding) for other in self.entries[:place] if other.noted]
            follows = {"init": earlier[-1], "follows_init": True} if earlier else {}
            self._run({self._job(entry, methods.get(entry, given), **follows): entry})

    def _job(self, entry: Entry, method: str | None, **more: object) -> Job[Record]:
        own = self.settings.updated(
            output=str(entry.embedding),
            plot=(),
            report=None,
            animate=None,
            batch_method=method,
            **more,
        )
        source, sent = with_absolute_paths(str(entry.input.path), own)
        work = partial(tasks.embed_file, source, sent, entry.scene.absolute())
        return job_for(entry.input.name, work, input_files(source, sent))

    def _run(self, jobs: dict[Job[Record], Entry]) -> None:
        for job, outcome in self.executor.run(list(jobs), self.overview):
            entry = jobs[job]
            if isinstance(outcome, TsneError):
                entry.status, entry.error, entry.noted = "failed", outcome, None
            else:
                outcome["own_method"] = (entry.noted or outcome)["own_method"]
                entry.status, entry.noted, entry.is_new = "done", outcome, True
                self.cache.note(f"embed {entry.key}", entry.stamp, entry.made, outcome)
