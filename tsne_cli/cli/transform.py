"""`tsne transform`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, named, settings_from
from tsne_cli.cli.running import running_job

EPILOG = """\b
Examples:
  tsne embed train.csv --save-model m.npz
  tsne transform m.npz new.csv
  cat new.csv | tsne transform m.npz - > placed.csv
"""
OPTIONS = named(
    "label no_label labels id exclude where sample reading threads dry_run quiet debug "
    "output format plot no_plot report"
)


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("model", type=FILE)
@click.argument("source", metavar="INPUT", type=FILE)
def transform(model: str, source: str, **options: Any) -> None:
    """Place new rows on a saved map.

    MODEL comes from `tsne embed --save-model`. INPUT needs the same feature columns, in any order.
    The output gains nearest_label, and novelty, which is above 1 for a row unlike any on the map.
    """
    settings = settings_from(options)
    with running_job(settings.running) as terminal:
        from tsne_cli.jobs import transform as job

        report = job.transform(model, source, settings, terminal.progress)
        if console := terminal.finish(report.warnings):
            from tsne_cli.cli.summary import print_summary

            print_summary(console, report)
