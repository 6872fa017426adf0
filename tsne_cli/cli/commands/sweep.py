"""`tsne sweep`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, all_but, flag, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.settings import Sweeping, updated

EPILOG = """\b
Examples:
  tsne sweep iris.csv
  tsne sweep cells.csv -p 5,30,100 --seeds 3 -o maps/
  tsne sweep cells.csv -p 30,30+500 --learning-rate auto,200
  tsne sweep cells.csv -p 30 --global-weight 0,0.3,1
"""
OPTIONS = [
    flag(
        "-p --perplexity",
        "One map for each. A range that suits the rows if not given.",
        "LIST",
        name="perplexities",
    ),
    flag(
        "--learning-rate", "One map for each, of numbers and auto.", "LIST", name="learning_rates"
    ),
    flag("--global-weight", "One map for each.", "LIST", name="global_weights"),
    flag("--seeds", "How many seeds. Those after the first start at random."),
    flag("-o --output", "The folder. NAME.tsne.sweep beside the input if not given.", FILE),
    flag("--plot", "The contact sheet: PNG, SVG or PDF.", FILE, multiple=True),
    *all_but(
        "perplexity learning_rate global_weight output plot compare animate save_model clusters "
        "resolution audit"
    ),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="INPUT", type=FILE)
def sweep(source: str, **options: Any) -> int:
    """Map one input under several settings, on one contact sheet.

    Every combination of the perplexities, learning rates, global weights and seeds is written.
    What stays the same across them is in the data; what changes is t-SNE's doing.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.cli.job_tables import print_sweep, status_after
        from tsne_cli.jobs.sweep import job

        sweeping = updated(Sweeping(), options)
        swept = job.sweep(source, settings, sweeping, terminal.progress, terminal.overview)
        if console := terminal.finish(swept.summary.warnings):
            print_sweep(console, swept)
        return status_after(swept.summary, shown=console is not None)
