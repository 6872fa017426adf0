"""A piece of work that can be sent to another process, and what runs many of them."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tsne_cli.errors import TsneError, explained
from tsne_cli.progress import Overview, Progress


@dataclass(frozen=True, eq=False)
class Job[Value]:
    name: str
    work: Callable[[int, Progress], Value]
    """Takes its threads. It is pickled, so it is a module's function or a `partial` of one."""
    weight: float = 0
    """Roughly its bytes of data, which stand for its time too."""
    memory: float = 0

    def outcome(self, threads: int, progress: Progress, debug: bool) -> Value | TsneError:
        try:
            return self.work(threads, progress)
        except Exception as error:
            if debug:
                traceback.print_exc()
            shown = explained(error)
            return type(shown)(shown.message, shown.hint)  # Without a cause that may not pickle.


class Executor(Protocol):
    def require(self, paths: Sequence[Path]) -> None:
        """Stop unless every worker sees these files and folders."""

    def run[Value](
        self, jobs: Sequence[Job[Value]], overview: Overview
    ) -> Iterator[tuple[Job[Value], Value | TsneError]]:
        """Each job with its result or its error, as they end. No job's failure stops another."""


def announce(job: Job[Any], outcome: object, overview: Overview) -> None:
    overview.finish(job.name, outcome.message if isinstance(outcome, TsneError) else None)
