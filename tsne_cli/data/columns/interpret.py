"""From a table to a dataset: give each column its role, choose the rows, and fill the gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.columns.categories import encode
from tsne_cli.data.columns.labels import read_classes
from tsne_cli.data.columns.long import refuse_long
from tsne_cli.data.columns.missing import Filled, Located, fill_missing
from tsne_cli.data.columns.roles import assign_roles, describe_role, find_beside, role_notes
from tsne_cli.data.columns.rows import choose_rows
from tsne_cli.data.columns.rules import cytometry_kind
from tsne_cli.data.columns.schema import Schema, match_features
from tsne_cli.data.columns.selection import without_spent
from tsne_cli.data.columns.verdicts import Verdict
from tsne_cli.data.dataset import Dataset, Features, Metadata
from tsne_cli.data.notation import Notation
from tsne_cli.data.read.distances import as_distances
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import Metric, Settings
from tsne_cli.text import listed, quoted


def interpret(
    table: Table,
    sidecar: Sequence[Column],
    metric: Metric,
    settings: Settings,
    schema: Schema | None = None,
) -> Dataset:
    notation, matched = Notation.of(settings.reading), None
    unnamed_width = len(table.columns) * (not table.has_header)
    typed = without_spent(settings.columns, table)
    if schema:
        table, matched = match_features(table, schema, typed, notation)
    table = replace(table, columns=[*table.columns, *sidecar])
    integrate = settings.preparing.integrate
    batch = None if integrate is None else find_beside(table, sidecar, integrate, "integrate")
    verdicts = assign_roles(table, sidecar, typed, notation, matched, batch)
    chosen = choose_rows(table, typed, settings.tsne.seed, notation)
    if not (schema or typed.columns or typed.categorical not in (None, "none")):
        whole = (
            choose_rows(table, replace(typed, sample=None), 0, notation) if typed.sample else chosen
        )
        refuse_long(table, verdicts, whole, notation)
    features = [c for c, verdict in verdicts.items() if verdict.role == "feature"]
    features = matched.features if matched else features
    known = matched.levels if matched else {}
    categories = [column for column in features if verdicts[column].is_category]
    coded = {
        column: encode(cells, chosen, known.get(column), notation)
        for column, cells in zip(categories, table.detach(categories), strict=True)
    }
    numeric = {coded[column].codes if column in coded else column: column for column in features}
    filled = _features(table, list(numeric), chosen, metric, settings, schema)
    verdicts |= {
        numeric[column]: Verdict("carried", "mostly missing") for column in filled.left_out
    }
    features = [column for column in features if verdicts[column].role == "feature"]

    beside = [c for c, verdict in verdicts.items() if verdict.role not in ("feature", "ignored")]
    carried = [c if chosen is None else c.take(chosen) for c in table.detach(beside)]
    label = next((carried[i] for i, c in enumerate(beside) if verdicts[c].role == "label"), None)
    labels, label_notes = read_classes(label, notation) if label else (None, [])
    notes = table.notes + role_notes(verdicts) + filled.notes + label_notes
    for column, unseen in ((c, own.unseen) for c, own in coded.items() if own.unseen):
        notes.append(f"new to the model in {column.name}: {listed(list(map(quoted, unseen)))}")
    if chosen is not None:
        notes.append(f"chose {len(chosen):,} of {table.rows:,} rows")
    names = [column.name for column in features]
    levels = {
        place: coded[column].levels for place, column in enumerate(features) if column in coded
    }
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
        private=[column.name for column in beside if verdicts[column].is_private],
        chosen=chosen,
        batches=carried[beside.index(batch)] if batch in beside else None,
        original=table.original,
        index=table.index,
        notes=notes,
    )
    numbers = Features(
        filled.matrix,
        names,
        metric,
        kind,
        unnamed_width,
        table.has_own_axes,
        levels,
        table.stated,
        filled.medians,
        table.genes,
        table.row_shape,
    )
    return Dataset(numbers, metadata)


def _features(
    table: Table,
    columns: list[Column],
    chosen: NDArray[np.intp] | None,
    metric: Metric,
    settings: Settings,
    schema: Schema | None,
) -> Filled:
    table.check_readable(columns, chosen)
    if metric == "precomputed":
        square = as_distances(table, table.gather(columns))
        if chosen is not None:
            if not isinstance(square, np.ndarray):
                raise UsageError(
                    f"{table.name} lists each row's nearest, and a part of it would lose them",
                    f"Leave out {option('where')} and {option('sample')}.",
                )
            square = square[np.ix_(chosen, chosen)]
        return Filled(square, np.ones(square.shape[0], bool), [], [])
    matrix = table.as_stored(columns, chosen)
    medians = schema.medians if schema else None
    return fill_missing(
        Located(table, columns, chosen, matrix, medians), settings.reading, settings.running.threads
    )
