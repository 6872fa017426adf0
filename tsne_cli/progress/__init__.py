"""How a job tells its caller where it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Literal

Stage = Literal[
    "read",
    "prepare",
    "compile",
    "affinities",
    "optimize",
    "place",
    "fidelity",
    "audit",
    "explain",
    "write",
    "count",
    "score",
    "plot",
    "markers",
    "animate",
]
RELAY_SECONDS = 0.1


class Progress:
    """Times the stages and shows nothing. A display overrides the other methods."""

    def __init__(self) -> None:
        self.timings: dict[Stage, float] = {}

    @contextmanager
    def stage(self, name: Stage, total: int | None = None) -> Iterator[None]:
        started = perf_counter()
        self.begin(name, total)
        yield
        self.timings[name] = perf_counter() - started
        self.end()

    def begin(self, name: Stage, total: int | None) -> None:
        pass

    def advance(self, amount: int) -> None:
        """May be called from any thread."""

    def wants_kl(self) -> bool:
        return False

    def show_kl(self, kl: float) -> None:
        pass

    def end(self) -> None:
        pass

    def clear(self) -> None:
        """Leave the terminal to other output, until the next stage begins."""


class Relay(Progress):
    """Passes on each stage, and now and then the share of it that is done."""

    def __init__(self, tell: Callable[[Stage, float | None], None]) -> None:
        super().__init__()
        self._tell = tell

    def begin(self, name: Stage, total: int | None) -> None:
        self._stage, self._total, self._done, self._told = name, total, 0, perf_counter()
        self._tell(name, None if total is None else 0)

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._total and (now := perf_counter()) > self._told + RELAY_SECONDS:
            self._told = now
            self._tell(self._stage, self._done / self._total)


class Overview:
    """Hears of many jobs, each under its name, and shows nothing."""

    def begin(self, title: str, jobs: int) -> None:
        pass

    def update(self, name: str, stage: Stage | None = None, share: float | None = None) -> None:
        """A job has started or moved on. `share` is how much of the stage is done."""

    def finish(self, name: str, error: str | None) -> None:
        pass

    def clear(self) -> None:
        """Leave the terminal to other output."""
