"""From a Python caller's arguments to settings, and from a run back to that caller."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tsne_cli.errors import TsneWarning, UsageError
from tsne_cli.mentions import Spelling, as_keyword, option, spelled
from tsne_cli.progress import Progress
from tsne_cli.settings import ALLOWED, Data, InMemory, Settings
from tsne_cli.text import closest

SWITCHES = (
    "no_label",
    "header",
    "transpose",
    "compensate",
    "quiet",
    "compare",
    "fidelity",
    "clusters",
    "audit",
)
INSTEAD = {
    "output": "Write result.table or result.points.",
    "plot": "Use result.plot().",
    "report": "Use result.report.",
    "save_model": "Use result.save(path).",
    **dict.fromkeys(("progress", "verbose"), "Use quiet=False."),
    "n_components": "Use dims.",
    "random_state": "Use seed.",
    "max_iter": "Use iterations.",
}


def as_data(name: str, value: Any) -> Data:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else InMemory(name, value)


def settings_of(options: Mapping[str, Any], known: Sequence[str], data: Any = None) -> Settings:
    """`None` is the same as leaving an option out."""
    values = {"quiet": True}
    for name, value in options.items():
        if name not in known and name.removeprefix("no_") in {*SWITCHES} & {*known}:
            name, value = name.removeprefix("no_"), not value
        if name not in known:
            raise TypeError(
                f"There is no option {name!r} here. {INSTEAD.get(name) or closest(name, known)}"
            )
        if value is not None:
            values[name] = checked(name, value)
    _check_aligned(options.get("labels"), data)
    return Settings().updated(**values)


def checked(name: str, value: Any) -> Any:
    try:
        return _converted(name, value)
    except ValueError as error:
        raise UsageError(f"Invalid value for {option(name)}: {error}") from None


def _converted(name: str, value: Any) -> Any:
    if name in ("labels", "init"):
        value = as_data(name, value)
    if name == "labels" or isinstance(value, InMemory):
        return value
    if name in ALLOWED:
        return ALLOWED[name](value)
    if name in SWITCHES:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{value!r} is not True or False")
        return bool(value)
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    texts = tuple(map(str, value if is_many else [value]))
    if name == "where" and isinstance(value, Mapping):
        return tuple(f"{key}={each}" for key in value for each in np.ravel(value[key]))
    if name == "na_values":
        return ",".join(texts)
    if name == "where" or (name in ("columns", "exclude") and len(texts) != 1):
        return texts
    if is_many and name not in ("columns", "exclude"):
        raise ValueError(
            "it takes one name" + f", and {option('labels')} takes values" * (name == "label")
        )
    return texts[0]


def _check_aligned(labels: Any, data: Any) -> None:
    """pandas would match such rows by index and scikit-learn by position, so neither is safe."""
    data = getattr(data, "obs", data) if not hasattr(data, "iloc") else data
    if not (hasattr(labels, "iloc") and hasattr(data, "iloc")) or labels.index.equals(data.index):
        return
    if labels.index.isin(data.index).any() and (
        labels.ndim == 1 or labels.index.dtype.kind in "iu"
    ):
        raise UsageError(
            f"{option('labels')} has another index than the data",
            "Give labels.loc[data.index] to match by index, or labels.to_numpy() by position.",
        )


@contextmanager
def progress_for(settings: Settings, stderr: bool = True) -> Iterator[Progress]:
    progress = Progress()
    if not settings.running.quiet:
        from tsne_cli.progress.display import displays_on, open_console

        progress = displays_on(open_console(stderr))[0]
    try:
        yield progress
    finally:
        progress.clear()


def warn_of(messages: Iterable[str], spelling: Spelling = as_keyword) -> None:
    for message in messages:
        warnings.warn(spelled(message, spelling), TsneWarning, stacklevel=3)
