"""From a table to a dataset: give each column its role, choose the rows, and fill the gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.columns.labels import read_classes
from tsne_cli.data.columns.missing import Filled, Located, fill_missing
from tsne_cli.data.columns.roles import assign_roles, describe_role, role_notes
from tsne_cli.data.columns.rules import Verdict, cytometry_kind
from tsne_cli.data.columns.schema import Schema, match_features
from tsne_cli.data.columns.selection import choose_rows
from tsne_cli.data.dataset import Dataset, Features, Metadata
from tsne_cli.data.notation import Notation
from tsne_cli.data.read.reshape import as_distances
from tsne_cli.data.table import Column, Table
from tsne_cli.settings import Metric, Reading, Settings


def interpret(
    table: Table,
    sidecar: Sequence[Column],
    metric: Metric,
    settings: Settings,
    schema: Schema | None = None,
) -> Dataset:
    notation, matched = Notation.of(settings.reading), None
    unnamed_width = len(table.columns) * (not table.has_header)
    if schema:
        table, matched = match_features(table, schema, settings.columns, notation)
    table = replace(table, columns=[*table.columns, *sidecar])
    verdicts = assign_roles(table, sidecar, settings.columns, notation, matched)
    chosen = choose_rows(table, settings.columns, settings.tsne.seed)
    features = [c for c, verdict in verdicts.items() if verdict.role == "feature"]
    features = matched.features if matched else features
    filled = _features(table, features, chosen, metric, settings.reading, schema)
    verdicts |= dict.fromkeys(filled.left_out, Verdict("carried", "mostly missing"))

    beside = [c for c, verdict in verdicts.items() if verdict.role not in ("feature", "ignored")]
    carried = [c if chosen is None else c.take(chosen) for c in table.detach(beside)]
    label = next((carried[i] for i, c in enumerate(beside) if verdicts[c].role == "label"), None)
    labels, label_notes = read_classes(label, notation) if label else (None, [])
    notes = table.notes + role_notes(verdicts) + filled.notes + label_notes
    if chosen is not None:
        notes.append(f"chose {len(chosen):,} of {table.rows:,} rows")
    names = [column.name for column in features if verdicts[column].role == "feature"]
    kind = cytometry_kind(table) or table.kind
    metadata = Metadata(
        table.name,
        filled.placed,
        table.rows,
        table.format,
        table.description + ", distances" * (metric == "precomputed"),
        label=label.name if label else None,
        labels=labels,
        ids=[column.name for column, verdict in verdicts.items() if verdict.role == "id"],
        roles=[describe_role(column, verdict) for column, verdict in verdicts.items()],
        carried=carried,
        chosen=chosen,
        original=table.original,
        index=table.index,
        notes=notes,
    )
    numbers = Features(filled.matrix, names, metric, kind, unnamed_width, table.has_own_axes)
    return Dataset(numbers, metadata)


def _features(
    table: Table,
    columns: list[Column],
    chosen: NDArray[np.intp] | None,
    metric: Metric,
    reading: Reading,
    schema: Schema | None,
) -> Filled:
    table.check_readable(columns, chosen)
    matrix = table.gather(columns)
    if metric == "precomputed":
        square = as_distances(table, matrix)
        square = square if chosen is None else square[np.ix_(chosen, chosen)]
        return Filled(square, np.ones(len(square), bool), [], [])
    matrix = matrix if chosen is None else matrix[chosen]
    medians = schema.medians if schema else None
    return fill_missing(Located(table, columns, chosen, matrix, medians), reading)
