"""A job's progress on stderr: bars on a terminal, and elsewhere a plain line for each stage."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from rich.console import Console

from tsne_cli.jobs.progress import Progress, Stage

TITLES: dict[Stage, str] = {
    "read": "Reading",
    "prepare": "Normalising",
    "compile": "Compiling (first run only)",
    "affinities": "Finding neighbours",
    "optimize": "Optimising",
    "write": "Writing",
    "score": "Scoring",
    "plot": "Drawing",
}
REFRESH_SECONDS = 0.1


def open_console() -> Console:
    """Users' text is never read as markup, and only a terminal gets colour."""
    styled = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    return Console(
        stderr=True,
        force_terminal=styled,
        width=None if sys.stderr.isatty() else 10_000,
        markup=False,
        emoji=False,
        highlight=False,
    )


@contextmanager
def shown_progress(console: Console) -> Iterator[Progress]:
    if not console.is_interactive:
        yield Lines(console)
        return
    bars = Bars(console)
    try:
        yield bars
    finally:
        bars.clear()


class Lines(Progress):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def begin(self, name: Stage, total: int | None) -> None:
        self._console.print(f"{TITLES[name]}...")


class Bars(Progress):
    def __init__(self, console: Console) -> None:
        from rich import progress

        super().__init__()
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            progress.TextColumn("{task.fields[kl]}"),
            console=console,
            refresh_per_second=1 / REFRESH_SECONDS,
            transient=True,
            redirect_stdout=False,
        )
        self._kl_due = self._kl_asked = 0.0

    def begin(self, name: Stage, total: int | None) -> None:
        self._task = self._bars.add_task(TITLES[name], total=total, kl="")
        self._bars.start()
        # A signal ends the process at once, which would leave the cursor hidden.
        self._bars.console.show_cursor()

    def advance(self, amount: int) -> None:
        self._bars.advance(self._task, amount)

    def wants_kl(self) -> bool:
        self._kl_asked = perf_counter()
        return self._kl_asked >= self._kl_due or self._bars.finished

    def show_kl(self, kl: float) -> None:
        self._bars.update(self._task, kl=f"KL {kl:.2f}")
        # However slow the estimate is, it takes a small share of the time.
        spent = perf_counter() - self._kl_asked
        self._kl_due = self._kl_asked + max(REFRESH_SECONDS, min(20 * spent, 2))

    def end(self) -> None:
        self._bars.update(self._task, total=1, completed=1)

    def clear(self) -> None:
        self._bars.stop()
