"""The `tsne` command. Nothing heavier than Click is imported until a job starts."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from tsne_cli.cli.commands.batch import batch
from tsne_cli.cli.commands.embed import embed
from tsne_cli.cli.commands.explain import explain
from tsne_cli.cli.commands.plot import plot
from tsne_cli.cli.commands.score import score
from tsne_cli.cli.commands.sweep import sweep
from tsne_cli.cli.commands.transform import transform
from tsne_cli.cli.messages import print_error
from tsne_cli.errors import TsneError
from tsne_cli.version import __version__

EPILOG = """\b
Examples:
  tsne embed iris.csv
  tsne explain iris.csv
  tsne batch samples/
  tsne sweep iris.csv -p 5,15,40
  tsne embed --help

\b
Shell completion, for bash (likewise zsh_source and fish_source):
  eval "$(_TSNE_COMPLETE=bash_source tsne)"
"""


@click.group(
    "tsne",
    commands=[embed, explain, batch, sweep, transform, plot, score],
    epilog=EPILOG,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="tsne %(version)s")
def tsne() -> None:
    """Fast t-SNE: from a data file to a map and its picture."""


def run() -> NoReturn:
    _let_signals_end_the_process()
    # The engine spreads work over its own threads. OpenBLAS's would only spin beside them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _spare_address_space()
    # A job makes few cycles, so the collector would only walk the libraries' objects, at exit too.
    gc.disable()
    status = _exit_status()
    gc.freeze()
    sys.exit(status)


def _let_signals_end_the_process() -> None:
    """The system's own handling is instant, even inside a long library call."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def _spare_address_space() -> None:
    """Arrow's own allocator reserves gigabytes that it never uses, and `ulimit -v` counts them."""
    if sys.platform != "win32":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _exit_status() -> int:
    try:
        # On Windows, Click would expand the globs meant for `--pattern` and `--columns`.
        return int(
            tsne.main(prog_name="tsne", standalone_mode=False, windows_expand_args=False) or 0
        )
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tsne"
        print_error(" ".join(error.format_message().split()), f"See '{command} --help'.")
        return error.exit_code
    except TsneError as error:
        print_error(error.message, error.hint)
        return error.exit_status
