"""`tsne transform`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, named, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.settings import PLACING_KEYWORDS

EPILOG = """\b
Examples:
  tsne embed train.csv --save-model m.npz
  tsne transform m.npz new.csv
  cat new.csv | tsne transform m.npz - > placed.csv
"""
OPTIONS = named(" ".join(PLACING_KEYWORDS) + " dry_run debug output format plot no_plot report")


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("model", type=FILE)
@click.argument("source", metavar="INPUT", type=FILE)
def transform(model: str, source: str, **options: Any) -> None:
    """Place new rows on a saved map.

    MODEL comes from `tsne embed --save-model`. INPUT needs the same feature columns, in any order.
    The output gains nearest_label, and novelty, which is above 1 for a row unlike any on the map.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.jobs import transform as job

        terminal.sum_up(*job.transform(model, source, settings, terminal.progress))
