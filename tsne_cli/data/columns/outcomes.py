"""The column at an edge of a table that is what the others predict, and so no feature."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsne_cli.arrays import Array, sample_rows, standardized
from tsne_cli.data.columns.codes import FEW_CLASSES, UNNAMED_CODES
from tsne_cli.data.columns.labels import plain_spelling
from tsne_cli.data.columns.profile import ROWS_SAMPLED, Profile
from tsne_cli.data.columns.rules import EDGE, WIDE, cytometry_kind, judge_columns
from tsne_cli.data.columns.verdicts import FEATURE, Rank, Verdict
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table

COLUMNS_COMPARED, BLOCK_ROWS = 60, 300
FEWEST_IN_BLOCK = 20
# Along a spectrum, a step is this many times shorter than the one to a measurement beside it.
SPECTRUM_STEP = 10


def judge_with_outcome(
    table: Table, notation: Notation, label_given: bool = False
) -> dict[Column, Verdict]:
    verdicts = judge_columns(table, notation)
    if cytometry_kind(table):
        return verdicts
    used = [
        c for c, v in verdicts.items() if c.origin == "table" and v.role in ("feature", "label")
    ]
    features = [column for column in used if verdicts[column] is FEATURE]
    for column in _beside_block(table, features):
        verdicts[column] = Verdict(
            "label", "a measurement beside bits or a spectrum", Rank.FIRST_OUTCOME
        )
    if len(used) < 3:
        return verdicts
    # Beside a sure label, a code with no telling name is more likely a predictor.
    has_class = any(verdicts[column].rank is Rank.CLASS for column in used)

    def count_if_outcome(edge: Column, inner: Sequence[Column]) -> float:
        verdict = verdicts[edge]
        if verdict is FEATURE:
            others = [Profile(c, notation) for c in inner if verdicts[c] is FEATURE]
            profile, words = Profile(edge, notation), len(inner) - len(others)
            is_outcome = not (has_class or label_given) and _stands_out(profile, others, words)
            return profile.distinct.size if is_outcome else np.inf
        levels = _levels(edge, notation)
        if verdict.rank is Rank.TEXT:
            worded = [c for c in inner if verdicts[c].is_category][:COLUMNS_COMPARED]
            alike = sum(_levels(column, notation) == levels for column in worded)
            is_one_more = has_class or 2 * alike >= min(len(inner), COLUMNS_COMPARED)
            return np.inf if is_one_more else len(levels)
        return len(levels) if verdict.rank > Rank.FIRST_OUTCOME else np.inf

    first, last = used[0], used[-1]
    counts = {last: count_if_outcome(last, used[-2::-1]), first: count_if_outcome(first, used[1:])}
    outcome, rival = sorted(counts, key=counts.__getitem__)
    if counts[outcome] == np.inf or Rank.CLASS in (verdicts[first].rank, verdicts[last].rank):
        return verdicts
    rank = Rank.LAST_OUTCOME if outcome is last else Rank.FIRST_OUTCOME
    if (verdict := verdicts[outcome]) is FEATURE:
        verdict = Verdict("label", "a few whole numbers, unlike the other columns")
    verdicts[outcome] = replace(
        verdict, rank=Rank.NAMED_OUTCOME if verdict.rank > Rank.TEXT else rank
    )
    if verdicts[rival].rank > Rank.TEXT:
        verdicts[rival] = replace(verdicts[rival], rank=Rank.TEXT)
    return verdicts


def _levels(column: Column, notation: Notation) -> set[str]:
    cells = column.take(sample_rows(len(column.cells), ROWS_SAMPLED)).as_text().tolist()
    return {plain_spelling(cell) for cell in set(cells) if not notation.is_missing_text(cell)}


def _stands_out(edge: Profile, inner: Sequence[Profile], worded: int) -> bool:
    """Whether a column is a code among the others, and not one more pixel, bit, rating or count.

    `inner` are the other numeric columns, from the edge on, and `worded` counts those of text.
    """
    if len(inner) + worded < 2 or not (edge.is_enumeration if edge.column.named else edge.is_code):
        return False
    if edge.distinct.size > 2 and edge.lowest > UNNAMED_CODES.first[1]:
        return False
    commonest = np.unique(edge.values, return_counts=True)[1].max() / edge.values.size
    if commonest > (0.8 if len(inner) > WIDE else 0.995):
        return False
    is_in_series = inner and _stem(edge.column.name) == _stem(inner[0].column.name)
    if edge.column.named and is_in_series and inner[0].is_few:
        return False
    rows = sample_rows(len(edge.numbers), ROWS_SAMPLED)
    picked = [inner[index] for index in sample_rows(len(inner), COLUMNS_COMPARED)]
    others = [Profile(p.column.take(rows), p.notation) for p in picked]
    others = [other for other in others if other.span]
    alike = sum(
        other.whole
        and 0.7 <= other.span / edge.span <= 1.4
        and abs(other.lowest - edge.lowest) <= 2
        for other in others
    )
    # A flag is an outcome among a few other flags. A longer scale is not, among a few of its like.
    return alike < (0.5 if edge.distinct.size == 2 else 0.3) * (len(others) + worded)


def _stem(name: str) -> str:
    """`region_north` and `region_south` are one series, as `q1` and `q2` are."""
    return re.sub(r"(?<=.)([_.=][^_.=]*|\d+)$", "", name)


def _beside_block(table: Table, features: list[Column]) -> list[Column]:
    """The measurements at the edge of many bits, or of a spectrum."""
    if len(features) <= FEWEST_IN_BLOCK:
        return []
    some = sample_rows(table.rows, BLOCK_ROWS)
    found = []
    for ordered in (features, features[::-1]):
        inner = [ordered[1 + index] for index in sample_rows(len(ordered) - 2, COLUMNS_COMPARED)]
        edge, *block = (table.numbers(column)[some] for column in [ordered[0], *inner])
        if _count(edge) > FEW_CLASSES and all(_count(column) <= 2 for column in block):
            found.append(ordered[0])
            continue
        near = np.column_stack([table.numbers(c)[some] for c in ordered[:FEWEST_IN_BLOCK]])
        # How far each column is from following the next one.
        steps = np.square(np.diff(standardized(near))).mean(axis=0)
        usual = steps[EDGE:].max()
        leaps = np.flatnonzero(steps[:EDGE] > max(SPECTRUM_STEP * usual, 0.2))
        found += ordered[: leaps[-1] + 1] if leaps.size and 0 < usual < 0.1 else []
    return found


def _count(values: Array) -> int:
    return int(np.unique(values[np.isfinite(values)]).size)
