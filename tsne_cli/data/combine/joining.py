"""Matching the rows of two tables by an id that both have."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.columns.rules import judge_columns
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.data.vocabulary import BARCODE, words_in
from tsne_cli.errors import TsneError
from tsne_cli.text import quoted


def id_columns(table: Table, notation: Notation) -> list[Column]:
    return [
        c for c, verdict in judge_columns(table, notation, False).items() if verdict.role == "id"
    ]


def find_keys(
    table: Table, ids: Sequence[Column], side: Table, notation: Notation
) -> tuple[Column, Column] | None:
    """The one of the table's `ids` and the id column of `side` whose values agree best."""
    side_ids = id_columns(side, notation) if ids else []
    pairs, mismatched = [], None
    for ours in table.detach(ids):
        wanted = set(keys_of(ours))
        for theirs in side.columns:
            same_name = ours.named and words_in(ours.name) == words_in(theirs.name)
            if not same_name and theirs not in side_ids:
                continue
            offered = set(keys_of(theirs))
            share = len(wanted & offered) / len(wanted)
            # pandas counts rows from 0 and R from 1: they overlap without being the same ids.
            is_count = ours.is_numeric and not (ours.named and theirs.named)
            if not is_count and wanted ^ offered == {"0", str(len(wanted))}:
                raise TsneError(
                    f"{table.name} and {side.name} count {ours.name} differently, from 0 and 1",
                    "Make the ids agree, or remove that column to match the rows by position.",
                )
            if share == 1 or (share > 0 and not is_count):
                pairs.append(((not is_count, share, same_name), ours, theirs))
            elif same_name:
                mismatched = ours, theirs
    if not pairs and mismatched:
        examples = " and ".join(quoted(keys_of(column)[0]) for column in mismatched)
        raise TsneError(
            f"{table.name} and {side.name} share no {mismatched[0].name}: compare {examples}",
            "Make the ids agree, or remove that column to match the rows by position.",
        )
    return max(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def rows_by_key(ours: Column, side: Table, theirs: Column) -> NDArray[np.intp]:
    """For each of our ids the row of `side` that has it, or -1."""
    wanted, offered = keys_of(ours), keys_of(theirs)
    if wanted == offered:
        return np.arange(len(wanted))
    positions: dict[str, int] = {}
    for row, key in enumerate(offered):
        if key and positions.setdefault(key, row) != row:
            raise TsneError(
                f"{side.place(row, theirs)}: the id {quoted(key)} occurs twice",
                "Keep one row for each id.",
            )
    return np.array([positions.get(key, -1) for key in wanted])


def keys_of(column: Column) -> list[str]:
    """Ids as text. Tools drop the zeros of 007, write 7 as 7.0, and drop a barcode's -1."""
    cells = [cell.strip() for cell in column.as_text().tolist()]
    if column.is_numeric:
        return [cell.removesuffix(".0").lstrip("0") or cell[:1] for cell in cells]
    return [re.sub(r"[-.]1$", "", cell) if BARCODE.search(cell) else cell for cell in cells]
