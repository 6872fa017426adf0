"""What loading hands on: the features to embed, and everything that travels beside them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.table import Column, Kind, Original, column_of, scattered
from tsne_cli.matrices import AnyMatrix, Array
from tsne_cli.settings import Metric

Role = Literal["feature", "label", "id", "carried", "ignored"]


@dataclass(frozen=True, slots=True)
class ColumnRole:
    """The part that a column plays, why, and the flag that changes it."""

    name: str
    role: Role
    reason: str
    flag: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """One input, ready to normalise. `features` has a row for each true entry of `placed`."""

    features: AnyMatrix
    feature_names: list[str]
    placed: NDArray[np.bool_]
    metric: Metric
    input_rows: int
    kind: Kind | None = None
    label: str | None = None
    labels: NDArray[np.str_] | None = None
    classes: int | None = None
    ids: list[str] = field(default_factory=list)
    roles: list[ColumnRole] = field(default_factory=list)
    carried: list[Column] = field(default_factory=list)
    chosen: NDArray[np.intp] | None = None
    """The input rows that --where and --sample left, from 0."""
    origins: list[Column] = field(default_factory=list)
    """For several files in one, each row's `file` and its `row` there."""
    groups: Column | None = None
    """For several files in one, what to compare them by: the file, or its condition."""
    unnamed_width: int = 0
    """For a file with no header, how many columns it has."""
    original: Original | None = None
    description: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        """The lines of the output, whether placed or not."""
        return len(self.placed)

    @property
    def numbering(self) -> list[Column]:
        """The columns that say where each row came from, if its place in the output does not."""
        return self.origins if self.chosen is None else [Column("row", numbers=self.chosen + 1)]

    def on_every_line(self, values: Array) -> Array:
        """Values of the placed rows, with NaN or no text for the others."""
        return scattered(values, self.placed, self.rows)

    def columns_of(self, findings: dict[str, Array]) -> list[Column]:
        """Values of the placed rows, by name, as columns of the output."""
        return [column_of(name, self.on_every_line(own)) for name, own in findings.items()]
