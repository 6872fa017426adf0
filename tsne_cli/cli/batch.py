"""`tsne batch`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, all_but, option, settings_from
from tsne_cli.cli.running import Terminal, running_job
from tsne_cli.settings import Batching, Settings

EPILOG = """\b
Examples:
  tsne batch samples/
  tsne batch runs/ -r --pattern '*.fcs' -o maps/
  tsne batch samples/ --joint --sample 5000 --labels sheet.csv
  tsne batch /data/runs -r --scheduler tcp://head:8786

Exit status: 0 all done, 1 a file failed or none matched, 2 bad usage.
"""
OPTIONS = [
    option("-r --recursive", "Look in subfolders too."),
    option("--pattern", "Only files that match this. May be repeated.", "GLOB", multiple=True),
    option("--force", "Do every file again, changed or not."),
    option("--joint", "One map of all the files. --labels may then be a sample sheet."),
    option("-o --output", "A folder that mirrors the inputs' tree. With --joint, or a file.", FILE),
    option(
        "--plot", "The contact sheet, whose format the pictures take, or the joint picture.", FILE
    ),
    *all_but("output plot"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE)
def batch(
    paths: tuple[str, ...],
    recursive: bool,
    pattern: tuple[str, ...],
    force: bool,
    joint: bool,
    **options: Any,
) -> int:
    """Embed every data file under folders, files or globs.

    Each gets what `tsne embed` would write, and the batch gets a table and a contact sheet. A bad
    file fails alone. Running it again does only what is missing or has changed.
    """
    settings = settings_from(options)
    with running_job(settings.running) as terminal:
        return _run(paths, Batching(recursive, pattern, force, joint), settings, terminal)


def _run(paths: tuple[str, ...], batching: Batching, settings: Settings, terminal: Terminal) -> int:
    from tsne_cli.cli.summary import print_sections, print_summary
    from tsne_cli.cli.tables import print_batch, status_after
    from tsne_cli.jobs.batch.apart import check_apart, embed_apart
    from tsne_cli.jobs.batch.inputs import find_inputs
    from tsne_cli.jobs.batch.together import embed_together

    if not batching.joint:
        check_apart(settings)
    inputs = find_inputs(paths, batching, settings)
    if batching.joint:
        report = embed_together(inputs, settings, batching.force, terminal.progress)
        console = terminal.finish(report.warnings if report else [])
        if console and report:
            print_summary(console, report)
        elif console:
            print_sections(console, {"Notes": ["nothing has changed; --force makes the map again"]})
        return 0
    tally = embed_apart(inputs, settings, batching.force, terminal.overview)
    if console := terminal.finish(tally.warnings):
        print_batch(console, tally, settings.running.dry_run)
    return status_after(tally, shown=console is not None)
