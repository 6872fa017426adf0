"""The options of a job: one for each field of `Settings`, in the same groups."""

from typing import Any

import click
from click.shell_completion import CompletionItem

from tsne_cli import settings
from tsne_cli.cli.flags import as_flag
from tsne_cli.settings import ALLOWED, Settings
from tsne_cli.values import AUTO, Choice, NameOrFile, NameOrList, Number, Several

HEADINGS = {
    "batching": "Files",
    "sweeping": "Sweep",
    "drawing": "Picture",
    "explaining": "Groups",
    "columns": "Columns (COL is a name or a number from 1)",
    "reading": "Reading",
    "preparing": "Preparing",
    "tsne": "t-SNE",
    "analysis": "Analysis",
    "running": "Running",
    "writing": "Writing",
}
SHARED = {group: vars(defaults) for group, defaults in vars(Settings()).items()}
DEFAULTS = SHARED | {
    "batching": vars(settings.Batching()),
    "sweeping": vars(settings.Sweeping()),
    "explaining": vars(settings.Explaining()),
    "drawing": vars(settings.Drawing()) | vars(settings.PictureSize()),
}
GROUP_OF = {name: group for group, defaults in DEFAULTS.items() for name in defaults}
# Click keeps only the last of a repeated option. These would lose a column or a file that way.
LISTS, OUTPUTS = ("columns", "exclude", "na_values"), ("output", "animate", "save_model", "report")
FILE = click.Path(readable=False, allow_dash=True)


class Allowed(click.ParamType[Any]):
    def __init__(
        self, kind: Number | Choice | Several | NameOrFile | NameOrList, metavar: str | None
    ) -> None:
        self._kind, self._names = kind, getattr(kind, "names", ())
        if isinstance(kind, Number):
            metavar = f"{AUTO}|" * kind.auto + ("N" if kind.kind is int else "X")
        self.name = "|".join(filter(None, [*self._names, metavar]))

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._kind(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(name) for name in self._names if name.startswith(incomplete.lower())]


def _all_of(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) if values else None


def _one_of(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter("it names one file, and is given twice.")
    return next(iter(values), None)


def flag(
    flags: str, help: str, takes: Any = None, name: str | None = None, **more: Any
) -> click.Option:
    """`takes` is `FILE`, or a word for the value. The settings hold the default and the range."""
    name = name or flags.split()[-1].split("/")[0][2:].replace("-", "_")
    default = DEFAULTS[GROUP_OF[name]][name]
    if name in (*LISTS, *OUTPUTS) and not more:
        more, default = {"multiple": True, "callback": _all_of if name in LISTS else _one_of}, ()
    if name in ALLOWED:
        more |= {
            "type": Allowed(ALLOWED[name], takes),
            "show_default": default not in (None, (), (None,), (0,)),
        }
    elif takes is FILE:
        more |= {"type": FILE, "metavar": "FILE"}
    else:
        more |= {"metavar": takes} if takes else {"is_flag": True}
    return click.Option([*flags.split(), name], help=help, default=default, **more)


OPTIONS = (
    flag("--label", "The column to colour by. Found if not given.", "COL"),
    flag("--no-label", "Colour by nothing."),
    flag("--labels", "A file of labels, or a table of metadata.", FILE),
    flag("--id", "The column that names the rows.", "COL"),
    flag("--columns", "The features: names, numbers, ranges and globs.", "LIST"),
    flag("--exclude", "Columns that are no features.", "LIST"),
    flag(
        "--categorical",
        "The categories that are features. auto takes them if they outnumber the numbers.",
        "LIST",
    ),
    flag(
        "--where",
        "Only rows that meet this. Also != < <= > >=. May be repeated.",
        "COL=VALUE",
        multiple=True,
    ),
    flag("--sample", "Only this many random rows."),
    flag("--delimiter", "What separates the cells. Found if not given.", "CHAR"),
    flag("--decimal", "The decimal mark. Found if not given.", "CHAR"),
    flag("--encoding", "Of text that is not UTF-8, such as cp1252.", "NAME"),
    flag("--header/--no-header", "Whether the first row names the columns."),
    flag("--skip-lines", "Lines to ignore at the top."),
    flag("--transpose/--no-transpose", "Whether to swap rows and columns."),
    flag("--key", "The sheet, array or matrix within the file.", "NAME"),
    flag("--missing", "What to do with missing values."),
    flag("--na-values", "More values that mean missing, such as -999.", "LIST"),
    flag("--compensate/--no-compensate", "Whether to apply an FCS file's spillover matrix."),
    flag("--normalize", "How to scale the features."),
    flag("--cofactor", "What arcsinh divides by."),
    flag(
        "--pca",
        "Components to keep; 0 is off. auto narrows wide data as far as keeps its neighbours.",
    ),
    flag(
        "--integrate", "Remove the differences between these batches. file: a joint map's.", "COL"
    ),
    flag(
        "-p --perplexity",
        f"Roughly, neighbours per row. {settings.DEFAULT_PERPLEXITY:g} if the rows allow it. "
        "30+500 is one map at two scales.",
        "P[+P...]",
    ),
    flag("--learning-rate", "The step size in every phase, in scikit-learn's units."),
    flag("-n --iterations", "The total of steps."),
    flag("--early-exaggeration", "How much stronger attraction is at first: 12, or 1 with adam."),
    flag(
        "--exaggeration",
        "The same for the later steps. About 4 tightens the clusters of a large map.",
    ),
    flag("--dof", "Below 1, heavier tails part finer clusters."),
    flag("--global-weight", "1 keeps the distances between clusters too. 0 is plain t-SNE."),
    flag("--dims", "The map's dimensions: 1, 2 or 3."),
    flag("--metric", "How rows are compared. precomputed reads a distance matrix."),
    flag("--sigma", "One bandwidth for all rows, in place of a perplexity. Exact method only."),
    flag("--init", "Where the points start. FILE is any map of the same rows.", "FILE"),
    flag("--method", "exact uses all pairs of rows. auto takes the quicker."),
    flag("--optimizer", "How the points move."),
    flag("--seed", "The same seed gives the same map."),
    flag(
        "--device", "A GPU by PyTorch's name, such as cuda or mps. Needs the extra `gpu`.", "NAME"
    ),
    flag("--clusters", "Add each row's cluster, found among its neighbours in the data."),
    flag(
        "--resolution", f"Higher gives more clusters. {settings.DEFAULT_RESOLUTION:g} if not given."
    ),
    flag("--audit", "Add the label that each row's neighbours vote for, and any twin of it."),
    flag("--threads", "All cores if not given. The map is the same."),
    flag("--scheduler", "Run the jobs on this Dask cluster. Needs the extra `cluster`.", "ADDRESS"),
    flag("--dry-run", "Show what would be done, and stop."),
    flag("-q --quiet", "Print only warnings and errors."),
    flag("--debug", "Show the traceback of an error."),
    flag("-o --output", "The embedding; - is standard output. The suffix sets the format.", FILE),
    flag("--format", "The format, where no suffix gives it."),
    flag("--plot", "The picture: PNG, SVG, PDF or HTML. May be repeated.", FILE, multiple=True),
    flag("--no-plot", "Draw no picture."),
    flag("--compare", "Draw the first two raw columns and PCA beside the map."),
    flag("--animate", "A GIF of the optimisation, or of a batch's aligned maps.", FILE),
    flag("--fidelity", "Add each row's share of neighbours kept, as a column and a panel."),
    flag("--save-model", "An NPZ file with which `tsne transform` places new rows.", FILE),
    flag("--report", "JSON with the settings, quality scores and timings.", FILE),
)
FILE_OPTIONS = (
    flag("-r --recursive", "Look in subfolders too."),
    flag("--pattern", "Only files that match this. May be repeated.", "GLOB", multiple=True),
)


def named(names: str) -> list[click.Parameter]:
    """The options of these fields or whole groups. `columns` is the group."""
    wanted = names.split()
    return [each for each in OPTIONS if each.name in wanted or GROUP_OF[each.name or ""] in wanted]


def all_but(names: str) -> list[click.Parameter]:
    return [each for each in OPTIONS if each.name not in names.split()]


def settings_from(values: dict[str, Any]) -> Settings:
    return Settings().updated(**values, spelling=as_flag)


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
