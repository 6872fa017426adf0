"""Several files as one table, so that roles, gaps and scales are settled once for them all."""

from dataclasses import replace
from functools import partial

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows
from tsne_cli.data.columns.interpret import interpret
from tsne_cli.data.columns.rows import OPERATOR, NoRowsError, choose_rows, rows_meeting
from tsne_cli.data.columns.scale import scale_of
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.columns.selection import without_spent
from tsne_cli.data.combine.mismatch import FileRows, settle_mismatch
from tsne_cli.data.combine.sample_sheet import read_sample_sheet
from tsne_cli.data.combine.sidecar import RowCountError, read_sidecar
from tsne_cli.data.combine.stacking import match_columns, stacked, with_rows
from tsne_cli.data.dataset import FILE, Dataset, Features, JointFiles
from tsne_cli.data.notation import Notation
from tsne_cli.data.shape import open_table
from tsne_cli.data.table import Column, Table, text_array
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns, Settings
from tsne_cli.text import counted, listed


def load_together(
    sources: dict[str, str],
    settings: Settings,
    only: str | None = None,
    schema: Schema | None = None,
) -> Dataset:
    """The files, by name and path, as one dataset. Or `only` one, with a map's `schema`."""
    if settings.tsne.metric == "precomputed":
        raise _distances("A distance matrix")
    typed, notation = settings.columns, Notation.of(settings.reading)
    # A sample sheet's columns exist only after stacking, and `where` on them must wait for that.
    sheet = read_sample_sheet(sources, typed, settings.reading.encoding)
    late = tuple(each for each in typed.where if sheet and sheet.has(OPERATOR.split(each)[0]))
    early = replace(typed, where=tuple(each for each in typed.where if each not in late))
    paths = {
        place: path for place, (name, path) in enumerate(sources.items()) if only in (None, name)
    }
    parts, notes = _read_parts(paths, replace(settings, columns=early))

    tables = [part.table for part in parts.values()]
    matches = match_columns(tables)
    typed = without_spent(typed, tables[0])
    if schema:  # It settles the features, and only the batches need anything more.
        typed = (
            Columns(labels=typed.labels, id=typed.id) if settings.preparing.integrate else Columns()
        )
    notes += settle_mismatch(list(parts.values()), matches, typed, notation)
    whole = stacked(tables, matches, notation)
    owners = np.repeat(list(parts), [table.rows for table in tables])
    origins = [
        Column(FILE, text=text_array(list(sources))[owners]),
        Column("row", numbers=np.concatenate([part.numbers for part in parts.values()]) + 1),
    ]
    groups = sheet.condition.take(owners) if sheet else origins[0]
    sidecar = sheet.beside(whole, owners) if sheet else _sidecar(whole, typed, sources, settings)
    whole.notes.extend([*notes, sheet.note] if sheet else notes)

    by_file = typed.label == FILE and all(c.name != FILE for c in whole.columns + sidecar)
    rest = replace(typed, where=late, sample=None)
    rest = replace(rest, label=None, no_label=True) if by_file else rest
    rest = replace(rest, grouping=None) if rest.grouping == FILE else rest
    files_are_batches = settings.preparing.integrate == FILE
    own_settings = replace(
        settings.updated(integrate=None) if files_are_batches else settings, columns=rest
    )
    features, metadata = interpret(
        whole, sidecar, settings.tsne.metric or "euclidean", own_settings, schema
    )
    if settings.preparing.normalize is None:
        own = owners if metadata.chosen is None else owners[metadata.chosen]
        _refuse_mixed_scales(features, own[metadata.placed], list(sources))
    if metadata.chosen is not None:
        *origins, groups = (column.take(metadata.chosen) for column in (*origins, groups))
    if by_file:
        metadata = replace(metadata, label=FILE, labels=origins[0].as_text())
    name = counted(len(sources), "file")
    sizes = {list(sources)[place]: part.size for place, part in parts.items()}
    metadata = replace(
        metadata,
        source=name,
        title=name,
        chosen=None,
        origins=origins,
        groups=groups,
        files=JointFiles(sources, sizes, sheet.columns if sheet else []),
        batches=origins[0] if files_are_batches else metadata.batches,
        reread=partial(rows_of_files, sources, origins[0].cells, origins[1].cells, settings),
    )
    return Dataset(features, metadata)


def _sidecar(
    whole: Table, typed: Columns, sources: dict[str, str], settings: Settings
) -> list[Column]:
    try:
        return read_sidecar(whole, typed, settings.reading)
    except RowCountError as error:
        first = next(iter(sources))
        raise TsneError(
            f"{error.message}, and no column of it names the files, such as {first!r}",
            f"{option('labels')} needs a row for each file, "
            "or an id that it shares with their rows.",
        ) from error


def _read_parts(paths: dict[int, str], settings: Settings) -> tuple[dict[int, FileRows], list[str]]:
    """By their place among the paths. A file may have no row that `where` wants."""
    parts, unmet, notation = {}, {}, Notation.of(settings.reading)
    for place, path in paths.items():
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
        size = int(rows_meeting(table, settings.columns.where, notation).sum())
        parts[place] = FileRows(
            table if chosen is None else with_rows(table, chosen), numbers, blank, size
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


def rows_of_files(paths: dict[str, str], files: Array, numbers: Array, settings: Settings) -> Table:
    """The rows, by file and number from 1, that a joint map was made of."""
    names, owners = factorize(files)
    parts = []
    for owner, name in enumerate(names):
        table = open_table(paths[name], settings.updated(purpose="shared features"))
        rows = numbers[owners == owner] - 1
        if not np.isin(rows, np.arange(table.rows)).all():
            raise TsneError(f"{table.name} lacks rows that the map has", "Has it changed since?")
        parts.append(with_rows(table, rows.astype(np.intp)))
    whole = stacked(parts, match_columns(parts), Notation.of(settings.reading))
    is_in_order = (owners[1:] >= owners[:-1]).all()
    return whole if is_in_order else with_rows(whole, np.argsort(np.argsort(owners, kind="stable")))


def _distances(name: str) -> TsneError:
    return TsneError(
        f"{name} holds no distances to the rows of other files, so a joint map cannot place it",
        f"Leave it out, or add {option('metric', 'euclidean')} to embed its rows as features.",
    )
