"""`tsne plot`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, flag, named, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.settings import Drawing, PictureSize, updated

EPILOG = """\b
Examples:
  tsne plot iris.tsne.csv --title "Three irises" -o iris.pdf
  tsne plot cells.tsne.csv --data cells.h5ad --color CD3E,MS4A1
  tsne plot iris.tsne.csv -o iris.html
"""
OPTIONS = [
    flag(
        "--color",
        "The columns to colour by, a panel for each. The label if not given.",
        "LIST",
        multiple=True,
    ),
    flag(
        "--data",
        "The map's data, to colour by. A page gets its features. Reading options are for it.",
        FILE,
    ),
    flag("--raw", "Colour by values as they are stored, not logged or compensated."),
    flag("--exclude", "Columns to leave out of the picture or page.", "LIST"),
    flag("--title", "The title. The file's name if not given.", "TEXT"),
    flag("--size", "The picture's width, or its width and height, in inches.", "W[xH]"),
    flag("--dpi", "Pixels to the inch."),
    flag("-o --output", "The picture: PNG, SVG, PDF or HTML. NAME.tsne.png if not given.", FILE),
    *named("no_label where delimiter decimal encoding header skip_lines transpose key na_values"),
    *named("compensate normalize cofactor quiet debug"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="EMBEDDING", type=FILE)
def plot(source: str, **options: Any) -> None:
    """Draw a map again, without computing it again.

    EMBEDDING is an output of tsne or of any other tool. An HTML page works offline, and tells
    what sets apart the rows that you choose in it.
    """
    with running_job(settings := settings_from(options)) as terminal:
        from tsne_cli.jobs import plot as job

        drawing = updated(Drawing(picture_size=updated(PictureSize(), options)), options)
        drawn = job.plot(source, drawing, settings, terminal.progress)
        if console := terminal.finish(drawn.warnings):
            from tsne_cli.cli.summary import output_lines, print_sections

            written = output_lines({"picture": drawn.output})
            print_sections(console, {"Notes": drawn.notes, "Wrote": written})
