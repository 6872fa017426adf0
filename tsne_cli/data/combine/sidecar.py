"""Labels or a whole metadata table from a second file, matched to the rows of the first."""

from collections import Counter
from dataclasses import replace

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.selection import find_column, find_columns, without_spent
from tsne_cli.data.combine.joining import find_keys, id_columns, rows_by_key
from tsne_cli.data.notation import Notation
from tsne_cli.data.read import read_table
from tsne_cli.data.read.source import Source, open_source
from tsne_cli.data.table import Column, Table, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns, InMemory, Reading
from tsne_cli.text import counted


class RowCountError(TsneError):
    """With no id to join on, the files differ in length."""


def read_sidecar(table: Table, typed: Columns, reading: Reading) -> list[Column]:
    """The columns of `labels` in the order of the table's rows, whose notes then say how."""
    if typed.labels is None:
        return []
    source = open_source(typed.labels) if isinstance(typed.labels, str) else typed.labels
    reading = Reading(encoding=reading.encoding, na_values=reading.na_values)
    side = read_side(source, reading)
    keys = _find_keys(table, side, typed, Notation.of(reading))
    if keys:
        columns, notes = _join(side, *keys)
    else:
        if _has_plain_header(side, table.rows):
            side = read_side(source, replace(reading, header=True))
        if side.rows != table.rows:
            raise RowCountError(
                f"{side.name} has {counted(side.rows, 'row')} and {table.name} has {table.rows:,}",
                f"{option('labels')} needs a row for each, below a header such as 'label', "
                "or a shared id.",
            )
        columns = side.columns
        notes = [f"{side.name} was matched by position"] if len(columns) > 1 else []
    if len(columns) == 1 and not columns[0].named:
        columns = [replace(columns[0], name="label")]
    table.notes.extend(notes)
    return named_apart(table.columns, columns)


def named_apart(others: list[Column], columns: list[Column]) -> list[Column]:
    """The columns under names that the others do not have."""
    taken = [column.name for column in others]
    renamed = unique_names(taken + [column.name for column in columns])[len(taken) :]
    return [
        replace(column, name=name, aliases=(column.name,))
        for column, name in zip(columns, renamed, strict=True)
    ]


def read_side(source: Source | InMemory, reading: Reading) -> Table:
    side = read_table(source, replace(reading, purpose="labels"))
    block = side.block
    is_bare = all(column.origin == "matrix" for column in side.columns)
    if is_bare and isinstance(block, np.ndarray) and _is_one_hot(block):
        return replace(side, columns=[Column("label", "metadata", numbers=block.argmax(axis=1))])
    kept = [column for column in side.columns if column.vectors is None]
    if any(column.origin == "metadata" for column in kept):
        kept = [column for column in kept if column.origin != "matrix"]
    columns = [
        column if column.origin == "names" else replace(column, origin="metadata")
        for column in side.detach(kept)
    ]
    return replace(side, columns=columns, block=None)


def _is_one_hot(block: Array) -> bool:
    return bool(((block == 0) | (block == 1)).all() and (block.sum(axis=1) == 1).all())


def _has_plain_header(side: Table, rows: int) -> bool:
    """Whether a first word that is no usual heading still is one: by the count, or by being odd."""
    if side.line_of is None or any(c.named or c.is_numeric for c in side.columns):
        return False
    first, *rest = side.columns[0].as_text().tolist()
    counts = Counter(rest)
    return first not in counts and (len(rest) == rows or min(counts.values(), default=0) >= 10)


def _find_keys(
    table: Table, side: Table, chosen: Columns, notation: Notation
) -> tuple[Column, Column] | None:
    if len(side.columns) == 1:
        return None
    if chosen.id is None:
        exclude = without_spent(chosen, table).exclude
        excluded = find_columns(table.columns + side.columns, exclude or (), "exclude")
        ids = [column for column in id_columns(table, notation) if column not in excluded]
    else:
        both = table.columns + side.columns
        ids = [c for c in [find_column(both, chosen.id, "id")] if c in table.columns]
    remedy = f"add {option('exclude', ','.join(column.name for column in ids))}"
    return find_keys(table, ids, side, notation, remedy)


def _join(side: Table, ours: Column, theirs: Column) -> tuple[list[Column], list[str]]:
    rows = rows_by_key(ours, side, theirs)
    notes = [f"{side.name} was joined on {ours.name}"]
    if absent := int((rows < 0).sum()):
        notes.append(f"{side.name} has nothing for {counted(absent, 'row')}")
    return [column.pick(rows) for column in side.columns if column is not theirs], notes
