"""`tsne explain`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, FILE_OPTIONS, GroupedCommand, all_but, flag, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.settings import Batching, Explaining, updated

EPILOG = """\b
Examples:
  tsne explain iris.csv
  tsne explain cells.h5ad --resolution 2 -o results
  tsne explain customers.csv --by churn --map customers.tsne.csv
  tsne explain samples/ --labels sheet.csv --integrate donor
  tsne explain digits.npy --labels digits_labels.npy --audit
"""
OPTIONS = [
    flag("--by", "Explain this column's classes, in place of clusters.", "COL"),
    flag("--map", "Use this map of the same rows, and make none. It is never rewritten.", FILE),
    flag("-o --output", "The folder for the results. That of INPUT if not given.", "DIR"),
    *FILE_OPTIONS,
    *all_but("output scheduler clusters animate"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=FILE)
def explain(source: str, **options: Any) -> None:
    """Find the clusters of a map, and say what marks each.

    Besides the map and its picture, it writes a line for each cluster to NAME.tsne.clusters.csv,
    their best columns or words to NAME.tsne.markers.csv, and a figure of those. If INPUT is a
    folder, its files share one map, and each cluster is counted in each file.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.jobs import explain as job

        explaining = updated(Explaining(), options)
        terminal.sum_up(
            *job.explain(
                source, settings, explaining, updated(Batching(), options), terminal.progress
            )
        )
