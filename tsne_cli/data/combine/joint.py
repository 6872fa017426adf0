"""Several files as one table, so that roles, gaps and scales are settled once for them all."""

import re
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows
from tsne_cli.data.columns.interpret import interpret
from tsne_cli.data.columns.outcomes import judge_with_outcome
from tsne_cli.data.columns.rows import OPERATOR, NoRowsError, choose_rows
from tsne_cli.data.columns.scale import scale_of
from tsne_cli.data.columns.selection import find_columns, without_spent
from tsne_cli.data.combine.sample_sheet import read_sample_sheet
from tsne_cli.data.combine.sidecar import RowCountError, read_sidecar
from tsne_cli.data.combine.stacking import Matches, match_columns, stacked, with_rows
from tsne_cli.data.dataset import Dataset, Features
from tsne_cli.data.notation import Notation
from tsne_cli.data.shape import open_table
from tsne_cli.data.table import Column, Table, text_array
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns, Settings
from tsne_cli.text import counted, listed


class FileRows(NamedTuple):
    """The chosen rows of one file."""

    table: Table
    numbers: Array
    blank: set[str]
    """The columns that are empty in the whole file."""


def load_together(sources: dict[str, str], settings: Settings) -> Dataset:
    """The files, by name and path, as one dataset."""
    if settings.tsne.metric == "precomputed":
        raise _distances("A distance matrix")
    typed, notation = settings.columns, Notation.of(settings.reading)
    # A sample sheet's columns exist only after stacking, and `where` on them must wait for that.
    sheet = read_sample_sheet(sources, typed, settings.reading.encoding)
    late = tuple(each for each in typed.where if sheet and sheet.has(OPERATOR.split(each)[0]))
    early = replace(typed, where=tuple(each for each in typed.where if each not in late))
    parts, notes = _read_parts(list(sources.values()), replace(settings, columns=early))

    tables = [part.table for part in parts.values()]
    matches = match_columns(tables)
    typed = without_spent(typed, tables[0])
    _refuse_mismatch(list(parts.values()), matches, typed, notation)
    whole = stacked(tables, matches, notation)
    whole.notes.extend(notes)
    owners = np.repeat(list(parts), [table.rows for table in tables])
    origins = [
        Column("file", text=text_array(list(sources))[owners]),
        Column("row", numbers=np.concatenate([part.numbers for part in parts.values()]) + 1),
    ]
    groups = origins[0]
    if sheet:
        sidecar, groups = sheet.beside(whole, owners), sheet.condition.take(owners)
        whole.notes.append(sheet.note)
    else:
        try:
            sidecar = read_sidecar(whole, typed, settings.reading)
        except RowCountError as error:
            example = next(iter(sources))
            raise TsneError(
                f"{error.message}, and no column of it names the files, such as {example!r}",
                f"{option('labels')} needs a row for each file, "
                "or an id that it shares with their rows.",
            ) from error

    by_file = typed.label == "file" and all(c.name != "file" for c in whole.columns + sidecar)
    rest = replace(typed, where=late, sample=None)
    rest = replace(rest, label=None, no_label=True) if by_file else rest
    metric = settings.tsne.metric or "euclidean"
    features, metadata = interpret(whole, sidecar, metric, replace(settings, columns=rest))
    if settings.preparing.normalize is None:
        own = owners if metadata.chosen is None else owners[metadata.chosen]
        _refuse_mixed_scales(features, own[metadata.placed], list(sources))
    if metadata.chosen is not None:
        *origins, groups = (column.take(metadata.chosen) for column in (*origins, groups))
    if by_file:
        metadata = replace(metadata, label="file", labels=origins[0].as_text())
    name = counted(len(sources), "file")
    metadata = replace(
        metadata, source=name, title=name, chosen=None, origins=origins, groups=groups
    )
    return Dataset(features, metadata)


def _read_parts(paths: list[str], settings: Settings) -> tuple[dict[int, FileRows], list[str]]:
    """By their place among the paths. A file may have no row that `where` wants."""
    parts, unmet, notation = {}, {}, Notation.of(settings.reading)
    for place, path in enumerate(paths):
        table = open_table(path, settings.updated(purpose="shared features"))
        if table.has_distances:
            raise _distances(table.name)
        try:
            chosen = choose_rows(table, settings.columns, settings.tsne.seed, notation)
        except NoRowsError as error:
            unmet[table.name] = error
            continue
        blank = {c.name for c in table.columns if c.origin == "table" and _is_blank(c, notation)}
        numbers = np.arange(table.rows) if chosen is None else chosen
        parts[place] = FileRows(
            table if chosen is None else with_rows(table, chosen), numbers, blank
        )
    if not parts:
        raise next(iter(unmet.values()))
    notes = [f"no row meets {option('where')} in {listed(list(unmet))}"] if unmet else []
    raw = [part.table.name for part in parts.values() if not part.table.is_compensated]
    if 0 < len(raw) < len(parts):
        notes.append(f"only some files were compensated, and not {listed(raw)}")
    return parts, notes


def _refuse_mixed_scales(features: Features, owners: Array, names: list[str]) -> None:
    scales = {}
    for owner in np.unique(owners).tolist():
        rows = np.flatnonzero(owners == owner)
        some = features.matrix[rows[sample_rows(len(rows), 200)]]
        scales[scale_of(replace(features, matrix=some))] = names[owner]
    if "raw" in scales and "transformed" in scales:
        raise TsneError(
            f"{scales['raw']} holds raw values, and {scales['transformed']} holds logged ones",
            f"Give every file in one form. If they are, choose {option('normalize')}.",
        )


def _is_blank(column: Column, notation: Notation) -> bool:
    if column.numbers is not None:
        return bool(np.isnan(column.numbers[0]) and np.isnan(column.numbers).all())
    return column.text is not None and all(map(notation.is_missing_text, column.text))


def rows_of_files(
    folder: Path, files: Array, numbers: Array, settings: Settings
) -> tuple[Table, Array]:
    """The rows, by file and number from 1, that a joint map was made of, and where each now is."""
    names, owners = factorize(files)
    parts = []
    for owner, name in enumerate(names):
        table = open_table(str(folder / name), settings.updated(purpose="shared features"))
        rows = numbers[owners == owner] - 1
        if not np.isin(rows, np.arange(table.rows)).all():
            raise TsneError(f"{table.name} lacks rows that the map has", "Has it changed since?")
        parts.append(with_rows(table, rows.astype(np.intp)))
    whole = stacked(parts, match_columns(parts), Notation.of(settings.reading))
    return whole, np.argsort(np.argsort(owners, kind="stable"))


def _distances(name: str) -> TsneError:
    return TsneError(
        f"{name} holds no distances to the rows of other files, so a joint map cannot place it",
        f"Leave it out, or add {option('metric', 'euclidean')} to embed its rows as features.",
    )


def _refuse_mismatch(
    parts: list[FileRows], matches: Matches, typed: Columns, notation: Notation
) -> None:
    """A column that is not the same in every file may be carried along, but cannot be a feature."""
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
            lacking.setdefault((next(iter(held)), other), []).append(repr(name))
        for (i, one), (j, other_column) in pairwise((i, c) for i, c in held.items() if c.aliases):
            if _markers_differ(one, other_column) and is_feature(name, i, one):
                raise TsneError(
                    f"{name} is {one.aliases[0]} in {parts[i].table.name}, and "
                    f"{other_column.aliases[0]} in {parts[j].table.name}",
                    hint,
                )
    for (holder, other), names in lacking.items():
        raise TsneError(
            f"{parts[other].table.name} lacks {counted(len(names), 'column')} of "
            f"{parts[holder].table.name}: {listed(names)}",
            hint,
        )


def _markers_differ(one: Column, other: Column) -> bool:
    """`CD3` and `CD3 FITC` are one marker. `CD3 FITC` and `CD4 FITC` are two."""
    ours, theirs = (set(re.findall(r"[^\W_]+", c.aliases[0].casefold())) for c in (one, other))
    return not (ours <= theirs or theirs <= ours)
