"""Errors and warnings: plain lines on stderr."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tsne_cli.errors import TsneError
from tsne_cli.text import printable


def print_error(message: str, hint: str | None) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    if hint:
        click.echo(printable(hint), err=True)


def print_warning(message: str) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)


@contextmanager
def failures_explained(debug: bool) -> Iterator[None]:
    """Whatever goes wrong leaves as a `TsneError`, after its traceback under `--debug`."""
    try:
        yield
    except Exception as error:
        if debug:
            traceback.print_exc()
        if isinstance(error, TsneError):
            raise
        if isinstance(error, MemoryError):
            raise TsneError("Out of memory", "Use fewer rows, with --sample.") from error
        raise TsneError(
            f"Unexpected {type(error).__name__}: {error}", "Run again with --debug to see where."
        ) from error
