"""Labels or a whole metadata table from a second file, matched to the rows of the first."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tsne_cli.data import names
from tsne_cli.data.cells import Notation
from tsne_cli.data.readers import read_source
from tsne_cli.data.rules import judge_columns
from tsne_cli.data.selection import find_column
from tsne_cli.data.source import Source, open_source
from tsne_cli.data.table import Array, Column, Table, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.settings import Columns, Reading, Settings
from tsne_cli.text import counted, quoted


def read_sidecar(table: Table, path: str, settings: Settings) -> tuple[list[Column], list[str]]:
    """The file's columns in the order of the table's rows, and notes on how they were matched."""
    source = open_source(path)
    reading = Reading(encoding=settings.reading.encoding, na_values=settings.reading.na_values)
    side = _read(source, reading)
    keys = _find_keys(table, side, settings.columns, Notation.of(reading))
    if keys:
        columns, notes = _join(table, side, *keys)
    else:
        if _has_plain_header(side, table.rows):
            side = _read(source, replace(reading, header=True))
        if side.rows != table.rows:
            raise TsneError(
                f"{side.name} has {counted(side.rows, 'row')} and {table.name} has {table.rows:,}",
                "--labels needs a row for each, below a header such as 'label', or a shared id.",
            )
        columns = side.columns
        notes = [f"{side.name} was matched by position"] if len(columns) > 1 else []
    if len(columns) == 1 and not columns[0].named:
        columns = [replace(columns[0], name="label")]
    taken = [column.name for column in table.columns]
    renamed = unique_names(taken + [column.name for column in columns])[len(taken) :]
    return [
        replace(column, name=name, aliases=(column.name,))
        for column, name in zip(columns, renamed, strict=True)
    ], notes


def _read(source: Source, reading: Reading) -> Table:
    side = read_source(source, Settings(Columns(labels=source.name), reading))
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
    """The id column of each side whose values agree best, if both sides have one."""
    if len(side.columns) == 1:
        return None
    if chosen.id is None:
        own = [c for c, v in judge_columns(table, notation, False).items() if v.role == "id"]
    else:
        both = table.columns + side.columns
        own = [c for c in [find_column(both, chosen.id, "--id")] if c in table.columns]
    side_roles = judge_columns(side, notation, False) if own else {}
    pairs, mismatched = [], None
    for ours in table.detach(own):
        wanted = set(_keys(ours))
        for theirs in side.columns:
            same_name = ours.named and names.words(ours.name) == names.words(theirs.name)
            if not same_name and side_roles[theirs].role != "id":
                continue
            share = len(wanted.intersection(_keys(theirs))) / len(wanted)
            # pandas counts rows from 0 and R from 1: they overlap without being the same ids.
            is_count = ours.is_numeric and not (ours.named and theirs.named)
            if share == 1 or (share > 0 and not is_count):
                pairs.append(((not is_count, share, same_name), ours, theirs))
            elif same_name:
                mismatched = ours, theirs
    if not pairs and mismatched:
        examples = " and ".join(quoted(_keys(column)[0]) for column in mismatched)
        raise TsneError(
            f"{table.name} and {side.name} share no {mismatched[0].name}: compare {examples}",
            "Make the ids agree, or remove that column to match the rows by position.",
        )
    return max(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def _join(
    table: Table, side: Table, ours: Column, theirs: Column
) -> tuple[list[Column], list[str]]:
    wanted, offered = _keys(ours), _keys(theirs)
    others = [column for column in side.columns if column is not theirs]
    notes = [f"{side.name} was joined on {ours.name}"]
    if wanted == offered:
        return others, notes
    positions: dict[str, int] = {}
    for row, key in enumerate(offered):
        if key and positions.setdefault(key, row) != row:
            raise TsneError(
                f"{side.place(row, theirs)}: the id {quoted(key)} occurs twice",
                "Keep one row for each id.",
            )
    rows = np.array([positions.get(key, -1) for key in wanted])
    columns = [column.take(rows) for column in others]
    if (absent := rows < 0).any():
        notes.append(f"{side.name} has nothing for {counted(int(absent.sum()), 'row')}")
        columns = [_blanked(column, absent) for column in columns]
    return columns, notes


def _blanked(column: Column, absent: Array) -> Column:
    text = text_array(column.as_text().tolist())
    text[absent] = ""
    numbers = None if column.numbers is None else np.where(absent, np.nan, column.numbers)
    return replace(column, numbers=numbers, text=text)


def _keys(column: Column) -> list[str]:
    """Ids as text. Tools drop the zeros of 007, write 7 as 7.0, and drop a barcode's -1."""
    cells = [cell.strip() for cell in column.as_text().tolist()]
    if column.is_numeric:
        return [cell.removesuffix(".0").lstrip("0") or cell[:1] for cell in cells]
    return [re.sub(r"[-.]1$", "", cell) if names.BARCODE.search(cell) else cell for cell in cells]
