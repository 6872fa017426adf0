"""Each column's role: what the user said, and for the rest what the rules say."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsne_cli.arrays import sample_rows
from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.rules import FEATURE, WIDE, Verdict, judge_columns, likeliest_label
from tsne_cli.data.columns.schema import Matched
from tsne_cli.data.columns.selection import find_column, find_columns
from tsne_cli.data.dataset import ColumnRole, Role
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns
from tsne_cli.text import listed, quoted

OTHER_LABEL = Verdict("carried", "another possible label", advice=option("label"))
EXCLUDED, TYPED_ID = Verdict("carried", option("exclude")), Verdict("id", option("id"))


def assign_roles(
    table: Table,
    sidecar: Sequence[Column],
    chosen: Columns,
    notation: Notation,
    matched: Matched | None = None,
) -> dict[Column, Verdict]:
    """A verdict for each column, of which one at most is the label."""
    if chosen.label is not None and chosen.no_label:
        raise UsageError(
            f"{option('label')} and {option('no_label', True)} contradict each other",
            "Give one of them.",
        )
    label = None if chosen.label is None else _find_label(table, sidecar, chosen.label)
    is_own = label is not None and label not in sidecar
    verdicts = judge_columns(table, notation, label_given=is_own)
    if len(sidecar) == 1 and not _names_rows(sidecar[0], verdicts[sidecar[0]]):
        verdicts[sidecar[0]] = Verdict("label", f"from {option('labels')}", 1)
    if chosen.columns is not None:
        wanted = find_columns(table.columns, chosen.columns, "columns")
        _keep_only(table, verdicts, wanted, option("columns"))
    if chosen.exclude is not None:
        excluded = find_columns(table.columns, chosen.exclude, "exclude")
        verdicts |= dict.fromkeys(excluded, EXCLUDED)
    if chosen.id is not None:
        verdicts[find_column(table.columns, chosen.id, "id")] = TYPED_ID
    if matched:
        if {label, *(c for c, v in verdicts.items() if v in (EXCLUDED, TYPED_ID))} & {
            *matched.features
        }:
            raise UsageError(
                f"{option('label')}, {option('id')} and {option('exclude')} cannot take a column "
                "that the model needs"
            )
        _keep_only(table, verdicts, dict.fromkeys(matched.features, True), "the model", advice="")
        if matched.label:
            verdicts[matched.label] = Verdict("label", "as in training", 9)
    candidates = [column for column, verdict in verdicts.items() if verdict.role == "label"]
    if label is not None:
        verdicts[label] = Verdict("label", option("label"))
    elif not chosen.no_label:
        label = likeliest_label(verdicts, sidecar)
    verdicts |= {c: OTHER_LABEL for c in candidates if c is not label}
    if chosen.columns is None and (classes := label or next(iter(candidates), None)):
        verdicts |= _recodings(table, verdicts, classes, notation)
    _require_features(table, verdicts)
    return verdicts


def describe_role(column: Column, verdict: Verdict) -> ColumnRole:
    if verdict.advice is not None:
        flag = verdict.advice
    elif verdict.role == "feature":
        flag = option("exclude")
    elif verdict.role == "label":
        flag = f"{option('label')}, {option('no_label', True)}"
    elif not column.is_numeric or column.origin == "metadata":
        flag = option("label")
    else:
        flag = option("columns")
    return ColumnRole(column.name, verdict.role, verdict.reason, flag)


def role_notes(verdicts: dict[Column, Verdict]) -> list[str]:
    others = [shlex.quote(c.name) for c, v in verdicts.items() if v is OTHER_LABEL]
    mixed = [c.name for c, v in verdicts.items() if c.unreadable and v.role in ("carried", "label")]
    notes = {
        f"other possible labels, for {option('label')}": others,
        "not all numbers, so read as text": mixed,
    }
    return [f"{note}: {listed(names)}" for note, names in notes.items() if names]


def _names_rows(column: Column, verdict: Verdict) -> bool:
    return verdict.role == "id" and 2 * len(set(column.as_text().tolist())) > len(column.as_text())


def _find_label(table: Table, sidecar: Sequence[Column], typed: str) -> Column:
    """With a sidecar, a name or number counts in that file first."""
    try:
        return find_column(sidecar or table.columns, typed, "label")
    except UsageError:
        return find_column(table.columns, typed, "label")


def _keep_only(
    table: Table,
    verdicts: dict[Column, Verdict],
    wanted: dict[Column, bool],
    chooser: str,
    advice: str | None = None,
) -> None:
    for column, verdict in verdicts.items():
        if column in wanted and column.is_numeric:
            verdicts[column] = Verdict("feature", chooser, advice=advice)
        elif wanted.get(column):
            cells = column.as_text()
            row = next((row for row, cell in enumerate(cells) if Notation().read(cell) is None), 0)
            raise TsneError(
                f"{table.place(row, column)}: {quoted(str(cells[row]))} is not a number",
                f"Only numeric columns can be features: take it out of {option('columns')}.",
            )
        elif verdict.role == "feature":
            # The thousands of genes that were not chosen would bury the output.
            is_bulk = column.origin == "matrix" and len(table.columns) > WIDE
            role: Role = "ignored" if is_bulk else "carried"
            verdicts[column] = Verdict(role, f"not in {chooser}", advice=advice)


def _recodings(
    table: Table, verdicts: dict[Column, Verdict], label: Column, notation: Notation
) -> dict[Column, Verdict]:
    """The features that are only the label again, in numbers."""
    features = [c for c, verdict in verdicts.items() if verdict is FEATURE and c.origin == "table"]
    if not 1 < len(features) <= WIDE or table.rows < 20:
        return {}
    rows = sample_rows(table.rows, 2000)
    label = label if label.slot is None else replace(label, numbers=table.numbers(label))
    classes = label.take(rows).as_text().tolist()
    codes = [c for c in features if Profile(c.take(rows), notation).is_code]
    same = [
        column
        for column in codes
        if len(set(zip(classes, table.numbers(column)[rows].tolist(), strict=True)))
        == len(set(classes))
        == np.unique(table.numbers(column)[rows]).size
    ]
    # Where every column follows the label, as among a few repeated rows, they are the data.
    is_exception = 2 * len(same) < len(features)
    return dict.fromkeys(same if is_exception else (), Verdict("carried", "the label as a number"))


def _require_features(table: Table, verdicts: dict[Column, Verdict]) -> None:
    if any(verdict.role == "feature" for verdict in verdicts.values()):
        return
    numeric = [f"{c.name} ({v.reason})" for c, v in verdicts.items() if c.is_numeric]
    if numeric:
        raise TsneError(
            f"{table.name} has no numeric column left to embed: {listed(numeric)}",
            f"Choose the features with {option('columns')}.",
        )
    raise TsneError(
        f"{table.name} has no numeric column (read as {table.description})",
        f"If it holds numbers, check {option('delimiter')}, "
        f"{option('decimal')} and {option('skip_lines')}.",
    )
