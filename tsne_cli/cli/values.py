"""The kinds of value that options take. `auto` becomes `None`."""

import re
from pathlib import Path
from typing import Any, get_args

import click

from tsne_cli.settings import NAMED_STARTS

AUTO = "auto"
TINY, LARGEST = 1e-300, 1e300
MOST_INCHES = 100


class Number(click.ParamType[Any]):
    def __init__(
        self, kind: type[int | float], least: float, most: float = LARGEST, auto: bool = False
    ) -> None:
        self._kind, self._least, self._most, self._auto = kind, least, most, auto
        self.name = "N" if kind is int else "X"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"{AUTO}|{self.name}" if self._auto else self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self._auto and str(value).lower() == AUTO:
            return None
        try:
            number = self._kind(value)
        except ValueError:
            self.fail(f"{value!r} is not a {'whole ' * (self._kind is int)}number.", param, ctx)
        if not self._least <= number <= self._most:
            wanted = "positive" if self._least == TINY else f"{self._least:g} or more"
            self.fail(
                f"{value} is {'too large' if number > self._most else 'not ' + wanted}.", param, ctx
            )
        return number


class Several(click.ParamType[Any]):
    """Values of one kind, joined by a mark, as a tuple."""

    def __init__(self, kind: click.ParamType[Any], mark: str, name: str) -> None:
        self._kind, self.name = kind, name
        # The plus of 1e+3 joins nothing.
        self._mark = re.compile(f"(?<![eE]){re.escape(mark)}")

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple):
            return value
        return tuple(
            self._kind.convert(part.strip(), param, ctx) for part in self._mark.split(value)
        )


class Size(click.ParamType[Any]):
    name = "W[xH]"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        parts = re.split(r"[xX×,]", value, maxsplit=1)
        inches = [Number(float, TINY).convert(part, param, ctx) for part in parts]
        if max(inches) > MOST_INCHES:
            self.fail(
                f"{value} is in inches, up to {MOST_INCHES}. Set pixels with --dpi.", param, ctx
            )
        return (*inches, None)[:2]


class Start(click.ParamType[Any]):
    """A named start in any letter case, or a file."""

    name = "|".join([*NAMED_STARTS, "FILE"])

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value.lower() in NAMED_STARTS:
            return value.lower()
        if not Path(value).exists():
            self.fail(f"{value!r} is not {' or '.join(NAMED_STARTS)}, nor a file.", param, ctx)
        return value


class Name(click.Choice[str]):
    """One of the names in a `Literal`, in any letter case."""

    def __init__(self, names: Any, auto: bool = False) -> None:
        super().__init__([AUTO] * auto + list(get_args(names)), case_sensitive=False)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(self.choices)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name = super().convert(value, param, ctx)
        return None if name == AUTO else name
