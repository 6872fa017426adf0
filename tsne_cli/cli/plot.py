"""`tsne plot`."""

from typing import Any

import click

from tsne_cli.cli.options import FILE, GroupedCommand, named, option, settings_from
from tsne_cli.cli.running import running_job
from tsne_cli.cli.values import Number, Size
from tsne_cli.settings import Drawing, Look

EPILOG = """\b
Examples:
  tsne plot iris.tsne.csv --title "Three irises" -o iris.pdf
  tsne plot cells.tsne.csv --data cells.h5ad --key raw/X --color CD3E,MS4A1
  tsne plot iris.tsne.csv -o iris.html
"""
OPTIONS = [
    option(
        "--color",
        "The columns to colour by, a panel for each. The label if not given.",
        "LIST",
        multiple=True,
    ),
    option("--data", "The map's data, to colour by its columns. Reading options are for it.", FILE),
    option("--title", "The title. The file's name if not given.", "TEXT"),
    option("--size", "The picture's width, or its width and height, in inches.", Size()),
    option("--dpi", "Pixels to the inch.", Number(int, 20, 2400)),
    option("-o --output", "The picture: PNG, SVG, PDF or HTML. NAME.tsne.png if not given.", FILE),
    *named("no_label delimiter decimal encoding header skip_lines transpose key na_values"),
    *named("quiet debug"),
]


@click.command(cls=GroupedCommand, params=OPTIONS, epilog=EPILOG)
@click.argument("source", metavar="EMBEDDING", type=FILE)
def plot(
    source: str,
    color: tuple[str, ...],
    data: str | None,
    title: str | None,
    size: tuple[float, float | None] | None,
    dpi: int,
    **options: Any,
) -> None:
    """Draw a map again, without computing it again.

    EMBEDDING is an output of tsne or of any other tool. An HTML page works offline, with zoom,
    hover, search and a lasso; it needs the extra `html`.
    """
    settings = settings_from(options)
    with running_job(settings.running) as terminal:
        from tsne_cli.jobs import plot as job

        drawing = Drawing(color, data, title, Look(size, dpi))
        drawn = job.plot(source, drawing, settings, terminal.progress)
        if console := terminal.finish(drawn.warnings):
            from tsne_cli.cli.summary import output_lines, print_sections

            written = output_lines({"picture": drawn.output})
            print_sections(console, {"Notes": drawn.notes, "Wrote": written})
