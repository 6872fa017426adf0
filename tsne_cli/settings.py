"""What a user can choose, with every default. `None` leaves the choice to the data."""

from dataclasses import dataclass
from typing import Literal

STANDARD_STREAM = "-"

Format = Literal["csv", "tsv", "npy", "parquet", "h5ad", "fcs"]
Init = Literal["pca", "random"]
Method = Literal["exact", "fast"]
Metric = Literal["euclidean", "precomputed"]
Missing = Literal["impute", "drop", "error"]
Normalization = Literal["standard", "minmax", "l2", "log", "arcsinh", "none"]
OptimizerName = Literal["momentum", "adam"]
PictureFormat = Literal["png", "svg", "pdf"]

DEFAULT_PERPLEXITY = 30.0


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

    perplexity: float | None = None
    learning_rate: float | None = None
    iterations: int | None = None
    early_exaggeration: float | None = None
    metric: Metric | None = None
    sigma: float | None = None
    init: Init = "pca"
    method: Method | None = None
    optimizer: OptimizerName = "momentum"
    seed: int = 0


@dataclass(frozen=True)
class Running:
    """How the job runs. None of this changes the map."""

    threads: int | None = None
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
    report: str | None = None


@dataclass(frozen=True)
class Settings:
    """Everything that can be chosen for one job."""

    columns: Columns = Columns()
    reading: Reading = Reading()
    preparing: Preparing = Preparing()
    tsne: Tsne = Tsne()
    running: Running = Running()
    writing: Writing = Writing()
