"""Each column's role: what the user said, and for the rest what the rules say."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tsne_cli.arrays import sample_rows
from tsne_cli.data.columns.categories import WEAK_RANKS, as_category, possible_categories, repeats
from tsne_cli.data.columns.islands import island_codes
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.rules import WIDE, cytometry_kind
from tsne_cli.data.columns.schema import Matched
from tsne_cli.data.columns.selection import find_column, find_columns
from tsne_cli.data.columns.verdicts import FEATURE, Rank, Verdict, likeliest_label
from tsne_cli.data.dataset import ColumnRole, Role
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import ColumnList, Columns
from tsne_cli.text import listed, quoted

OTHER_LABEL = Verdict("carried", "another possible label", advice=option("label"))
OTHER_CATEGORY = replace(OTHER_LABEL, advice=f"{option('label')}, {option('categorical')}")
ISLAND_CODE = Verdict("label", "a code that would cut the map into islands", Rank.CODE)
EXCLUDED, TYPED_ID = (
    Verdict("carried", option("exclude"), is_private=True),
    Verdict("id", option("id")),
)


def assign_roles(
    table: Table,
    sidecar: Sequence[Column],
    chosen: Columns,
    notation: Notation,
    matched: Matched | None = None,
    batch: Column | None = None,
) -> dict[Column, Verdict]:
    """A verdict for each column, of which one at most is the label."""
    if chosen.label is not None and chosen.no_label:
        raise UsageError(
            f"{option('label')} and {option('no_label', True)} contradict each other",
            "Give one of them.",
        )
    label = None if chosen.label is None else find_beside(table, sidecar, chosen.label, "label")
    is_own = label is not None and label not in sidecar
    verdicts = judge_with_outcome(table, notation, label_given=is_own)
    if len(sidecar) == 1 and not _names_rows(sidecar[0], verdicts[sidecar[0]]):
        verdicts[sidecar[0]] = Verdict("label", f"from {option('labels')}", Rank.CODE)
    if chosen.columns is not None:
        wanted = find_columns(table.columns, chosen.columns, "columns")
        _check_wanted(table, verdicts, wanted, chosen.categorical)
        _keep_only(table, verdicts, wanted, option("columns"))
    if chosen.categorical not in (None, "all", "none"):
        listed_ones = find_columns(table.columns, chosen.categorical or (), "categorical")
        verdicts |= dict.fromkeys(listed_ones, as_category(option("categorical")))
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
        verdicts |= {
            c: replace(verdicts[c], is_category=c in matched.levels) for c in matched.features
        }
        if matched.label:
            verdicts[matched.label] = Verdict("label", "as in training", Rank.AS_IN_MODEL)
    if chosen.grouping is not None:
        grouping = find_beside(table, sidecar, chosen.grouping, "by")
        verdicts[grouping] = Verdict("label", option("by"), max(verdicts[grouping].rank, Rank.CODE))
    if batch and not verdicts[batch].is_private:  # No feature, even where categories are.
        rank = max(verdicts[batch].rank, Rank.CODE)
        verdicts[batch] = Verdict("label", option("integrate"), rank)
    if label is not None:
        verdicts[label] = Verdict("label", option("label"))
    if chosen.columns is None and not matched:
        _settle_codes(
            table, verdicts, label or likeliest_label(verdicts, sidecar), chosen, notation
        )
    label = label or (None if chosen.no_label else likeliest_label(verdicts, sidecar))
    verdicts |= {
        column: _passed_over(column, verdict)
        for column, verdict in verdicts.items()
        if verdict.role == "label" and column is not label
    }
    _require_features(table, verdicts)
    return verdicts


def _settle_codes(
    table: Table,
    verdicts: dict[Column, Verdict],
    label: Column | None,
    chosen: Columns,
    notation: Notation,
) -> None:
    """Whether categories and codes are features depends on how many measurements there are."""
    takes_all = chosen.categorical == "all"
    if label:
        verdicts |= _recodings(table, verdicts, label, notation)
    features = [column for column, verdict in verdicts.items() if verdict is FEATURE]
    categories = possible_categories(verdicts, takes_all)
    others = [column for column in categories if column is not label]
    if takes_all or (chosen.categorical is None and _outnumber(others, features, table)):
        # A label that had only its few values to show for it is one more of them.
        is_sure = label and verdicts[label].rank not in WEAK_RANKS
        why = option("categorical") if takes_all else "categories, which outnumber the numbers"
        verdicts |= dict.fromkeys(others if is_sure else categories, as_category(why))
    if all(column.origin == "table" for column in features) and not cytometry_kind(table):
        taken = sum(v.role == "feature" and v.is_category for v in verdicts.values())
        verdicts |= dict.fromkeys(island_codes(table, features, taken, notation), ISLAND_CODE)


def _outnumber(categories: list[Column], features: list[Column], table: Table) -> bool:
    """Constant columns do not count."""
    varied = (c for c in features if np.fmin.reduce(n := table.numbers(c)) < np.fmax.reduce(n))
    return len(list(islice(varied, len(categories)))) < len(categories)


def _passed_over(column: Column, verdict: Verdict) -> Verdict:
    if verdict is ISLAND_CODE:
        return replace(verdict, role="carried", advice=f"{option('label')}, {option('columns')}")
    return OTHER_CATEGORY if verdict.is_category and column.origin == "table" else OTHER_LABEL


def describe_role(column: Column, verdict: Verdict) -> ColumnRole:
    if verdict.advice is not None:
        flag = verdict.advice
    elif verdict.role == "feature":
        flag = EXCLUDED.reason
    elif verdict.role == "label":
        flag = f"{option('label')}, {option('no_label', True)}"
    elif not column.is_numeric or column.origin == "metadata":
        flag = option("label")
    else:
        flag = option("columns")
    return ColumnRole(column.name, verdict.role, verdict.reason, flag)


def role_notes(verdicts: dict[Column, Verdict]) -> list[str]:
    others = [shlex.quote(c.name) for c, v in verdicts.items() if v.reason == OTHER_LABEL.reason]
    mixed = [c.name for c, v in verdicts.items() if c.unreadable and v.role in ("carried", "label")]
    notes = {
        f"other possible labels, for {option('label')}": others,
        "not all numbers, so read as text": mixed,
    }
    return [f"{note}: {listed(names)}" for note, names in notes.items() if names]


def _names_rows(column: Column, verdict: Verdict) -> bool:
    return verdict.role == "id" and 2 * len(set(column.as_text().tolist())) > len(column.as_text())


def find_beside(table: Table, sidecar: Sequence[Column], typed: str, asker: str) -> Column:
    """With a sidecar, a name or number counts in that file first."""
    try:
        return find_column(sidecar or table.columns, typed, asker)
    except UsageError:
        return find_column(table.columns, typed, asker)


def _check_wanted(
    table: Table,
    verdicts: dict[Column, Verdict],
    wanted: dict[Column, bool],
    categorical: ColumnList | None,
) -> None:
    """Text that is named must be a category. Ranges and globs take those only if all are wanted."""
    for column, is_named in wanted.items():
        if not is_named:
            wanted[column] = categorical == "all" and verdicts[column].is_category
        elif not column.is_numeric and (categorical == "none" or not repeats(column)):
            cells = column.as_text()
            row = next((row for row, cell in enumerate(cells) if Notation().read(cell) is None), 0)
            raise TsneError(
                f"{table.place(row, column)}: {quoted(str(cells[row]))} is not a number",
                f"Only numbers and categories can be features: take it out of {option('columns')}.",
            )


def _keep_only(
    table: Table,
    verdicts: dict[Column, Verdict],
    wanted: dict[Column, bool],
    chooser: str,
    advice: str | None = None,
) -> None:
    for column, verdict in verdicts.items():
        is_category = verdict.is_category or not column.is_numeric
        if wanted.get(column) or (column in wanted and not is_category):
            verdicts[column] = Verdict("feature", chooser, advice=advice, is_category=is_category)
        elif verdict.role == "feature":
            # The thousands of genes that were not chosen would bury the output.
            is_bulk = column.origin == "matrix" and len(table.columns) > WIDE
            role: Role = "ignored" if is_bulk else "carried"
            verdicts[column] = Verdict(role, f"not in {chooser}", advice=advice, is_private=True)


def _recodings(
    table: Table, verdicts: dict[Column, Verdict], label: Column, notation: Notation
) -> dict[Column, Verdict]:
    """The possible features that are only the label again, in numbers or in other words."""
    others = [c for c, verdict in verdicts.items() if verdict is FEATURE and c.origin == "table"]
    worded = [column for column in possible_categories(verdicts, False) if column is not label]
    if not 1 < len(others + worded) <= WIDE or table.rows < 20:
        return {}
    rows = sample_rows(table.rows, 2000)
    label = label if label.slot is None else replace(label, numbers=table.numbers(label))
    classes = label.take(rows).as_text().tolist()

    def is_same(column: Column) -> bool:
        cells = column.cells[rows].tolist()
        return len(set(zip(classes, cells, strict=True))) == len(set(classes)) == len(set(cells))

    codes = [column for column in others if Profile(column.take(rows), notation).is_code]
    same = list(filter(is_same, codes + worded))
    # Where every column follows the label, as among a few repeated rows, they are the data.
    is_exception = 2 * len(same) < len(others + worded)
    return dict.fromkeys(
        same if is_exception else (), Verdict("carried", "the label in another form")
    )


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
        f"If it holds numbers, check {option('delimiter')}, {option('decimal')} and "
        f"{option('skip_lines')}. If it holds categories, name them with {option('categorical')}.",
    )
