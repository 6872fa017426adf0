"""The options of a job: one for each field of `Settings`, in the same groups."""

from dataclasses import replace
from typing import Any

import click

from tsne_cli import settings
from tsne_cli.cli.values import TINY, Name, Number, Several, Start
from tsne_cli.settings import Settings

HEADINGS = {
    "batching": "Files",
    "sweeping": "Sweep",
    "drawing": "Picture",
    "columns": "Columns (COL is a name or a number from 1)",
    "reading": "Reading",
    "preparing": "Preparing",
    "tsne": "t-SNE",
    "running": "Running",
    "writing": "Writing",
}
SHARED = {group: vars(defaults) for group, defaults in vars(Settings()).items()}
DEFAULTS = SHARED | {
    "batching": vars(settings.Batching()),
    "sweeping": vars(settings.Sweeping()),
    "drawing": vars(settings.Drawing()) | vars(settings.Look()),
}
GROUP_OF = {name: group for group, defaults in DEFAULTS.items() for name in defaults}
FILE = click.Path(readable=False, allow_dash=True)
PERPLEXITY = Several(Number(float, 1), "+", "P[+P...]")
LEARNING_RATE = Number(float, TINY, auto=True)


def option(
    flags: str,
    help: str,
    takes: str | click.ParamType[Any] | None = None,
    name: str | None = None,
    **more: Any,
) -> click.Option:
    """A flag, or an option that takes a typed value or text. The settings hold its default."""
    name = name or flags.split()[-1].split("/")[0][2:].replace("-", "_")
    default = DEFAULTS[GROUP_OF[name]][name]
    if takes is None:
        more["is_flag"] = True
    elif isinstance(takes, str):
        more["metavar"] = takes
    else:
        more |= {"type": takes, "show_default": default not in (None, (), (None,))}
    if takes is FILE:
        more["metavar"] = "FILE"
    return click.Option([*flags.split(), name], help=help, default=default, **more)


OPTIONS = (
    option("--label", "The column to colour by. Found if not given.", "COL"),
    option("--no-label", "Colour by nothing."),
    option("--labels", "A file of labels, or a table of metadata.", FILE),
    option("--id", "The column that names the rows.", "COL"),
    option("--columns", "The features: names, numbers, ranges and globs.", "LIST"),
    option("--exclude", "Columns that are no features.", "LIST"),
    option("--where", "Only rows with this value. May be repeated.", "COL=VALUE", multiple=True),
    option("--sample", "Only this many random rows.", Number(int, 1)),
    option("--delimiter", "What separates the cells. Found if not given.", "CHAR"),
    option("--decimal", "The decimal mark. Found if not given.", "CHAR"),
    option("--encoding", "Of text that is not UTF-8, such as cp1252.", "NAME"),
    option("--header/--no-header", "Whether the first row names the columns."),
    option("--skip-lines", "Lines to ignore at the top.", Number(int, 0)),
    option("--transpose/--no-transpose", "Whether to swap rows and columns."),
    option("--key", "The sheet, array or matrix within the file.", "NAME"),
    option("--missing", "What to do with missing values.", Name(settings.Missing)),
    option("--na-values", "More values that mean missing, such as -999.", "LIST"),
    option("--normalize", "How to scale the features.", Name(settings.Normalization, auto=True)),
    option("--cofactor", "What arcsinh divides by.", Number(float, TINY)),
    option("--compensate/--no-compensate", "Whether to apply an FCS file's spillover matrix."),
    option(
        "--pca",
        "Components to keep; 0 is off. auto narrows wide data as far as keeps its neighbours.",
        Number(int, 0, auto=True),
    ),
    option(
        "-p --perplexity",
        f"Roughly, neighbours per row. {settings.DEFAULT_PERPLEXITY:g} if the rows allow it. "
        "30+500 is one map at two scales.",
        PERPLEXITY,
    ),
    option(
        "--learning-rate",
        "The step size in every phase, in scikit-learn's units.",
        LEARNING_RATE,
    ),
    option("-n --iterations", "The total of steps.", Number(int, 1, auto=True)),
    option(
        "--early-exaggeration",
        "How much stronger attraction is at first: 12, or 1 with adam.",
        Number(float, 1, 1e15),
    ),
    option(
        "--exaggeration",
        "The same for the later steps. About 4 tightens the clusters of a large map.",
        Number(float, 0.1, 1e15),
    ),
    option("--dof", "Below 1, heavier tails part finer clusters.", Number(float, 0.1, 100)),
    option("--dims", "The map's dimensions: 1, 2 or 3.", Number(int, 1, 3)),
    option(
        "--metric",
        "How rows are compared. precomputed reads a distance matrix.",
        Name(settings.Metric, auto=True),
    ),
    option(
        "--sigma",
        "One bandwidth for all rows, in place of a perplexity. Exact method only.",
        Number(float, TINY),
    ),
    option("--init", "Where the points start. FILE is any map of the same rows.", Start()),
    option(
        "--method",
        "exact uses all pairs of rows. auto takes the quicker.",
        Name(settings.Method, auto=True),
    ),
    option("--optimizer", "How the points move.", Name(settings.OptimizerName)),
    option("--seed", "The same seed gives the same map.", Number(int, 0)),
    option("--threads", "All cores if not given. The map is the same.", Number(int, 1, 1024)),
    option(
        "--scheduler", "Run the jobs on this Dask cluster. Needs the extra `cluster`.", "ADDRESS"
    ),
    option("--dry-run", "Show what would be done, and stop."),
    option("-q --quiet", "Print only warnings and errors."),
    option("--debug", "Show the traceback of an error."),
    option("-o --output", "The embedding; - is standard output. The suffix sets the format.", FILE),
    option("--format", "The format, where no suffix gives it.", Name(settings.Format)),
    option("--plot", "The picture: PNG, SVG, PDF or HTML.", FILE),
    option("--no-plot", "Draw no picture."),
    option("--compare", "Draw the first two raw columns and PCA beside the map."),
    option("--animate", "A GIF of the optimisation.", FILE),
    option("--fidelity", "Add each row's share of neighbours kept, as a column and a panel."),
    option("--save-model", "An NPZ file with which `tsne transform` places new rows.", FILE),
    option("--report", "JSON with the settings, quality scores and timings.", FILE),
)


def named(names: str) -> list[click.Parameter]:
    """The options of these fields or whole groups. `columns` is the group."""
    wanted = names.split()
    return [each for each in OPTIONS if each.name in wanted or GROUP_OF[each.name or ""] in wanted]


def all_but(names: str) -> list[click.Parameter]:
    return [each for each in OPTIONS if each.name not in names.split()]


def settings_from(values: dict[str, Any]) -> Settings:
    def chosen(defaults: Any) -> Any:
        return replace(
            defaults, **{name: values[name] for name in vars(defaults) if name in values}
        )

    return Settings(*map(chosen, vars(Settings()).values()))


class GroupedCommand(click.Command):
    def option_groups(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """Each heading with the flags and help of its options."""
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in HEADINGS.values()}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups[HEADINGS[GROUP_OF.get(parameter.name or "", "running")]].append(record)
        return {heading: records for heading, records in groups.items() if records}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, records in self.option_groups(ctx).items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)
