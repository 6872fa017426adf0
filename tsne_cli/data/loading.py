"""From a path to a dataset: read, orient, choose columns and rows, fill the gaps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.cells import Notation
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.labels import read_classes
from tsne_cli.data.matching import Expected, match_features
from tsne_cli.data.missing import Features, Filled, check_readable, fill_missing
from tsne_cli.data.readers import read_table
from tsne_cli.data.roles import assign_roles, describe_role, role_notes
from tsne_cli.data.rules import Verdict, cytometry_kind
from tsne_cli.data.selection import choose_rows
from tsne_cli.data.shapes import as_distances, find_distances, orient, unpack_vectors
from tsne_cli.data.sidecar import read_sidecar
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import UsageError
from tsne_cli.settings import STANDARD_STREAM, Metric, Settings


def load(source: str, settings: Settings, expected: Expected | None = None) -> Dataset:
    """Read a file, a 10x folder, a pipe or `-`, and work out what to embed.

    With `expected`, the features are those of an earlier file instead.
    """
    if source == settings.columns.labels == STANDARD_STREAM:
        raise UsageError("The input and --labels cannot both come from standard input")
    if expected or settings.writing.save_model:
        settings = across_files(settings)
    table = open_table(source, settings, distances=expected is None)
    if table.has_distances and settings.tsne.metric is None:
        table.notes.append(
            "square and symmetric, so read as distances (--metric euclidean overrides)"
        )
    metric: Metric = settings.tsne.metric or ("precomputed" if table.has_distances else "euclidean")
    sidecar: list[Column] = []
    if settings.columns.labels is not None:
        sidecar, notes = read_sidecar(table, settings.columns.labels, settings)
        table.notes.extend(notes)
    return interpret(table, sidecar, metric, settings, expected)


def across_files(settings: Settings) -> Settings:
    return replace(settings, reading=replace(settings.reading, across_files=True))


def open_table(source: str, settings: Settings, distances: bool) -> Table:
    """A table with a row for each point. `distances` says whether to look for a square of them."""
    table = unpack_vectors(read_table(source, settings), settings)
    square = find_distances(table) if distances else None
    return square or orient(table, settings.reading.transpose)


def interpret(
    table: Table,
    sidecar: Sequence[Column],
    metric: Metric,
    settings: Settings,
    expected: Expected | None = None,
) -> Dataset:
    notation, matched = Notation.of(settings.reading), None
    unnamed_width = len(table.columns) * (not table.has_header)
    if expected:
        table, matched = match_features(table, expected, settings.columns, notation)
    table = replace(table, columns=[*table.columns, *sidecar])
    verdicts = assign_roles(table, sidecar, settings.columns, notation, matched)
    chosen = choose_rows(table, settings)
    features = [c for c, verdict in verdicts.items() if verdict.role == "feature"]
    features = matched.features if matched else features
    filled = _features(table, features, chosen, metric, settings, expected)
    verdicts |= dict.fromkeys(filled.left_out, Verdict("carried", "mostly missing"))

    beside = [c for c, verdict in verdicts.items() if verdict.role not in ("feature", "ignored")]
    carried = [c if chosen is None else c.take(chosen) for c in table.detach(beside)]
    label = next((carried[i] for i, c in enumerate(beside) if verdicts[c].role == "label"), None)
    classes = read_classes(label, notation) if label else None
    notes = table.notes + role_notes(verdicts) + filled.notes + (classes.notes if classes else [])
    if chosen is not None:
        notes.append(f"chose {len(chosen):,} of {table.rows:,} rows")
    return Dataset(
        features=filled.matrix,
        feature_names=[c.name for c in features if verdicts[c].role == "feature"],
        placed=filled.placed,
        metric=metric,
        kind=cytometry_kind(table) or table.kind,
        label=label.name if label else None,
        labels=classes.labels if classes else None,
        classes=classes.count if classes else None,
        ids=[column.name for column, verdict in verdicts.items() if verdict.role == "id"],
        roles=[describe_role(column, verdict) for column, verdict in verdicts.items()],
        carried=carried,
        chosen=chosen,
        input_rows=table.rows,
        unnamed_width=unnamed_width,
        original=table.original,
        description=table.description + ", distances" * (metric == "precomputed"),
        notes=notes,
    )


def input_files(source: str, settings: Settings) -> list[Path]:
    """Every file that a job on this source would read."""
    typed = [source, settings.columns.labels, settings.tsne.start_file]
    paths = [Path(path) for path in typed if path is not None and path != STANDARD_STREAM]
    if paths and (paths[0].is_dir() or ".mtx" in paths[0].name.lower()):
        from tsne_cli.data.readers.market import companion_files

        paths += companion_files(paths[0]).values()
    return [path for path in dict.fromkeys(paths) if not path.is_dir()]


def _features(
    table: Table,
    columns: list[Column],
    chosen: NDArray[np.intp] | None,
    metric: Metric,
    settings: Settings,
    expected: Expected | None,
) -> Filled:
    check_readable(table, columns, chosen)
    matrix = table.gather(columns)
    if metric == "precomputed":
        square = as_distances(table, matrix)
        square = square if chosen is None else square[np.ix_(chosen, chosen)]
        return Filled(square, np.ones(len(square), bool), [], [])
    matrix = matrix if chosen is None else matrix[chosen]
    medians = expected.medians if expected else None
    return fill_missing(Features(table, columns, chosen, matrix, medians), settings.reading)
