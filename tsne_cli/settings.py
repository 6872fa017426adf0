"""What a user can choose, with every default and range. `None` leaves the choice to the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from tsne_cli.mentions import Spelling, as_keyword
from tsne_cli.values import Choice, NameOrFile, NameOrList, Number, Several

STANDARD_STREAM = "-"

Format = Literal["csv", "tsv", "npy", "parquet", "h5ad", "fcs"]
Method = Literal["exact", "fast"]
Metric = Literal["euclidean", "cosine", "correlation", "manhattan", "precomputed"]
Missing = Literal["impute", "drop", "error"]
Normalization = Literal["standard", "minmax", "l2", "log", "arcsinh", "none"]
OptimizerName = Literal["momentum", "adam"]
PictureFormat = Literal["png", "svg", "pdf", "html"]

# The usual choice since van der Maaten and Hinton, who found 5 to 50 to work alike.
DEFAULT_PERPLEXITY = 30.0
DEFAULT_RESOLUTION = 1.0
ANGULAR_METRICS = ("cosine", "correlation")
NAMED_STARTS = ("pca", "random")


@dataclass(frozen=True, eq=False)
class InMemory:
    """An array, data frame or the like where a path could stand. Messages call it by its name."""

    name: str
    value: Any

    def __str__(self) -> str:
        return self.name


type Data = str | InMemory
type ColumnList = str | tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    """Which columns and rows play which part. Columns are named as the user typed them."""

    label: str | None = None
    no_label: bool = False
    labels: Data | None = None
    id: str | None = None
    columns: ColumnList | None = None
    exclude: ColumnList | None = None
    categorical: ColumnList | None = None
    """`all`, `none`, or the columns."""
    where: tuple[str, ...] = ()
    sample: int | None = None
    grouping: str | None = None
    """Set by `explain`, from `by`. It is no feature, or the map would part the groups by it."""


@dataclass(frozen=True)
class Reading:
    """How to turn a file into a table."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    header: bool | None = None
    skip_lines: int | None = None
    transpose: bool | None = None
    key: str | None = None
    missing: Missing = "impute"
    na_values: str | None = None
    compensate: bool = True
    apply_gains: bool = True
    """Set by a model, not a user: one of format 1 holds FCS values without their gains."""
    purpose: Literal["features", "shared features", "labels", "map"] = "features"
    """Set by a job, not a user. Shared features must mean the same in other files."""
    is_partial: bool = False
    """Set by a job, when only some rows will be wanted. A large matrix then stays in its file."""
    stays_narrow: bool = False
    """Set by a job, if only the engine will see the features. Large ones then keep their type."""


@dataclass(frozen=True)
class Preparing:
    """What happens to the features before t-SNE sees them."""

    normalize: Normalization | None = None
    cofactor: float | None = None
    pca: int | None = None
    integrate: str | None = None
    """The column that names the batches whose differences are to be removed."""
    batch_method: Normalization | None = None
    """Set by a batch, not a user: what `auto` chose for other files with the same columns."""


@dataclass(frozen=True)
class Tsne:
    """The parameters of t-SNE itself."""

    perplexity: tuple[float, ...] = ()
    """Several make one map at several scales. With none, the data decides."""
    learning_rate: float | None = None
    iterations: int | None = None
    early_exaggeration: float | None = None
    exaggeration: float = 1.0
    dof: float = 1.0
    global_weight: float = 0.0
    dims: int = 2
    metric: Metric | None = None
    sigma: float | None = None
    init: Data = "pca"
    """One of `NAMED_STARTS`, or a map of the same rows."""
    follows_init: bool = False
    """Set by a batch: `init` is a map of other columns, and this one is to lie as that does."""
    method: Method | None = None
    optimizer: OptimizerName = "momentum"
    seed: int = 0
    device: str = "cpu"
    """The compiled engine, or PyTorch's name for another device."""

    @property
    def start_map(self) -> Data | None:
        return None if self.init in NAMED_STARTS else self.init


@dataclass(frozen=True)
class Analysis:
    """What is found about each row, besides its place."""

    clusters: bool = False
    resolution: float | None = None
    audit: bool = False

    @property
    def wants_clusters(self) -> bool:
        return self.clusters or self.resolution is not None


@dataclass(frozen=True)
class Running:
    """How the job runs. None of this changes the map."""

    threads: int | None = None
    scheduler: str | None = None
    dry_run: bool = False
    quiet: bool = False
    debug: bool = False
    spelling: Spelling = as_keyword
    """Set by the front end: how reports name an option."""


@dataclass(frozen=True)
class Writing:
    """Where the results go."""

    output: str | None = None
    format: Format | None = None
    plot: tuple[str, ...] = ()
    no_plot: bool = False
    compare: bool = False
    animate: str | None = None
    fidelity: bool = False
    save_model: str | None = None
    report: str | None = None

    @property
    def is_page(self) -> bool:
        return any(name.lower().endswith(".html") for name in self.plot)


@dataclass(frozen=True)
class PictureSize:
    """A picture's width and perhaps its height, in inches, and its resolution."""

    size: tuple[float, ...] = ()
    dpi: int = 150


@dataclass(frozen=True)
class Drawing:
    """What `plot` shows."""

    color: tuple[str, ...] = ()
    data: str | None = None
    raw: bool = False
    title: str | None = None
    picture_size: PictureSize = PictureSize()


@dataclass(frozen=True)
class Explaining:
    """Which groups `explain` describes, and on which map."""

    by: str | None = None
    map: str | None = None


@dataclass(frozen=True)
class Batching:
    """Which files `batch` takes, and how."""

    recursive: bool = False
    pattern: tuple[str, ...] = ()
    force: bool = False
    joint: bool = False
    align: bool = False


@dataclass(frozen=True)
class Sweeping:
    """What `sweep` combines. A learning rate of `None` is the automatic one."""

    perplexities: tuple[tuple[float, ...], ...] = ()
    learning_rates: tuple[float | None, ...] = (None,)
    global_weights: tuple[float, ...] = (0.0,)
    seeds: int = 1

    @property
    def variants(self) -> int:
        """The settings at each perplexity."""
        return len(self.learning_rates) * len(self.global_weights)


@dataclass(frozen=True)
class Settings:
    """Everything that can be chosen for one job."""

    columns: Columns = Columns()
    reading: Reading = Reading()
    preparing: Preparing = Preparing()
    tsne: Tsne = Tsne()
    analysis: Analysis = Analysis()
    running: Running = Running()
    writing: Writing = Writing()

    def updated(self, **values: Any) -> Settings:
        """With other values for these fields, in whichever groups they are."""
        return Settings(*(updated(group, values) for group in vars(self).values()))


def updated(group: Any, values: Mapping[str, Any]) -> Any:
    """A group of settings with those of the values that belong to it."""
    return replace(group, **{name: values[name] for name in vars(group) if name in values})


SET_BY_JOBS = (
    "apply_gains",
    "grouping",
    "is_partial",
    "purpose",
    "batch_method",
    "follows_init",
    "spelling",
    "stays_narrow",
)
# The options that Python callers have too. The rest are about files and terminals.
KEYWORDS = [
    *(
        name
        for g in (Columns(), Reading(), Preparing(), Tsne(), Analysis())
        for name in vars(g)
        if name not in SET_BY_JOBS
    ),
    *("threads", "quiet", "compare", "fidelity"),
]
# New rows are read in their own way, and prepared in the model's.
PLACING_KEYWORDS = [
    *("label", "no_label", "labels", "id", "exclude", "where", "sample", "threads", "quiet"),
    *(name for name in vars(Reading()) if name not in ("compensate", *SET_BY_JOBS)),
]

PERPLEXITY = Several(Number(float, 1), "+")
LEARNING_RATE = Number(float, auto=True)
GLOBAL_WEIGHT = Number(float, 0, 5)
# Exaggerations stop where the forces would overflow float32.
ALLOWED: dict[str, Number | Choice | Several | NameOrFile | NameOrList] = {
    "categorical": NameOrList(("all", "none")),
    "sample": Number(int, 1),
    "skip_lines": Number(int, 0),
    "missing": Choice(Missing),
    "normalize": Choice(Normalization, auto=True),
    "cofactor": Number(float),
    "pca": Number(int, 0, auto=True),
    "perplexity": PERPLEXITY,
    "learning_rate": LEARNING_RATE,
    "iterations": Number(int, 1, auto=True),
    "early_exaggeration": Number(float, 1, 1e15),
    "exaggeration": Number(float, 0.1, 1e15),
    "dof": Number(float, 0.1, 100),
    "global_weight": GLOBAL_WEIGHT,
    "dims": Number(int, 1, 3),
    "metric": Choice(Metric, auto=True),
    "sigma": Number(float),
    "init": NameOrFile(NAMED_STARTS),
    "method": Choice(Method, auto=True),
    "optimizer": Choice(OptimizerName),
    "seed": Number(int, 0),
    "resolution": Number(float, most=1000),
    "threads": Number(int, 1, 1024),
    "format": Choice(Format),
    "size": Several(Number(float, most=100, unit=" inches"), "xX×,", most=2),
    "dpi": Number(int, 20, 2400),
    "perplexities": Several(PERPLEXITY, ",", is_set=True),
    "learning_rates": Several(LEARNING_RATE, ",", is_set=True),
    "global_weights": Several(GLOBAL_WEIGHT, ",", is_set=True),
    "seeds": Number(int, 1),
}
