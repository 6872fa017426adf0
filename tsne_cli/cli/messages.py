"""Errors and warnings: plain lines on stderr."""

import click

from tsne_cli.cli.flags import for_terminal


def print_error(message: str, hint: str | None) -> None:
    click.echo(f"Error: {for_terminal(message)}", err=True)
    if hint:
        click.echo(for_terminal(hint), err=True)


def print_warning(message: str) -> None:
    click.echo(f"Warning: {for_terminal(message)}", err=True)
