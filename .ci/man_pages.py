"""Write the man pages from the Click commands. With `--check`, fail if they are stale instead."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tsne_cli import __version__
from tsne_cli.cli.main import tsne
from tsne_cli.cli.options import GroupedCommand


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return "\n".join(
        f"\\&{line}" if line.startswith(".") else line for line in escaped.splitlines()
    )


def paragraphs(text: str) -> Iterator[str]:
    """Click marks a paragraph whose lines must stay as they are with a backspace."""
    for paragraph in inspect.cleandoc(text).split("\n\n"):
        kept = paragraph.removeprefix("\b\n")
        yield f".PP\n{roff(kept)}" if kept == paragraph else f".PP\n.nf\n{roff(kept)}\n.fi"


def definitions(records: list[tuple[str, str]]) -> Iterator[str]:
    for term, meaning in records:
        yield f".TP\n\\fB{roff(term)}\\fR\n{roff(meaning)}"


def page(context: click.Context, related: list[str]) -> Iterator[str]:
    command, name = context.command, context.command_path.replace(" ", "-")
    yield f'.TH {roff(name.upper())} 1 "" "tsne {__version__}" "User Commands"\n.ad l\n.nh'
    yield f".SH NAME\n{roff(name)} \\- {roff(command.get_short_help_str(100))}"
    usage = " ".join(command.collect_usage_pieces(context))
    yield f".SH SYNOPSIS\n.B {context.command_path}\n{roff(usage)}"
    yield ".SH DESCRIPTION"
    yield from paragraphs(command.help or "")
    yield ".SH OPTIONS"
    if isinstance(command, GroupedCommand):
        for heading, records in command.option_groups(context).items():
            yield f".SS {roff(heading)}"
            yield from definitions(records)
    else:
        yield from definitions([p.get_help_record(context) for p in command.get_params(context)])
        yield ".SH COMMANDS"
        yield from definitions([(n, c.get_short_help_str(100)) for n, c in tsne.commands.items()])
    yield ".SH USAGE"
    yield from paragraphs(command.epilog or "")
    yield ".SH SEE ALSO\n" + ", ".join(f"\\fB{roff(other)}\\fR(1)" for other in related)


def pages() -> dict[str, str]:
    root = click.Context(tsne, info_name="tsne", **tsne.context_settings)
    contexts = {f"tsne-{n}": click.Context(c, root, n) for n, c in tsne.commands.items()}
    contexts["tsne"] = root
    return {
        f"{name}.1": "\n".join(page(context, [n for n in contexts if n != name])) + "\n"
        for name, context in contexts.items()
    }


if __name__ == "__main__":
    folder = Path(__file__).parent.parent / "man"
    if sys.argv[1:] != ["--check"]:
        for name, text in pages().items():
            (folder / name).write_text(text, "utf-8")
    elif {path.name: path.read_text("utf-8") for path in folder.glob("*.1")} != pages():
        sys.exit("The man pages are stale. Run: python .ci/man_pages.py")
