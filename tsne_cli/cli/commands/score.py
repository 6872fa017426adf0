"""`tsne score`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, named, settings_from
from tsne_cli.cli.running import running_job

EPILOG = """\b
Examples:
  tsne score iris.csv iris.tsne.csv
  tsne score x.npy umap.npy --labels y.npy --normalize none --pca 0
  tsne score cells.h5ad map.csv --report scores.json
"""
OPTIONS = named("columns reading preparing perplexity dof metric seed threads quiet debug report")


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=FILE)
@click.argument("embedding", type=FILE)
def score(source: str, embedding: str, **options: Any) -> None:
    """Score how faithful a map is, whichever tool made it.

    EMBEDDING is a map of the rows of INPUT, matched by id where both have one and otherwise by
    position. Prepare INPUT as it was for the map. The scores go to standard output.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.cli.summary import print_input, print_scores
        from tsne_cli.jobs import score as job
        from tsne_cli.progress.display import open_console

        report = job.score(source, embedding, settings, terminal.progress)
        if console := terminal.finish(report.warnings):
            print_input(console, report)
        if (output := report.outputs.get("report")) is None or not output.is_stream:
            console = open_console(stderr=False)
        if console:
            print_scores(console, report)
