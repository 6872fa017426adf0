"""What a figure about groups shows: their markers, or their shares of each file."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.plots.palette import Coloring


class MarkerChart(NamedTuple):
    title: str
    groups: list[str]
    columns: list[str]
    values: Array
    """From 0 to 1, with a row for each group."""
    scale: str
    """What the values are."""
    shares: Array | None = None
    """The sizes of a dot plot. Without them it is a heat map."""

    def texts(self) -> list[str]:
        return [self.title, *self.groups, *self.columns, self.scale]

    def on_a_diagonal(self) -> MarkerChart:
        """Like groups side by side, and each column under the group where it is highest."""
        from scipy.cluster import hierarchy
        from scipy.spatial.distance import pdist

        rows: Array = np.arange(len(self.groups))
        if len(rows) > 2 and self.columns:
            rows = hierarchy.leaves_list(
                hierarchy.linkage(pdist(self.values), "average", optimal_ordering=True)
            )
        values = self.values[rows]
        columns = np.argsort(values.argmax(axis=0), kind="stable")
        return self._replace(
            groups=[self.groups[row] for row in rows],
            columns=[self.columns[column] for column in columns],
            values=values[:, columns],
            shares=None if self.shares is None else self.shares[np.ix_(rows, columns)],
        )


class Gallery(NamedTuple):
    title: str
    groups: list[str]
    images: Array
    """For each group its mean, then members from the most typical on. From 0 to 1, or NaN."""

    def texts(self) -> list[str]:
        return [self.title, *self.groups]


class ShareChart(NamedTuple):
    title: str
    groups: list[str]
    shares: Array
    """By file and group."""
    conditions: Coloring
    """Of the files."""

    def texts(self) -> list[str]:
        named = [group.name for group in self.conditions.groups]
        return [self.title, *self.groups, self.conditions.title, *named, "%"]


type Chart = MarkerChart | Gallery | ShareChart
