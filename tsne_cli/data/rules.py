"""What a careful analyst would take each column for, from its name and its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsne_cli.data import names
from tsne_cli.data.cells import Notation
from tsne_cli.data.dataset import Role
from tsne_cli.data.table import Array, Column, Kind, Table, spread_sample

MOST_CLASSES = 100
MOST_CODES = 50
ROWS_SAMPLED = 5000
# Among this many columns, only those at the edges are suspected for their values alone.
WIDE = 100
EDGE = 3
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_OR_TIME = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}|\d\d?:\d\d|\d{{4}}-\d\d$|\d\d?[- ]{MONTH}[- ,]+\d\d"
    rf"|{MONTH} \d\d?,? \d{{4}}",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Verdict:
    role: Role
    reason: str
    rank: int = 0
    """How likely a label it is, among several."""


FEATURE = Verdict("feature", "numbers")


class Profile:
    """The facts about one column that the rules ask for, each worked out when first needed."""

    def __init__(self, column: Column, notation: Notation) -> None:
        self.column, self.notation = column, notation

    @cached_property
    def values(self) -> Array:
        """The numbers that are not missing."""
        numbers = self.column.numbers
        assert numbers is not None
        present = np.isfinite(numbers) & ~np.isin(numbers, self.notation.missing_codes)
        return numbers if present.all() else numbers[present]

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values)

    @cached_property
    def whole(self) -> bool:
        first = self.column.numbers[:100]  # type: ignore[index]
        if (first[np.isfinite(first)] % 1).any():
            return False
        return self.values.size > 0 and bool((self.distinct % 1 == 0).all())

    @cached_property
    def span(self) -> float:
        return float(self.distinct[-1]) - float(self.distinct[0]) if self.values.size else 0

    @cached_property
    def is_code(self) -> bool:
        """Whether it holds a few small whole numbers, each of them several times."""
        if not self.whole:
            return False
        count = self.distinct.size
        few = 2 <= count <= min(MOST_CODES, self.values.size / 2.5)
        return few and self.span <= 2 * count and -1 <= self.distinct[0] <= 3


def judge_columns(table: Table, notation: Notation, label_given: bool) -> dict[Column, Verdict]:
    """A verdict for each column. Several may be labels: the ranks choose among them."""
    verdicts = {column: FEATURE for column in table.columns}
    profiles = [Profile(c, notation) for c in table.columns if c.origin != "matrix"]
    measured = [p for p in profiles if p.column.origin == "table" and p.column.is_numeric]
    inner = {p.column for p in measured[EDGE:-EDGE]} if len(measured) > WIDE else set()
    is_cytometry = cytometry_kind(table) is not None
    has_header = any(profile.column.named for profile in measured)
    for profile in profiles:
        column = profile.column
        is_index = has_header and not column.named and column is table.columns[0]
        if column.origin == "names":
            verdict = Verdict("id", "names the rows")
        elif not column.is_numeric:
            verdict = _judge_text(column, column.as_text(), notation)
        elif _mixes_text(profile):
            verdict = _judge_text(column, table.detach([column])[0].as_text(), notation)
        else:
            verdict = (
                (Verdict("id", "an unnamed index") if is_index and profile.whole else None)
                or _judge_name(profile, table, is_cytometry)
                or (None if column in inner else _judge_values(profile, measured, is_cytometry))
                or (FEATURE if column.origin == "table" else _judge_metadata(profile))
            )
        verdicts[column] = verdict
    features = [profile for profile in measured if verdicts[profile.column] is FEATURE]
    labelled = any(verdicts[p.column].rank > 1 for p in profiles if p.column.origin == "table")
    if not (labelled or label_given or is_cytometry) and (code := _edge_code(features)):
        verdicts[code] = Verdict("label", "a few whole numbers, unlike the other columns", 2)
    if len(measured) == 1 and verdicts[measured[0].column].reason == "a running number":
        verdicts[measured[0].column] = FEATURE
    return verdicts


def cytometry_kind(table: Table) -> Kind | None:
    if table.kind in ("flow", "mass") or len(table.columns) > 5 * WIDE:
        return table.kind if table.kind in ("flow", "mass") else None
    if sum(bool(names.MASS_CHANNEL.search(column.name)) for column in table.columns) >= 3:
        return "mass"
    scatter = [c.name for c in table.columns if names.SCATTER.fullmatch(c.name)]
    comp = [c.name for c in table.columns if c.name.startswith(("Comp-", "FJComp-"))]
    return "flow" if len(scatter) >= 2 or len(comp) >= 2 else None


def _mixes_text(profile: Profile) -> bool:
    """Codes such as 1, 2, X are text. Measurements with a few bad cells are an error, later."""
    bad = len(profile.column.unreadable)
    return bad > max(3, 0.1 * (bad + profile.values.size)) and profile.whole if bad else False


def _judge_text(column: Column, text: Array, notation: Notation) -> Verdict:
    cells = text.tolist()
    distinct = {cell for cell in set(cells) if not notation.is_missing_text(cell)}
    if not distinct:
        return Verdict("carried" if column.named else "ignored", "empty")
    present = sum(cell in distinct for cell in cells)
    sample = [cells[row] for row in spread_sample(len(cells), 50) if cells[row] in distinct]
    if 2 * sum(bool(DATE_OR_TIME.match(cell.strip())) for cell in sample) > len(sample):
        return Verdict("carried", "dates or times")
    count, rank = len(distinct), names.label_rank(column.name)
    if count == 1:
        return Verdict("label" if rank == 3 else "carried", "text, all the same", rank == 3)
    if count >= 0.9 * present and (rank < 3 or count == present) and 2 * present > len(cells):
        is_prose = sum(map(len, sample)) > 60 * len(sample)
        return (
            Verdict("carried", "free text")
            if is_prose
            else Verdict("id", "text that differs from row to row")
        )
    if rank >= 2:
        return Verdict("label", "named like a label", 2 + rank)
    if names.is_id_name(column.name) and count > MOST_CODES:
        return Verdict("id", "named like an id")
    if count <= min(MOST_CLASSES, 0.7 * present) and 2 * present > len(cells):
        incidental = rank or names.is_id_name(column.name)
        return Verdict("label", "text with few values", 2 if incidental else 3)
    return Verdict("carried", "text" if not column.is_numeric else "mixes text and numbers")


def _judge_name(profile: Profile, table: Table, is_cytometry: bool) -> Verdict | None:
    column = profile.column
    if column.zero_padded:
        is_class = names.label_rank(column.name) >= 2
        return (
            Verdict("label", "named like a label", 4)
            if is_class
            else Verdict("id", "codes with leading zeros")
        )
    if not column.named:
        return None
    name, words = column.name, names.words(column.name)
    spellings = (name, *column.aliases)
    if any(map(names.COORDINATE.search, spellings)):
        return Verdict("carried", "coordinates of an earlier map")
    if is_cytometry and any(
        names.SCATTER.fullmatch(s) or names.INSTRUMENT.fullmatch(s) for s in spellings
    ):
        return Verdict("carried", "a cytometer's time, scatter or pulse channel")
    if rank := names.label_rank(name):
        if words == ("y",) and any(other.name.lower() == "x" for other in table.columns):
            return None
        most = {3: 0.5 * table.rows + 2, 2: min(MOST_CLASSES, 0.5 * table.rows), 1: table.rows}
        if profile.whole and profile.distinct.size <= most[rank]:
            if rank != 2 or profile.span <= 3 * profile.distinct.size + 10:
                return Verdict("label", "named like a label", 2 + rank if rank > 1 else 1)
        if rank == 3 and len(words) == 1:
            return Verdict("carried", "named like an outcome")
    if names.is_id_name(name) and profile.whole:
        # NO is also a gas, and key a musical one.
        if not names.is_ambiguous_id(name) or profile.distinct.size > 0.9 * table.rows:
            return Verdict("id", "named like an id")
    if (
        words == ("time",)
        or names.MOMENT_WORDS.intersection(words)
        or (len(words) == 1 and words[0] in names.CALENDAR_NAMES | {"year"} and profile.whole)
        or ({"year", "yr"} & {*words} and profile.whole and _within(profile, 1800, 2200))
    ):
        return Verdict("carried", "dates or times")
    return None


def _judge_values(profile: Profile, measured: list[Profile], is_cytometry: bool) -> Verdict | None:
    if not profile.whole or (count := profile.values.size) < 5:
        return None
    distinct, is_first = profile.distinct.size, bool(measured) and profile is measured[0]
    steps = np.diff(profile.values[:ROWS_SAMPLED].astype(np.float64))
    is_shuffled_count = distinct == count == profile.span + 1 and count >= 10
    if is_shuffled_count or (
        (steps == 1).mean() >= 0.8 and distinct >= 5 and (count > 10 or is_first)
    ):
        return Verdict("id", "a running number")
    if (
        is_first
        and count >= 20
        and (steps > 0).all()
        and (np.median(steps) <= 2 or not profile.column.named)
    ):
        return Verdict("id", "a running number")
    if _within(profile, 19000101, 21001231):
        days = profile.distinct.astype(np.int64)
        if ((days % 100 <= 31) & (days % 100 > 0) & (days // 100 % 100 <= 12)).all():
            return Verdict("carried", "dates or times")
    if distinct >= 0.9 * count and profile.distinct[0] >= 10_000 and not is_cytometry:
        low, high = profile.distinct[[0, -1]].astype(np.float64)
        is_long = low >= 1e6 and int(np.log10(low)) == int(np.log10(high)) and count >= 20
        others = [other for other in measured[:WIDE] if other is not profile]
        if (is_long or (is_first and not profile.column.named)) and others:
            if (
                np.median([_typical(other) for other in others]) < low / 1000
                or max(map(_typical, others)) < low / 5
            ):
                return Verdict("id", "long numbers that differ from row to row")
    return None


def _judge_metadata(profile: Profile) -> Verdict:
    if profile.is_code:
        return Verdict("label", "a few whole numbers", 1)
    return Verdict("carried", "stands beside the matrix")


def _edge_code(features: Sequence[Profile]) -> Column | None:
    """The first or last column, if it holds class codes under no telling name."""
    if len(features) < 3:
        return None
    rows = spread_sample(len(features[0].column.numbers), ROWS_SAMPLED)  # type: ignore[arg-type]
    for edge in (features[-1], features[0]):
        if not edge.is_code or names.COUNT_WORDS.intersection(names.words(edge.column.name)):
            continue
        _, counts = np.unique(edge.values, return_counts=True)
        if counts.max() > (0.8 if len(features) > WIDE else 0.99) * counts.sum():
            continue
        picked = [features[index] for index in spread_sample(len(features), 60)]
        others = [Profile(p.column.take(rows), p.notation) for p in picked if p is not edge]
        others = [other for other in others if other.span]
        alike = [
            p
            for p in others
            if p.whole
            and 0.7 <= p.span / edge.span <= 1.4
            and abs(float(p.distinct[0]) - float(edge.distinct[0])) <= 2
        ]
        # With a header to go by, an unremarkable name needs the stronger evidence.
        if edge.column.named and (
            edge.distinct.size > 12 or any(other.is_code for other in others)
        ):
            continue
        if len(alike) < 0.3 * len(others):
            return edge.column
    return None


def _within(profile: Profile, low: float, high: float) -> bool:
    return bool(low <= profile.distinct[0] and profile.distinct[-1] <= high)


def _typical(profile: Profile) -> float:
    first = profile.values[:ROWS_SAMPLED]
    return float(np.median(np.abs(first))) if first.size else 0
