"""`tsne embed`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, all_but, settings_from
from tsne_cli.cli.running import running_job

EPILOG = """\b
Examples:
  tsne embed iris.csv
  tsne embed iris.csv --dry-run
  tsne embed cells.csv --label type --exclude 'qc_*' -p 50
  tsne embed digits.npy --labels digits_labels.npy -o map.npy
  tsne embed words.npy --metric cosine -p 30+500 --plot words.html
  cat iris.csv | tsne embed - --plot iris.png > map.csv

Exit status: 0 done, 1 bad data or a failed job, 2 bad usage.
"""


@click.command(cls=GroupedCommand, params=all_but("scheduler"), epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=FILE)
def embed(source: str, **options: Any) -> None:
    """Embed a table or matrix, and draw the map.

    INPUT is a data file, or - for standard input. The embedding and the picture are written beside
    it, as NAME.tsne.csv and NAME.tsne.png. From a pipe, the embedding goes to standard output.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.jobs import embed as job

        terminal.sum_up(*job.embed(source, settings, terminal.progress))
