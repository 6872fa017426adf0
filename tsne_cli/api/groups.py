"""The groups to explain, which are clusters or a column's classes, and a line about each."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.analysis.clusters.verdicts import Borders
from tsne_cli.arrays import Array, Indices, factorize, rows_by_code
from tsne_cli.data.columns.labels import read_classes, shown_as
from tsne_cli.data.columns.selection import find_column
from tsne_cli.data.dataset import Features, Metadata
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, column_of
from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.text import counted, natural

CLUSTER = "cluster"
MOST_GROUPS = 500
# A group's mix names this many labels at most, each with at least this share.
MOST_MIXED, LEAST_MIXED = 3, 0.05


class Groups(NamedTuple):
    names: list[Any]
    codes: Indices
    """Each row's place in `names`, or the place after them if it is in no group."""
    column: str | None = None
    """The one that gave them, unless they are clusters."""

    @staticmethod
    def of_clusters(clusters: Array) -> Groups:
        return Groups(list(range(1, clusters.max() + 1)), (clusters - 1).astype(np.uint32))

    @staticmethod
    def by(typed: str, features: Features, metadata: Metadata) -> Groups:
        own = [Column(name, slot=place) for place, name in enumerate(features.names)]
        column = find_column([*metadata.origins[:1], *metadata.carried, *own], typed, "by")
        if column.slot is None:
            classes = read_classes(column, Notation())[0][metadata.placed]
        else:
            classes = read_classes(
                column_of(column.name, features.values(column.slot)), Notation()
            )[0]
        found, codes = factorize(classes)
        names = sorted(filter(None, found), key=natural)
        if not 1 < len(names) <= min(MOST_GROUPS, len(classes) / 2):
            raise UsageError(
                f"{option('by')}: {column.name} has {counted(len(names), 'value')} "
                f"in {len(classes):,} rows",
                f"Name a column of 2 to {MOST_GROUPS} classes, or drop it for clusters.",
            )
        places = np.array([names.index(name) if name else len(names) for name in found], np.uint32)
        return Groups(names, places[codes], column.name)

    @property
    def members(self) -> list[Array]:
        return rows_by_code(self.codes, len(self.names))[: len(self.names)]

    def lines(self, borders: Borders, metadata: Metadata) -> list[dict[str, Any]]:
        """Without the names, which come from the markers."""
        labels = None if metadata.label == self.column else class_labels(metadata)
        return [
            {"group": name, "rows": len(rows), "name": "", "verdict": borders.verdict(group)}
            | ({} if labels is None else {"labels": _mix(labels[rows])})
            | {"nearest": self.names[borders.nearest[group]] if len(self.names) > 1 else None}
            for group, (name, rows) in enumerate(zip(self.names, self.members, strict=True))
        ]


def class_labels(metadata: Metadata) -> Array | None:
    """Of the placed rows, unless there are none or they measure something."""
    if metadata.labels is None:
        return None
    labels = shown_as(metadata.label or "", metadata.labels[metadata.placed])
    return labels if labels.dtype == object else None


def _mix(labels: Array) -> str:
    shares = [
        (name, count / len(labels))
        for name, count in Counter(labels.tolist()).most_common(MOST_MIXED)
    ]
    shown = [shares[0], *(each for each in shares[1:] if each[1] >= LEAST_MIXED)]
    return ", ".join(f"{name or 'no label'} ({share:.0%})" for name, share in shown)
