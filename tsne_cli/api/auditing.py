"""The audit's columns and summary, with rows named as the user knows them."""

from typing import Any

import numpy as np

from tsne_cli.analysis.audit import doubts, earlier_twins, label_votes
from tsne_cli.analysis.row_graph import RowGraph
from tsne_cli.api.groups import class_labels
from tsne_cli.arrays import Array
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.table import text_array
from tsne_cli.engine.neighbors.spaces import Space


def audit_of(
    graph: RowGraph, space: Space, metadata: Metadata
) -> tuple[dict[str, Array], dict[str, Any]]:
    """The columns, and what the report says of them."""
    neighbors, findings, summary = graph.neighbors(space.pool), {}, {}
    if (labels := class_labels(metadata)) is not None:
        winners, agreement = label_votes(labels, neighbors)
        findings = {"neighbor_label": winners, "label_agreement": agreement}
        summary = doubts(labels, winners, agreement, lambda rows: _row_names(metadata, rows))
    twins = earlier_twins(space, neighbors, graph.by_row(graph.graph.found.distances))
    later, names = np.flatnonzero(twins >= 0), np.full(len(twins), "", object)
    names[later] = _row_names(metadata, twins[later])
    return findings | {"duplicate_of": names}, summary | {"duplicate_rows": len(later)}


def _row_names(metadata: Metadata, rows: Array) -> Array:
    """A placed row's id if no other has it, or else its number in the input, from 1."""
    lines = np.flatnonzero(metadata.placed)[rows]
    if metadata.origins:
        files, numbers = (column.take(lines).as_text() for column in metadata.origins[:2])
        return np.asarray(files + ":" + numbers)
    for column in metadata.id_columns:
        if len(set(column.cells.tolist())) == metadata.rows:
            return column.take(lines).as_text()
    return text_array(
        list(map(str, (lines if metadata.chosen is None else metadata.chosen[lines]) + 1))
    )
