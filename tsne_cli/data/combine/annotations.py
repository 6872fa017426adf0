"""What to colour a finished map by: its own columns, or those of the data behind it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.columns.labels import read_classes, shown_as
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.rows import parse_condition, rows_meeting
from tsne_cli.data.columns.rules import cytometry_kind, judge_columns
from tsne_cli.data.columns.selection import find_columns
from tsne_cli.data.columns.verdicts import Verdict, likeliest_label
from tsne_cli.data.combine.maps import Map, origins_in, rows_behind
from tsne_cli.data.dataset import Features
from tsne_cli.data.notation import Notation
from tsne_cli.data.read.anndata import ANNDATA
from tsne_cli.data.shape import open_table
from tsne_cli.data.table import Column, Table, unique_names
from tsne_cli.errors import UsageError
from tsne_cli.matrices import values_of, with_values
from tsne_cli.settings import Settings
from tsne_cli.text import counted

# The product's own findings measure something, however few values they take.
MEASURES = (
    "fidelity",
    "novelty",
    "tsne_fidelity",
    "tsne_novelty",
    "label_agreement",
    "tsne_label_agreement",
)
CONFIDENCES = ("label_confidence", "tsne_label_confidence")
FEWEST_MEASURED_VALUES = 200


@dataclass(frozen=True)
class Annotations:
    """Each has a value for every line of the map."""

    colors: dict[str, Array]
    """Labels as text, and measurements as floats."""
    of_features: list[str]
    """The colours that are among the `measurements`."""
    measurements: Features | None
    ids: list[Column]
    columns: Callable[[], list[Column]]
    """The map's own and those coloured by, as typed."""
    features: Callable[[Array], tuple[Features | None, Array]]
    """Those of the data, as stored, for some lines; and which of these it has nothing for."""
    notes: list[str]
    wanted: Array
    """The lines that meet `where`."""


def annotate(map: Map, typed: Sequence[str], source: str | None, settings: Settings) -> Annotations:
    notation, own, notes = Notation.of(settings.reading), map.table, []
    verdicts = judge_columns(own, notation)
    behind, rows = replace(own, columns=[]), np.arange(own.rows)
    if source is not None:
        behind, rows = _behind(map, source, typed, settings)
    elif own.format == ANNDATA and Path(own.name).is_file() and not _has_all(own.columns, typed):
        behind = _with_columns(own.name, own, typed, settings.updated(key=None))
    if absent := int((rows < 0).sum()):
        notes.append(f"{behind.name} has nothing for {counted(absent, 'row')}")
    everything = own.columns + behind.columns
    excluded = find_columns(everything, settings.columns.exclude or (), "exclude")
    verdicts |= dict.fromkeys(verdicts.keys() & excluded, Verdict("carried", "", is_private=True))
    chosen = [column for item in typed for column in find_columns(everything, item, "color")]
    if not typed and not settings.columns.no_label:
        chosen = _likeliest(own, verdicts)
        chosen = chosen or _likeliest(behind, judge_with_outcome(behind, notation))
        chosen = [column for column in chosen if column not in excluded]

    def on_map(column: Column) -> Column:
        table = own if column in verdicts else behind
        # Reading the cells again as typed is slow, and plain numbers lose nothing without it.
        is_plain = not (column.unreadable or column.zero_padded)
        [column] = (replace(table, retype=None) if is_plain else table).detach([column])
        return column if table is own else column.pick(rows)

    shown = {_name(column, typed): on_map(column) for column in chosen}

    axes = [Column(name, numbers=c) for name, c in zip(map.axes, map.coordinates.T, strict=True)]

    def columns() -> list[Column]:
        added = [on_map(column) for column in chosen if column not in verdicts]
        kept = [column for column in own.columns if column in chosen or column not in excluded]
        listed = own.detach(kept) + axes + added
        names = unique_names(column.name for column in listed)
        return [replace(column, name=name) for column, name in zip(listed, names, strict=True)]

    def features(lines: Array) -> tuple[Features | None, Array]:
        found = _features(behind, rows[lines].clip(0), excluded, notation) if source else None
        return found, np.flatnonzero(rows[lines] < 0)

    # An FCS copy holds the channels beside the map.
    data = behind if behind.columns or not cytometry_kind(own) else own
    measured = {
        _name(c, typed): c.name for c in chosen if (c in verdicts) == (data is own) and c.is_numeric
    }
    measurements = _features(data, rows.clip(0), (), notation) if typed and measured else None
    names = set(measurements.names if measurements else ())
    of_features = [title for title, name in measured.items() if name in names]

    ids = own.detach([c for c, v in verdicts.items() if v.role == "id" and c.name != "row"])
    conditions, wanted = settings.columns.where, np.ones(own.rows, bool)
    if conditions:
        tested = {parse_condition(axes + everything, each).column for each in conditions}
        beside = [c if c in axes else on_map(c) for c in axes + everything if c in tested]
        wanted = rows_meeting(Table(own.name, "", own.rows, beside), conditions, notation)
    colors = {name: values_to_show(column, notation) for name, column in shown.items()}
    return Annotations(colors, of_features, measurements, ids, columns, features, notes, wanted)


def _behind(map: Map, source: str, typed: Sequence[str], settings: Settings) -> tuple[Table, Array]:
    """The data, and its row for each line of the map. A joint map's data is a folder."""
    if (origins := origins_in(map.table)) and Path(source).is_dir():
        from tsne_cli.data.combine.joint import rows_of_files

        files, numbers = origins[0].as_text(), map.table.numbers(origins[1])
        paths = {name: str(Path(source, name)) for name in set(files)}
        return rows_of_files(
            paths, files, numbers, settings.updated(metric="euclidean")
        ), np.arange(len(files))
    behind = _with_columns(source, map.table, typed, settings)
    return behind, rows_behind(map, behind)


def _with_columns(source: str, own: Table, typed: Sequence[str], settings: Settings) -> Table:
    """An AnnData gives all its genes if the usual matrix lacks any that are asked for."""
    data = open_table(source, settings.updated(metric="euclidean"))
    return data.genes() if data.genes and not _has_all(own.columns + data.columns, typed) else data


def _has_all(columns: list[Column], typed: Sequence[str]) -> bool:
    try:
        return all(find_columns(columns, item, "color") for item in typed)
    except UsageError:
        return False


def _features(
    data: Table, rows: Array, excluded: Iterable[Column], notation: Notation
) -> Features | None:
    # By name, since a column that the map has too must not come in from here.
    verdicts, unwanted = judge_with_outcome(data, notation), {column.name for column in excluded}
    columns = [c for c, v in verdicts.items() if v.role == "feature" and c.name not in unwanted]
    if not (columns := [column for column in columns if column.is_numeric]):
        return None
    matrix, names = data.gather(columns, rows), [column.name for column in columns]
    if codes := notation.missing_codes:
        values = values_of(matrix)
        matrix = with_values(matrix, np.where(np.isin(values, codes), np.nan, values))
    kind = cytometry_kind(data) or data.kind
    return Features(matrix, names, "euclidean", kind, stated=data.stated, row_shape=data.row_shape)


def _likeliest(table: Table, verdicts: dict[Column, Verdict]) -> list[Column]:
    """The label as `embed` would find it, else a column of codes. A measure gets a panel too."""
    measures = [column for column in table.columns if column.name in MEASURES]
    verdicts = {
        column: verdict
        for column, verdict in verdicts.items()
        if column not in measures and column.name not in CONFIDENCES
    }
    if label := likeliest_label(verdicts):
        return [label, *measures]
    # Beside coordinates alone, a label of numbers has no features to stand out from.
    rest = [c for c, verdict in verdicts.items() if verdict.role == "feature"]
    codes = [c for c in rest if c.numbers is not None and Profile(c, Notation()).is_code]
    return (rest if len(rest) == 1 else codes[:1]) + measures


def _name(column: Column, typed: Sequence[str]) -> str:
    """A detector is better known by its marker."""
    marker = next((alias for alias in column.aliases if alias != column.name), None)
    is_asked = marker and any(a.casefold() in ",".join(typed).casefold() for a in column.aliases)
    return f"{marker} ({column.name})" if is_asked else column.name


def values_to_show(column: Column, notation: Notation) -> Array:
    if column.numbers is not None and not column.unreadable:
        sample = column.numbers[sample_rows(len(column.numbers), 5_000)]
        is_amount = column.origin == "matrix" and column.named
        if (
            is_amount
            or column.name in MEASURES + CONFIDENCES
            or len(np.unique(sample)) > FEWEST_MEASURED_VALUES
        ):
            numbers = column.numbers.astype(np.float64)
            return np.where(np.isin(numbers, notation.missing_codes), np.nan, numbers)
    return shown_as(column.name, read_classes(column, notation)[0])
