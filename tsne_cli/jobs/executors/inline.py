"""Jobs in this very process, for work too little to be worth starting another."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from tsne_cli.errors import TsneError
from tsne_cli.jobs.executors.base import Job, announce
from tsne_cli.progress import Overview, Relay
from tsne_cli.settings import Running
from tsne_cli.threads import usable_cores


class InlineExecutor:
    def __init__(self, running: Running) -> None:
        self._threads, self._debug = running.threads or usable_cores(), running.debug

    def require(self, paths: Sequence[Path]) -> None:
        pass

    def run[Value](
        self, jobs: Sequence[Job[Value]], overview: Overview
    ) -> Iterator[tuple[Job[Value], Value | TsneError]]:
        for job in jobs:
            outcome = job.outcome(
                self._threads, Relay(partial(overview.update, job.name)), self._debug
            )
            announce(job, outcome, overview)
            yield job, outcome
