"""What a careful analyst would take each column for, from its name and its values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.columns.codes import FEW_CLASSES, NAMED_CODES, UNNAMED_CODES, are_codes
from tsne_cli.data.columns.profile import ROWS_SAMPLED, Profile
from tsne_cli.data.columns.verdicts import BLANK, EMPTY, FEATURE, Rank, Verdict
from tsne_cli.data.cytometry import (
    FLOW_CHANNEL,
    Channel,
    are_mass_channels,
    are_raw,
    look_transformed,
    non_markers,
)
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Kind, Table
from tsne_cli.data.vocabulary import (
    CALENDAR_NAMES,
    COORDINATE,
    DATE_OR_TIME,
    DOUBTFUL_ID_NAMES,
    LOOSE_GROUP_WORDS,
    MOMENT_WORDS,
    Hint,
    is_id_name,
    label_hint,
    words_in,
)

MOST_CLASSES = 100
# Among this many columns, only those at the edges are suspected for their values alone.
WIDE = 100
EDGE = 3


DATES = Verdict("carried", "dates or times")
RUNNING_NUMBER = Verdict("id", "a running number")
NAMED_ID = Verdict("id", "named like an id")
# Ids are spread evenly over their last digit, and prices are round.
ROUND_SHARE = 0.3


@dataclass(frozen=True)
class Context:
    """What the rules know of the table around a column."""

    table: Table
    measured: list[Profile]
    is_cytometry: bool


def judge_columns(table: Table, notation: Notation) -> dict[Column, Verdict]:
    """A verdict for each column by itself. Several may be labels: the ranks choose among them."""
    judged = [column for column in table.columns if column.origin != "matrix"]
    profiles = {column: Profile(column, notation) for column in judged if column.is_numeric}
    measured = [profile for column, profile in profiles.items() if column.origin == "table"]
    cytometry = cytometry_kind(table)
    context = Context(table, measured, cytometry is not None)
    inner = set(measured[EDGE:-EDGE] if len(measured) > WIDE else ())
    verdicts = dict.fromkeys(table.columns, FEATURE)
    for column in judged:
        profile = profiles.get(column)
        if column.origin == "names":
            verdicts[column] = Verdict("id", "names the rows")
        elif profile is None or _mixes_text(profile):
            verdicts[column] = _judge_text(column, table.detach([column])[0].as_text(), notation)
        else:
            rules = NAME_RULES if profile in inner else NAME_RULES + VALUE_RULES
            verdicts[column] = next(filter(None, (r(profile, context) for r in rules)), FEATURE)
    if cytometry:
        channels = [profile.column for profile in measured if verdicts[profile.column] is FEATURE]
        verdicts |= _beside_markers(table, channels, cytometry == "mass")
    return verdicts


def _beside_markers(table: Table, columns: list[Column], is_mass: bool) -> dict[Column, Verdict]:
    channels = {Channel(column.name, *column.aliases[:1]): column for column in columns}
    reasons = {channels[channel]: what for channel, what in non_markers(list(channels)).items()}
    if markers := [column for column in columns if column not in reasons]:
        rows = sample_rows(table.rows, ROWS_SAMPLED)
        sample = np.nan_to_num(np.column_stack([table.numbers(column)[rows] for column in markers]))
        small = look_transformed(sample)
        if small.mean() >= 0.5 and not are_raw(sample, table.stated, is_mass):
            reasons |= dict.fromkeys(
                compress(markers, ~small), "linear, beside transformed markers"
            )
    return {column: Verdict("carried", reason) for column, reason in reasons.items()}


def cytometry_kind(table: Table) -> Kind | None:
    if table.kind in ("flow", "mass"):
        return table.kind
    header = [column.name for column in table.columns[:WIDE] if column.origin == "table"]
    if are_mass_channels(header):
        return "mass"
    return "flow" if sum(bool(FLOW_CHANNEL.fullmatch(name)) for name in header) > 1 else None


def _mixes_text(profile: Profile) -> bool:
    """Codes such as 1, 2, X are text. Measurements with a few bad cells are an error, later."""
    bad = len(profile.column.unreadable)
    return bad > 3 and bad > 0.1 * (bad + profile.values.size) and profile.whole


def _judge_text(column: Column, text: Array, notation: Notation) -> Verdict:
    cells = text.tolist()
    distinct = {cell for cell in set(cells) if not notation.is_missing_text(cell)}
    if not distinct:
        return EMPTY if column.named else BLANK
    present = [cell for cell in cells if cell in distinct]
    sample = [present[row].strip() for row in sample_rows(len(present), 50)]
    if 2 * sum(bool(DATE_OR_TIME.match(cell)) for cell in sample) > len(sample):
        return DATES
    count, hint = len(distinct), label_hint(column.name)
    is_filled = 2 * len(present) > len(cells)
    if count == 1 and hint is not Hint.CLASS:
        return Verdict("carried", "text, all the same")
    if is_filled and count >= (1 if hint is Hint.CLASS else 0.9) * len(present):
        if sum(map(len, sample)) > 60 * len(sample):
            return Verdict("carried", "free text")
        return Verdict("id", "text that differs from row to row")
    if hint:
        return replace(_as_named(column.name, hint), is_category=count <= MOST_CLASSES)
    if is_id_name(column.name) and count > UNNAMED_CODES.most:
        return NAMED_ID
    if is_filled and count <= min(MOST_CLASSES, 0.7 * len(present)):
        rank = Rank.CODE if is_id_name(column.name) else Rank.TEXT
        return Verdict("label", "text with few values", rank, is_category=True)
    return Verdict("carried", "mixes text and numbers" if column.is_numeric else "text")


def _earlier_map(profile: Profile, context: Context) -> Verdict | None:
    matches = any(map(COORDINATE.search, profile.column.spellings))
    return Verdict("carried", "coordinates of an earlier map") if matches else None


def _as_named(name: str, hint: Hint) -> Verdict:
    if hint is Hint.DESIGN:
        return Verdict("label", "named like a batch or subject", Rank.CODE)
    words = words_in(name)
    is_qualified = len(words) > 1 and words[-1] in LOOSE_GROUP_WORDS
    group = Rank.QUALIFIED_GROUP if is_qualified else Rank.GROUP
    return Verdict("label", "named like a label", Rank.CLASS if hint is Hint.CLASS else group)


def _named_label(profile: Profile, context: Context) -> Verdict | None:
    name, rows = profile.column.name.lower(), context.table.rows
    hint = label_hint(profile.column.name)
    if not hint or (name == "y" and any(c.name.lower() == "x" for c in context.table.columns)):
        return None
    count = profile.distinct.size
    if profile.whole:
        are_classes = hint is Hint.CLASS and count <= rows / 3
        if are_classes or are_codes(profile.distinct, rows, NAMED_CODES) or hint is Hint.DESIGN:
            return _as_named(profile.column.name, hint)
    elif 1 < count <= min(UNNAMED_CODES.most, rows / 5) and hint is not Hint.DESIGN:
        return _as_named(profile.column.name, hint)  # Subclusters, such as 3.1, or half marks.
    is_outcome = hint is Hint.CLASS and len(words_in(name)) == 1
    return Verdict("carried", "named like an outcome") if is_outcome else None


def _named_id(profile: Profile, context: Context) -> Verdict | None:
    column = profile.column
    if column.zero_padded:
        return Verdict("label" if profile.is_code else "id", "codes with leading zeros", Rank.CODE)
    is_unnamed_index = column is context.table.columns[0] and not column.named
    if is_unnamed_index and any(other.column.named for other in context.measured):
        return Verdict("id", "an unnamed index")
    if not (is_id_name(column.name) and profile.whole):
        return None
    is_doubtful = "".join(words_in(column.name)) in DOUBTFUL_ID_NAMES
    return None if is_doubtful and profile.distinct.size < 0.9 * profile.values.size else NAMED_ID


def _named_date(profile: Profile, context: Context) -> Verdict | None:
    words = words_in(profile.column.name)
    is_date = (
        words == ("time",)
        or MOMENT_WORDS.intersection(words)
        or ("".join(words) in CALENDAR_NAMES and profile.whole)
    )
    return DATES if is_date else None


def _running_number(profile: Profile, context: Context) -> Verdict | None:
    """1, 2, 3 in any order, or starting over in each group, or with rows filtered out."""
    if not profile.whole or context.measured == [profile] or profile.distinct.size < 5:
        return None
    count, is_first = profile.values.size, context.measured[:1] == [profile]
    steps = np.diff(profile.values[:ROWS_SAMPLED].astype(np.float64))
    is_counting = (steps == 1).mean() >= 0.8 or profile.distinct.size == count == profile.span + 1
    if is_counting and (count > 10 or (is_first and len(context.measured) > 2)):
        takes_turns = profile.is_code and profile.distinct.size <= FEW_CLASSES
        return (
            Verdict("label", "a few whole numbers in turn", Rank.CODE)
            if takes_turns
            else RUNNING_NUMBER
        )
    is_filtered = is_first and count >= 20 and (steps > 0).all()
    is_close = np.median(steps) <= 2 or not profile.column.named
    return RUNNING_NUMBER if is_filtered and is_close and len(context.measured) > 2 else None


def _packed_date(profile: Profile, context: Context) -> Verdict | None:
    if not profile.lies_within(1900_01_01, 2100_12_31):
        return None
    months, days = np.divmod(profile.distinct.astype(np.int64) % 10_000, 100)
    return DATES if ((months <= 12) & (days >= 1) & (days <= 31)).all() else None


def _long_number(profile: Profile, context: Context) -> Verdict | None:
    """Record numbers and timestamps: all different, and far larger than the measurements."""
    if context.is_cytometry or not profile.whole or profile.typical < 10_000:
        return None
    others = [other.typical for other in context.measured[:WIDE] if other is not profile]
    if not others or profile.distinct.size < max(10, 0.9 * profile.values.size):
        return None
    leads_unnamed = context.measured[0] is profile and not profile.column.named
    is_serial = profile.lowest >= 1e6 and profile.span < profile.lowest / 10
    digits = {len(f"{end:.0f}") for end in (profile.lowest, profile.highest)}
    is_account = len(digits) == 1 and profile.lowest >= 1e8
    is_round = (profile.distinct % 10 == 0).mean() > ROUND_SHARE
    is_id = is_serial or ((leads_unnamed or is_account) and not is_round)
    if is_id and max(others) < profile.typical / 100:
        return Verdict("id", "long numbers that differ from row to row")
    return None


def _metadata(profile: Profile, context: Context) -> Verdict | None:
    if profile.column.origin == "table":
        return None
    if profile.is_code:
        return Verdict("label", "a few whole numbers", Rank.CODE)
    return Verdict("carried", "stands beside the matrix")


Rule = Callable[[Profile, Context], Verdict | None]
# The first rule with a verdict decides; a column that meets none is a feature.
NAME_RULES: list[Rule] = [_earlier_map, _named_label, _named_date, _named_id]
VALUE_RULES: list[Rule] = [_running_number, _packed_date, _long_number, _metadata]
