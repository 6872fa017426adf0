"""The features that the files of a joint map do not have in common."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from tsne_cli.arrays import Array
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.columns.selection import find_columns
from tsne_cli.data.combine.gene_lists import check_overlap, lists_genes
from tsne_cli.data.combine.stacking import Matches
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns
from tsne_cli.text import counted, listed


class FileRows(NamedTuple):
    """The chosen rows of one file."""

    table: Table
    numbers: Array
    blank: set[str]
    """The columns that are empty in the whole file."""
    size: int
    """The rows that `where` leaves, before any sample."""


def settle_mismatch(
    parts: list[FileRows], matches: Matches, typed: Columns, notation: Notation
) -> list[str]:
    """A column that is not the same in every file may be carried along, but cannot be a feature.

    Such genes are taken out of the `matches`, with a note. Any other is an error.
    """
    firsts = {name: next(filter(None, found)) for name, found in matches.items()}
    wanted = find_columns([*firsts.values()], typed.columns, "columns") if typed.columns else None
    excluded = find_columns([*firsts.values()], typed.exclude, "exclude") if typed.exclude else {}
    verdicts = cache(lambda holder: judge_with_outcome(parts[holder].table, notation))
    hint = f"Every file needs the same features. Use {option('columns')} or {option('exclude')}."

    def is_feature(name: str, holder: int, column: Column) -> bool:
        if not column.is_numeric or firsts[name] in excluded:
            return False
        return (
            verdicts(holder)[column].role == "feature" if wanted is None else firsts[name] in wanted
        )

    lacking: dict[tuple[int, int], list[str]] = {}
    for name, found in matches.items():
        held = {i: c for i, c in enumerate(found) if c and c.name not in parts[i].blank}
        if 0 < len(held) < len(parts) and is_feature(name, *next(iter(held.items()))):
            other = next(i for i in range(len(parts)) if i not in held)
            lacking.setdefault((next(iter(held)), other), []).append(name)
        for (i, one), (j, other_column) in pairwise((i, c) for i, c in held.items() if c.aliases):
            if _markers_differ(one, other_column) and is_feature(name, i, one):
                raise TsneError(
                    f"{name} is {one.aliases[0]} in {parts[i].table.name}, and "
                    f"{other_column.aliases[0]} in {parts[j].table.name}",
                    hint,
                )
    if lacking and wanted is None and all(lists_genes(part.table) for part in parts):
        for name in (name for names in lacking.values() for name in names):
            del matches[name]
        shared = sum(
            all(found) and is_feature(name, 0, firsts[name]) for name, found in matches.items()
        )
        sizes = [sum(v.role == "feature" for v in verdicts(i).values()) for i in range(len(parts))]
        check_overlap(shared, min(sizes), "The files")
        return [
            f"used the {shared:,} genes that all files share; the longest list has {max(sizes):,}"
        ]
    for (holder, other), names in lacking.items():
        raise TsneError(
            f"{parts[other].table.name} lacks {counted(len(names), 'column')} of "
            f"{parts[holder].table.name}: {listed(list(map(repr, names)))}",
            hint,
        )
    return []


def _markers_differ(one: Column, other: Column) -> bool:
    """`CD3` and `CD3 FITC` are one marker. `CD3 FITC` and `CD4 FITC` are two."""
    ours, theirs = (set(re.findall(r"[^\W_]+", c.aliases[0].casefold())) for c in (one, other))
    return not (ours <= theirs or theirs <= ours)
