"""Matching the rows of two tables by an id that both have."""

import re
from collections.abc import Iterable, Sequence
from itertools import product, takewhile

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.columns.rules import judge_columns
from tsne_cli.data.notation import Notation, inert
from tsne_cli.data.table import Column, Table, text_array
from tsne_cli.data.vocabulary import BARCODE, words_in
from tsne_cli.errors import TsneError
from tsne_cli.text import quoted

EXPLAINED_SHARE = 0.9


def id_columns(table: Table, notation: Notation) -> list[Column]:
    return [c for c, verdict in judge_columns(table, notation).items() if verdict.role == "id"]


def find_keys(
    table: Table, ids: Sequence[Column], side: Table, notation: Notation, remedy: str
) -> tuple[Column, Column] | None:
    """The one of the table's `ids` and the id column of `side` whose values agree best.

    The first comes spelled as the second is. `remedy` is the way to match by position instead.
    """
    side_ids = id_columns(side, notation) if ids else []
    pairs, mismatched = [], []
    hint = f"Make the ids agree, or {remedy} to match the rows by position."
    for ours in table.detach(ids):
        keys = keys_of(ours)
        wanted = set(keys)
        for theirs in side.columns:
            same_name = ours.named and words_in(ours.name) == words_in(theirs.name)
            if not same_name and theirs not in side_ids:
                continue
            offered = set(keys_of(theirs))
            share = len(wanted & offered) / len(wanted)
            # pandas counts rows from 0 and R from 1: they overlap without being the same ids.
            is_count = _is_row_count(ours) or _is_row_count(theirs)
            if not is_count and wanted ^ offered == {"0", str(len(wanted))}:
                raise TsneError(
                    f"{table.name} and {side.name} count {ours.name} differently, from 0 and 1",
                    hint,
                )
            spelled = ours
            if share < 1 and not is_count and (spellings := _respelled(wanted, offered)):
                spelled = Column(ours.name, text=text_array([spellings.get(k, k) for k in keys]))
                share = len(spellings) / len(wanted)
            if share == 1 or (share > 0 and not is_count):
                pairs.append(((not is_count, share, same_name), spelled, theirs))
            elif not is_count:
                mismatched.append((same_name, ours, theirs))
    if not pairs and mismatched:
        _, *both = max(mismatched, key=lambda pair: pair[0])
        examples = " and ".join(f"{quoted(keys_of(c)[0])} in {c.name}" for c in both)
        raise TsneError(f"{table.name} and {side.name} share no id: compare {examples}", hint)
    return max(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def _is_row_count(column: Column) -> bool:
    numbers = column.numbers
    if numbers is None or column.named:
        return False
    return bool(numbers.min() <= 1 or numbers.max() <= 10 * len(numbers))


def _respelled(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """Their spelling of our ids, where a prefix, a suffix or R's punctuation explains the rest."""
    plain = [{re.sub(r"[\W_]", ".", key): key for key in keys if key} for keys in (ours, theirs)]
    if any(
        len(own) < max(len(keys) - 1, 2) for own, keys in zip(plain, (ours, theirs), strict=True)
    ):
        return {}
    for longer, shorter in (plain, plain[::-1]):
        prefix, suffix = _shared_start(longer), _shared_start([key[::-1] for key in longer])
        # A few ids show which cuts are worth trying on all.
        some = sorted(longer)[:: max(len(longer) // 100, 1)]
        for start, cut in product(range(prefix + 1), range(suffix + 1)):
            if not any(key[start : len(key) - cut] in shorter for key in some):
                continue
            cores = {key[start : len(key) - cut]: key for key in longer}
            found = {longer[key]: shorter[core] for core, key in cores.items() if core in shorter}
            if len(found) >= EXPLAINED_SHARE * min(len(longer), len(shorter)):
                return found if longer is plain[0] else {b: a for a, b in found.items()}
    return {}


def _shared_start(keys: Iterable[str]) -> int:
    pairs = zip(min(keys), max(keys), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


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
    """Ids as text. Tools drop the zeros of 007, write 7 as 7.0, and drop a barcode's -1.

    Our own CSV puts an apostrophe before a formula.
    """
    cells = [cell.strip() for cell in column.as_text().tolist()]
    if column.is_numeric:
        return [cell.removesuffix(".0").lstrip("0") or cell[:1] for cell in cells]
    return [re.sub(r"[-.]1$", "", cell) if BARCODE.search(cell) else inert(cell) for cell in cells]
