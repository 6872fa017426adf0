"""From what a file holds to a table with a row for each point."""

from collections.abc import Sequence
from dataclasses import replace

from tsne_cli.data.read import read_table
from tsne_cli.data.read.distances import find_distances
from tsne_cli.data.read.vectors import unpack_vectors
from tsne_cli.data.shape.orientation import orient
from tsne_cli.data.table import Table
from tsne_cli.settings import Data, Settings


def open_table(data: Data, settings: Settings, features: Sequence[str] | None = None) -> Table:
    """`features` are the names that a model needs."""
    is_partial = bool(settings.columns.where or settings.columns.sample)
    reading, metric = replace(settings.reading, is_partial=is_partial), settings.tsne.metric
    table = unpack_vectors(read_table(data, reading), [settings.columns.columns, reading.key])
    if features is None and metric in (None, "precomputed"):
        if square := find_distances(table, metric):
            return square
    elif features and {column.name for column in table.columns}.issuperset(features):
        return orient(table, reading.transpose or False, settings.columns)
    return orient(table, reading.transpose, settings.columns, is_open=features is None)
