"""The kinds of value that options take. `auto` becomes `None`."""

from typing import Any, get_args

import click

AUTO = "auto"
TINY, LARGEST = 1e-300, 1e300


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


class Name(click.Choice[str]):
    """One of the names in a `Literal`, in any letter case."""

    def __init__(self, names: Any, auto: bool = False) -> None:
        super().__init__([AUTO] * auto + list(get_args(names)), case_sensitive=False)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(self.choices)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name = super().convert(value, param, ctx)
        return None if name == AUTO else name
