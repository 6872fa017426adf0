"""What loading hands on: the features to embed, and everything that travels beside them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array
from tsne_cli.data.cytometry import Stated
from tsne_cli.data.table import Column, Kind, Original, Table, scattered, text_array
from tsne_cli.matrices import AnyMatrix, dense
from tsne_cli.settings import Metric

FILE = "file"
Role = Literal["feature", "label", "id", "carried", "ignored"]


@dataclass(frozen=True, slots=True)
class ColumnRole:
    """The part that a column plays, why, and the flag that changes it."""

    name: str
    role: Role
    reason: str
    flag: str


@dataclass(frozen=True, eq=False)
class Features:
    """The numbers to embed, with a row for each input row that gets a place."""

    matrix: AnyMatrix
    names: list[str]
    metric: Metric
    kind: Kind | None = None
    unnamed_width: int = 0
    """For a file with no header, how many columns it has."""
    has_own_axes: bool = False
    levels: dict[int, list[str]] = field(default_factory=dict)
    """Those of each category, by its column. That holds a row's place among them, or -1."""
    stated: Stated = field(default_factory=Stated)
    medians: dict[int, float] = field(default_factory=dict)
    """What filled the gaps, by column."""
    genes: Callable[[], Table] | None = None
    row_shape: tuple[int, ...] = ()
    shared: Array | None = None
    """Their places among a model's genes, if they are only some of those."""

    def measurements(self) -> Features:
        """Without the categories."""
        if not self.levels:
            return self
        kept = [place for place in range(len(self.names)) if place not in self.levels]
        names = [self.names[place] for place in kept]
        return replace(self, matrix=self.matrix[:, kept], names=names, levels={})

    def values(self, place: int) -> Array:
        """One column, and a category as text."""
        numbers = dense(self.matrix[:, [place]])[:, 0]
        if place not in self.levels:
            return numbers
        return text_array([*self.levels[place], "", ""])[numbers.astype(np.intp)]


class JointFiles(NamedTuple):
    """The files of a joint map, by their names in it."""

    paths: dict[str, str]
    sizes: dict[str, int]
    """The rows of each that `where` leaves, before any sample."""
    sheet: list[Column]
    """A sample sheet's columns, with a row for each of the paths."""


@dataclass(frozen=True, eq=False)
class Metadata:
    """Everything about the rows but their features, with an entry for each line of the output."""

    source: str
    placed: NDArray[np.bool_]
    input_rows: int
    format: str = ""
    description: str = ""
    title: str = ""
    """The file's name. A stream or an object has none."""
    label: str | None = None
    labels: Array | None = None
    """Each row's class, as text. An empty one is no label."""
    ids: list[str] = field(default_factory=list)
    roles: list[ColumnRole] = field(default_factory=list)
    carried: list[Column] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    """The carried columns that the user left out, which a page must not hold."""
    chosen: NDArray[np.intp] | None = None
    """The input rows that `where` and `sample` left, from 0."""
    origins: list[Column] = field(default_factory=list)
    """For several files in one, each row's `file` and its `row` there."""
    files: JointFiles | None = None
    batches: Column | None = None
    """The column that `integrate` names."""
    reread: Callable[[], Table] | None = None
    """Reads the input again, with a row for each line."""
    groups: Column | None = None
    """For several files in one, what to compare them by: the file, or its condition."""
    original: Original | None = None
    index: Any = None
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(self.placed)

    @cached_property
    def classes(self) -> int | None:
        return None if self.labels is None else len(set(self.labels.tolist()) - {""})

    @property
    def id_columns(self) -> list[Column]:
        return [column for column in self.carried if column.name in self.ids]

    def on_every_line(self, values: Array) -> Array:
        """Values of the placed rows, with NaN or no text for the others."""
        return scattered(values, self.placed, self.rows)


class Dataset(NamedTuple):
    features: Features
    metadata: Metadata
