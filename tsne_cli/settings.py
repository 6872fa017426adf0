"""What a user can choose, with every default. `None` leaves the choice to the data."""

from dataclasses import dataclass
from typing import Literal

STANDARD_STREAM = "-"

Format = Literal["csv", "tsv", "npy", "parquet", "h5ad", "fcs"]
Method = Literal["exact", "fast"]
Metric = Literal["euclidean", "cosine", "correlation", "manhattan", "precomputed"]
Missing = Literal["impute", "drop", "error"]
Normalization = Literal["standard", "minmax", "l2", "log", "arcsinh", "none"]
OptimizerName = Literal["momentum", "adam"]
PictureFormat = Literal["png", "svg", "pdf", "html"]

DEFAULT_PERPLEXITY = 30.0
ANGULAR_METRICS = ("cosine", "correlation")
NAMED_STARTS = ("pca", "random")


@dataclass(frozen=True)
class Columns:
    """Which columns and rows play which part. Columns are named as the user typed them."""

    label: str | None = None
    no_label: bool = False
    labels: str | None = None
    id: str | None = None
    columns: str | None = None
    exclude: str | None = None
    where: tuple[str, ...] = ()
    sample: int | None = None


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
    across_files: bool = False
    """Set by a job, not a user: the features must mean the same in other files."""


@dataclass(frozen=True)
class Preparing:
    """What happens to the features before t-SNE sees them."""

    normalize: Normalization | None = None
    cofactor: float | None = None
    compensate: bool = True
    pca: int | None = None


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
    dims: int = 2
    metric: Metric | None = None
    sigma: float | None = None
    init: str = "pca"
    """One of `NAMED_STARTS`, or a file."""
    method: Method | None = None
    optimizer: OptimizerName = "momentum"
    seed: int = 0

    @property
    def start_file(self) -> str | None:
        return None if self.init in NAMED_STARTS else self.init


@dataclass(frozen=True)
class Running:
    """How the job runs. None of this changes the map."""

    threads: int | None = None
    scheduler: str | None = None
    dry_run: bool = False
    quiet: bool = False
    debug: bool = False


@dataclass(frozen=True)
class Writing:
    """Where the results go."""

    output: str | None = None
    format: Format | None = None
    plot: str | None = None
    no_plot: bool = False
    compare: bool = False
    animate: str | None = None
    fidelity: bool = False
    save_model: str | None = None
    report: str | None = None

    @property
    def is_page(self) -> bool:
        return (self.plot or "").lower().endswith(".html")


@dataclass(frozen=True)
class Look:
    """A picture's width and perhaps its height, in inches, and its resolution."""

    size: tuple[float, float | None] | None = None
    dpi: int = 150


@dataclass(frozen=True)
class Drawing:
    """What `plot` shows."""

    color: tuple[str, ...] = ()
    data: str | None = None
    title: str | None = None
    look: Look = Look()


@dataclass(frozen=True)
class Batching:
    """Which files `batch` takes, and how."""

    recursive: bool = False
    pattern: tuple[str, ...] = ()
    force: bool = False
    joint: bool = False


@dataclass(frozen=True)
class Sweeping:
    """What `sweep` combines. A learning rate of `None` is the automatic one."""

    perplexities: tuple[tuple[float, ...], ...] = ()
    learning_rates: tuple[float | None, ...] = (None,)
    seeds: int = 1


@dataclass(frozen=True)
class Settings:
    """Everything that can be chosen for one job."""

    columns: Columns = Columns()
    reading: Reading = Reading()
    preparing: Preparing = Preparing()
    tsne: Tsne = Tsne()
    running: Running = Running()
    writing: Writing = Writing()
