"""What every command does around its job: the terminal, the threads, and any failure."""

import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tsne_cli.cli.messages import print_warning
from tsne_cli.errors import explained
from tsne_cli.progress import Overview, Progress
from tsne_cli.settings import Settings

if TYPE_CHECKING:
    from rich.console import Console

    from tsne_cli.api.report import Report
    from tsne_cli.plots.scene import Scene


class Terminal:
    """Under `-q` there is no console, and the displays show nothing."""

    def __init__(self, quiet: bool) -> None:
        self.console: Console | None = None
        self.progress, self.overview = Progress(), Overview()
        if not quiet:
            from tsne_cli.progress.display import displays_on, open_console

            self.console = open_console()
            self.progress, self.overview = displays_on(self.console)
        self._warnings: list[str] = []

    def finish(self, warnings: Iterable[str]) -> Console | None:
        """Clear the bars, and give the console for a summary. The warnings will follow that."""
        self.clear()
        self._warnings += warnings
        return self.console

    def sum_up(self, report: Report, scene: Scene | None) -> None:
        if console := self.finish(report.warnings):
            from tsne_cli.cli.summary import print_summary

            print_summary(console, report, scene)

    def clear(self) -> None:
        self.progress.clear()
        self.overview.clear()

    def warn(self) -> None:
        for warning in self._warnings:
            print_warning(warning)


@contextmanager
def running_job(settings: Settings) -> Iterator[Terminal]:
    """Whatever goes wrong leaves as a `TsneError`, after its traceback under `--debug`."""
    running = settings.running
    terminal = Terminal(running.quiet)
    try:
        from tsne_cli.threads import usable_cores

        # pyarrow sizes its own pool by this, and would otherwise take every core of the host.
        os.environ["OMP_NUM_THREADS"] = str(running.threads or usable_cores())
        yield terminal
    except Exception as error:
        terminal.clear()
        if running.debug:
            traceback.print_exc()
        raise explained(error) from error
    terminal.warn()
