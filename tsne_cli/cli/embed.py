"""`tsne embed`."""

import os
from typing import Any

import click

from tsne_cli.cli.messages import failures_explained, print_warning
from tsne_cli.cli.options import OPTIONS, GroupedCommand, settings_from
from tsne_cli.settings import Settings

EPILOG = """\b
Examples:
  tsne embed iris.csv
  tsne embed iris.csv --dry-run
  tsne embed cells.csv --label type --exclude 'qc_*' -p 50
  tsne embed digits.npy --labels digits_labels.npy -o map.npy
  cat iris.csv | tsne embed - --plot iris.png > map.csv

Exit status: 0 done, 1 bad data or a failed job, 2 bad usage.
"""


@click.command(cls=GroupedCommand, params=list(OPTIONS), epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=click.Path(readable=False, allow_dash=True))
def embed(source: str, **options: Any) -> None:
    """Embed a table or matrix, and draw the map.

    INPUT is a data file, or - for standard input. The embedding and the picture are written beside
    it, as NAME.tsne.csv and NAME.tsne.png. From a pipe, the embedding goes to standard output.
    """
    settings = settings_from(options)
    with failures_explained(settings.running.debug):
        _run(source, settings)


def _run(source: str, settings: Settings) -> None:
    from tsne_cli.engine.pool import usable_cores
    from tsne_cli.jobs import embed as job
    from tsne_cli.jobs.progress import Progress

    # pyarrow sizes its own pool by this, and would otherwise take every core of the host.
    os.environ["OMP_NUM_THREADS"] = str(settings.running.threads or usable_cores())
    if settings.running.quiet:
        report = job.embed(source, settings, Progress())
    else:
        from tsne_cli.cli.display import open_console, shown_progress
        from tsne_cli.cli.summary import print_summary

        console = open_console()
        with shown_progress(console) as progress:
            report = job.embed(source, settings, progress)
        print_summary(console, report)
    for warning in report.warnings:
        print_warning(warning)
