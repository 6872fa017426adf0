"""The kinds of value that options take. Each checks a Python value, or reads one from text."""

import re
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, get_args

AUTO = "auto"
TINY, LARGEST = 1e-300, 1e300


class Number(NamedTuple):
    kind: type[int | float]
    least: float = TINY
    most: float = LARGEST
    auto: bool = False
    """Whether `auto` is allowed, which becomes `None`."""
    unit: str = ""

    def __call__(self, value: Any) -> Any:
        if self.auto and (value is None or str(value).lower() == AUTO):
            return None
        try:
            number = self.kind(value)
        except TypeError, ValueError, OverflowError:
            number = None
        if number is None or (self.kind is int and isinstance(value, Real) and number != value):
            raise ValueError(f"{value!r} is not a {'whole ' * (self.kind is int)}number")
        if number > self.most:
            raise ValueError(f"{value} is too large, as the most is {self.most:g}{self.unit}")
        if not number >= self.least:
            wanted = "positive" if self.least == TINY else f"{self.least:g} or more"
            raise ValueError(f"{value} is not {wanted}")
        return number


class Choice(NamedTuple):
    """One of the names in a `Literal`, in any letter case."""

    literal: Any
    auto: bool = False

    @property
    def names(self) -> list[str]:
        return [AUTO] * self.auto + list(get_args(self.literal))

    def __call__(self, value: Any) -> Any:
        if (name := str(value).lower()) not in self.names:
            raise ValueError(f"{value!r} is not one of {', '.join(map(repr, self.names))}")
        return None if name == AUTO else name


class Several(NamedTuple):
    """One value, a list of them, or a text in which one of the `marks` joins them."""

    each: Any
    marks: str
    most: int | None = None
    is_set: bool = False

    def __call__(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):  # The plus of 1e+3 joins nothing.
            value = [part.strip() for part in re.split(f"(?<![eE])[{self.marks}]", value)]
        parts = list(value) if isinstance(value, Iterable) else [value]
        if self.most and len(parts) > self.most:
            raise ValueError(f"it takes at most {self.most} numbers")
        values = tuple(map(self.each, parts))
        return tuple(dict.fromkeys(values)) if self.is_set else values


class NameOrFile(NamedTuple):
    names: tuple[str, ...]

    def __call__(self, value: Any) -> Any:
        if value.lower() in self.names:
            return value.lower()
        if not Path(value).exists():
            raise ValueError(f"{value!r} is not {' or '.join(self.names)}, nor a file")
        return value


class NameOrList(NamedTuple):
    """`auto`, one of some other names, or a list of columns."""

    others: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [AUTO, *self.others]

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Iterable) and not isinstance(value, str):
            return tuple(map(str, value))
        name = str(value).lower()
        return None if name == AUTO else name if name in self.others else str(value)
