"""Finding, in a new file, the columns that an earlier one had as features."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.columns.scale import Scale, scale_of
from tsne_cli.data.columns.selection import find_columns
from tsne_cli.data.columns.verdicts import BLANK, EMPTY, likeliest_label
from tsne_cli.data.dataset import Features
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns
from tsne_cli.text import counted, listed

FILLING_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Schema:
    """What a later file must share with the one that a model was made from."""

    features: list[str]
    medians: Array
    label: str | None
    width: int
    """For a file with no header, how many columns it had in all. Otherwise 0."""
    levels: dict[int, list[str]] = field(default_factory=dict)
    scale: Scale | None = None

    @staticmethod
    def of(features: Features, label: str | None) -> Schema:
        matrix = features.matrix
        medians = np.zeros(matrix.shape[1])
        if isinstance(matrix, np.ndarray):
            medians[:] = np.median(matrix[sample_rows(len(matrix), FILLING_ROWS)], axis=0)
            medians[list(features.medians)] = list(features.medians.values())
        return Schema(
            features.names,
            medians,
            label,
            features.unnamed_width,
            features.levels,
            scale_of(features),
        )

    def narrowed(self, places: Array) -> Schema:
        names = [self.features[place] for place in places]
        return replace(self, features=names, medians=self.medians[places])


class Matched(NamedTuple):
    features: list[Column]
    """In the model's order."""
    label: Column | None
    levels: dict[Column, list[str]]


def match_features(
    table: Table, schema: Schema, typed: Columns, notation: Notation
) -> tuple[Table, Matched]:
    """Also gives the table again, with the features that read as text made numeric."""
    notes, label = [], None
    if table.has_header != bool(schema.width) and schema.width in (0, len(table.columns)):
        features = _by_name(table, schema)
        label = find_by_name(table.columns, [schema.label or ""]).get(schema.label or "")
    else:
        features = _by_position(table, schema, typed, notation)
        notes.append("one side has no header, so the columns were matched by position")
    levels = {features[place]: own for place, own in schema.levels.items()}
    numeric = {c: c if c in levels else as_numeric(c, notation) for c in features}
    columns = [numeric.get(column, column) for column in table.columns]
    matched = Matched(list(numeric.values()), None if label in numeric else label, levels)
    return replace(table, columns=columns, notes=table.notes + notes), matched


def _by_name(table: Table, schema: Schema) -> list[Column]:
    found = find_by_name(table.columns, schema.features)
    if missing := [repr(name) for name in schema.features if name not in found]:
        raise TsneError(
            f"{table.name} lacks {counted(len(missing), 'column')} of the model: {listed(missing)}",
            "It needs every feature of the file that the model was made from, in any order.",
        )
    return [found[name] for name in schema.features]


def find_by_name(columns: list[Column], names: list[str]) -> dict[str, Column]:
    """By the very name, or else by the one column spelled much like it. None serves twice."""
    unused = {column.name: column for column in columns}
    found = {name: unused.pop(name) for name in names if name in unused}
    alike: dict[str, set[Column]] = {}
    for column in unused.values():
        for spelling in column.spellings:
            alike.setdefault(_loosely(spelling), set()).add(column)
    for name in (name for name in names if name not in found):
        candidates = list(alike.get(_loosely(name), ()))
        if len(candidates) == 1 and candidates[0].name in unused:
            found[name] = unused.pop(candidates[0].name)
    return found


def _loosely(name: str) -> str:
    """R writes `FSC-A` as `FSC.A`, and people write `sepal_length` as `Sepal Length`."""
    return re.sub(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])", " ", name.casefold())


def _by_position(table: Table, schema: Schema, typed: Columns, notation: Notation) -> list[Column]:
    label = None if typed.labels else typed.label
    named = {"exclude": typed.exclude, "id": typed.id, "label": label}
    aside = {c for by, own in named.items() if own for c in find_columns(table.columns, own, by)}
    verdicts = judge_with_outcome(table, notation)
    # In a few rows, a column with a gap may be wholly empty.
    possible = [c for c, v in verdicts.items() if c.is_numeric or v in (EMPTY, BLANK)]
    possible = [column for column in possible if column not in aside]
    numeric = [column for column in possible if column.is_numeric]
    likely = [column for column in numeric if verdicts[column].role == "feature"]
    choices = [numeric, likely, possible]
    if schema.levels:
        usable = [c for c, v in verdicts.items() if c not in aside and v is not BLANK]
        unnamed = [column for column in usable if verdicts[column].role != "id"]
        outcome = likeliest_label(verdicts)
        likely = [column for column in unnamed if column is not outcome]
        choices = [usable, unnamed, likely]
    for columns in choices:
        if len(columns) == len(schema.features):
            return columns
    is_one_row = len(likely) == 1 and table.rows == len(schema.features)
    raise TsneError(
        f"{table.name} has {counted(len(likely), 'feature')} and the model has "
        f"{len(schema.features):,}",
        f"If this is one row, add {option('transpose', True)}."
        if is_one_row
        else f"With no header they go by position. Set others aside with {option('exclude')}.",
    )


def as_numeric(column: Column, notation: Notation) -> Column:
    """A column that reads as text, as an empty one does, with its cells as numbers if they are."""
    if column.is_numeric:
        return column
    cells = [notation.read(cell) for cell in column.as_text().tolist()]
    unreadable = tuple(row for row, cell in enumerate(cells) if cell is None)
    return replace(column, numbers=np.array(cells, np.float64), unreadable=unreadable)
