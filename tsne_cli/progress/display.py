"""A job's progress on stderr: bars on a terminal, and elsewhere a plain line for each stage."""

import os
import sys
from time import perf_counter
from typing import Any

from rich.console import Console

from tsne_cli.progress import Overview, Progress, Stage
from tsne_cli.text import counted, printable

TITLES: dict[Stage, str] = {
    "read": "Reading",
    "prepare": "Normalising",
    "compile": "Compiling (first run only)",
    "affinities": "Finding neighbours",
    "optimize": "Optimising",
    "place": "Placing",
    "fidelity": "Scoring each row",
    "audit": "Auditing",
    "explain": "Finding markers",
    "write": "Writing",
    "count": "Counting each file's rows",
    "score": "Scoring",
    "plot": "Drawing",
    "markers": "Drawing the charts",
    "animate": "Animating",
}
REFRESH_SECONDS = 0.1
LONGEST_NAME = 30


def open_console(stderr: bool = True) -> Console:
    """Users' text is never read as markup, and only a terminal gets colour."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        force_terminal=is_terminal and not os.environ.get("NO_COLOR"),
        width=None if is_terminal else 10_000,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )


def displays_on(console: Console) -> tuple[Progress, Overview]:
    """For one job, and for many."""
    if console.is_interactive:
        return Bars(console), JobBars(console)
    return Lines(console), JobLines(console)


def _new_bars(console: Console) -> Any:
    from rich import progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        progress.TextColumn("{task.fields[remark]}", markup=False),
        console=console,
        refresh_per_second=1 / REFRESH_SECONDS,
        transient=True,
        redirect_stdout=False,
    )


def _show(bars: Any) -> None:
    bars.start()
    # A signal ends the process at once, which would leave the cursor hidden.
    bars.console.show_cursor()


class Lines(Progress):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def begin(self, name: Stage, total: int | None) -> None:
        self._console.print(f"{TITLES[name]}...")


class Bars(Progress):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._bars = _new_bars(console)
        self._kl_due = self._kl_asked = 0.0

    def begin(self, name: Stage, total: int | None) -> None:
        self._task = self._bars.add_task(TITLES[name], total=total, remark="")
        _show(self._bars)

    def advance(self, amount: int) -> None:
        self._bars.advance(self._task, amount)

    def wants_kl(self) -> bool:
        self._kl_asked = perf_counter()
        return self._kl_asked >= self._kl_due or self._bars.finished

    def show_kl(self, kl: float) -> None:
        self._bars.update(self._task, remark=f"KL {kl:.2f}")
        # However slow the estimate is, it takes a small share of the time.
        spent = perf_counter() - self._kl_asked
        self._kl_due = self._kl_asked + max(REFRESH_SECONDS, min(20 * spent, 2))

    def end(self) -> None:
        self._bars.update(self._task, total=1, completed=1)

    def clear(self) -> None:
        self._bars.stop()


class JobLines(Overview):
    def __init__(self, console: Console) -> None:
        self._console = console

    def begin(self, title: str, jobs: int) -> None:
        self._jobs, self._ended = jobs, 0
        if jobs:
            self._console.print(f"{title}, {counted(jobs, 'job')}...")

    def finish(self, name: str, error: str | None) -> None:
        self._ended += 1
        ending = "failed" if error else "done"
        self._console.print(f"  {self._ended}/{self._jobs} {printable(name)}: {ending}")


class JobBars(Overview):
    """A bar for all the jobs, and under it one for each that is running."""

    def __init__(self, console: Console) -> None:
        self._bars = _new_bars(console)
        self._running: dict[str, Any] = {}

    def begin(self, title: str, jobs: int) -> None:
        self._jobs, self._ended, self._failed = jobs, 0, 0
        if jobs:
            self._all = self._bars.add_task(title, total=jobs, remark=f"0/{jobs}")
            _show(self._bars)

    def update(self, name: str, stage: Stage | None = None, share: float | None = None) -> None:
        if name not in self._running:
            description = "  " + printable(name, LONGEST_NAME)
            self._running[name] = self._bars.add_task(description, total=None, remark="")
        if stage:
            remark = TITLES[stage].lower()
            self._bars.update(
                self._running[name], total=1, completed=min(share or 0, 0.99), remark=remark
            )

    def finish(self, name: str, error: str | None) -> None:
        if name in self._running:
            self._bars.remove_task(self._running.pop(name))
        self._ended, self._failed = self._ended + 1, self._failed + bool(error)
        remark = f"{self._ended}/{self._jobs}" + f", {self._failed} failed" * bool(self._failed)
        self._bars.update(self._all, completed=self._ended, remark=remark)

    def clear(self) -> None:
        self._bars.stop()
