"""What loading hands on: the features to embed, and everything that travels beside them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.table import Column, Kind, Matrix, Original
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

    features: Matrix
    feature_names: list[str]
    placed: NDArray[np.bool_]
    metric: Metric
    kind: Kind | None
    label: str | None
    labels: NDArray[np.str_] | None
    classes: int | None
    ids: list[str]
    roles: list[ColumnRole]
    carried: list[Column]
    chosen: NDArray[np.intp] | None
    """The input rows that --where and --sample left, from 0."""
    original: Original | None
    description: str
    notes: list[str]

    @property
    def rows(self) -> int:
        """The lines of the output, whether placed or not."""
        return len(self.placed)
