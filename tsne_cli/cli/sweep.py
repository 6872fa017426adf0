"""`tsne sweep`."""

from typing import Any

import click

from tsne_cli.cli.options import (
    FILE,
    LEARNING_RATE,
    PERPLEXITY,
    GroupedCommand,
    all_but,
    option,
    settings_from,
)
from tsne_cli.cli.running import running_job
from tsne_cli.cli.values import Number, Several
from tsne_cli.settings import Sweeping

EPILOG = """\b
Examples:
  tsne sweep iris.csv
  tsne sweep cells.csv -p 5,30,100 --seeds 3 -o maps/
  tsne sweep cells.csv -p 30,30+500 --learning-rate auto,200
"""
OPTIONS = [
    option(
        "-p --perplexity",
        "One map for each. A range that suits the rows if not given.",
        Several(PERPLEXITY, ",", "LIST"),
        name="perplexities",
    ),
    option(
        "--learning-rate",
        "One map for each, of numbers and auto.",
        Several(LEARNING_RATE, ",", "LIST"),
        name="learning_rates",
    ),
    option("--seeds", "How many seeds. Those after the first start at random.", Number(int, 1)),
    option("-o --output", "The folder. NAME.tsne.sweep beside the input if not given.", FILE),
    option("--plot", "The contact sheet: PNG, SVG or PDF.", FILE),
    *all_but("perplexity learning_rate output plot compare animate save_model"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=FILE)
def sweep(
    source: str,
    perplexities: tuple[tuple[float, ...], ...],
    learning_rates: tuple[float | None, ...],
    seeds: int,
    **options: Any,
) -> int:
    """Map one input under several settings, on one contact sheet.

    Every combination of the perplexities, learning rates and seeds is written. What stays the same
    across them is in the data; what changes is t-SNE's doing.
    """
    settings = settings_from(options)
    with running_job(settings.running) as terminal:
        from tsne_cli.cli.tables import print_sweep, status_after
        from tsne_cli.jobs.sweep import job

        scales, rates = tuple(dict.fromkeys(perplexities)), tuple(dict.fromkeys(learning_rates))
        swept = job.sweep(
            source, settings, Sweeping(scales, rates, seeds), terminal.progress, terminal.overview
        )
        if console := terminal.finish(swept.tally.warnings):
            print_sweep(console, swept)
        return status_after(swept.tally, shown=console is not None)
