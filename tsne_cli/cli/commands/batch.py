"""`tsne batch`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, FILE_OPTIONS, GroupedCommand, all_but, flag, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.settings import Batching, updated

EPILOG = """\b
Examples:
  tsne batch samples/
  tsne batch runs/ -r --pattern '*.fcs' -o maps/
  tsne batch samples/ --joint --sample 5000 --labels sheet.csv
  tsne batch epochs/ --align --labels y.npy --animate training.gif
  tsne batch /data/runs -r --scheduler tcp://head:8786

Exit status: 0 all done, 1 a file failed or none matched, 2 bad usage.
"""
OPTIONS = [
    *FILE_OPTIONS,
    flag("--force", "Do every file again, changed or not."),
    flag("--joint", "One map of all the files. --labels may then be a sample sheet."),
    flag("--align", "The files hold the same rows, and their maps are to lie alike."),
    flag("-o --output", "A folder that mirrors the inputs' tree. With --joint, or a file.", FILE),
    flag(
        "--plot",
        "The contact sheet, whose format the pictures take, or the joint picture.",
        FILE,
        multiple=True,
    ),
    *all_but("output plot audit"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE)
def batch(paths: tuple[str, ...], **options: Any) -> int:
    """Embed every data file under folders, files or globs.

    Each gets what `tsne embed` would write, and the batch gets a table and a contact sheet. A bad
    file fails alone. Running it again does only what is missing or has changed.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.cli.job_tables import print_batch, status_after
        from tsne_cli.cli.summary import print_sections
        from tsne_cli.jobs.batch.apart import check_batch, embed_apart
        from tsne_cli.jobs.batch.inputs import find_inputs
        from tsne_cli.jobs.batch.together import embed_together

        batching = updated(Batching(), options)
        check_batch(settings, batching)
        inputs = find_inputs(paths, batching, settings)
        if not batching.joint:
            table = embed_apart(inputs, settings, batching, terminal.overview)
            if console := terminal.finish(table.warnings):
                print_batch(console, table, settings.running.dry_run)
            return status_after(table, shown=console is not None)
        if done := embed_together(inputs, settings, batching.force, terminal.progress):
            terminal.sum_up(*done)
        elif console := terminal.finish([]):
            print_sections(console, {"Notes": ["nothing has changed; --force makes the map again"]})
        return 0
