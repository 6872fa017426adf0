"""Errors and warnings: plain lines on stderr."""

import click

from tsne_cli.text import printable


def print_error(message: str, hint: str | None) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    if hint:
        click.echo(printable(hint), err=True)


def print_warning(message: str) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)
