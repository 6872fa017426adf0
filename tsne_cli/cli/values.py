"""Click's types for the values that `settings.ALLOWED` describes."""

from typing import Any

import click
from click.shell_completion import CompletionItem

from tsne_cli.values import AUTO, Choice, NameOrFile, Number, Several


class Allowed(click.ParamType[Any]):
    def __init__(self, kind: Number | Choice | Several | NameOrFile, metavar: str | None) -> None:
        self._kind, self._names = kind, getattr(kind, "names", ())
        if isinstance(kind, Number):
            metavar = f"{AUTO}|" * kind.auto + ("N" if kind.kind is int else "X")
        self.name = "|".join(filter(None, [*self._names, metavar]))

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._kind(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(name) for name in self._names if name.startswith(incomplete.lower())]
