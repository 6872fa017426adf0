"""Several files as one table, so that roles, gaps and scales are settled once for them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsne_cli.data.cells import Notation
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.loading import interpret, open_table
from tsne_cli.data.matching import as_numeric, find_by_name
from tsne_cli.data.rules import cytometry_kind, judge_columns
from tsne_cli.data.sample_sheet import read_sample_sheet
from tsne_cli.data.selection import choose_rows, find_columns
from tsne_cli.data.sidecar import read_sidecar
from tsne_cli.data.table import Column, Table, check_shape, text_array
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, Array, dense
from tsne_cli.settings import Columns, Settings
from tsne_cli.text import counted, listed


@dataclass(frozen=True, eq=False)
class PooledTable(Table):
    parts: Sequence[Table] = field(default_factory=list)

    def place(self, row: int, column: Column) -> str:
        starts = _starts(self.parts)
        part = int(np.searchsorted(starts, row, "right")) - 1
        return self.parts[part].place(row - int(starts[part]), column)


def load_together(sources: dict[str, str], settings: Settings) -> Dataset:
    """The files, by name and path, as one dataset."""
    if settings.tsne.metric == "precomputed":
        raise _distances("A distance matrix")
    parts, numbers = [], []
    # A sample sheet's columns exist only after pooling, and `--where` on them must wait for that.
    sheet = read_sample_sheet(sources, settings)
    late = tuple(w for w in settings.columns.where if sheet and sheet.has(w.partition("=")[0]))
    early = replace(
        settings.columns, where=tuple(w for w in settings.columns.where if w not in late)
    )
    for path in sources.values():
        table = open_table(path, settings, distances=settings.tsne.metric is None)
        if table.has_distances:
            raise _distances(table.name)
        chosen = choose_rows(table, replace(settings, columns=early))
        parts.append(table if chosen is None else _with_rows(table, chosen))
        numbers.append(np.arange(table.rows) if chosen is None else chosen)

    owners = np.repeat(np.arange(len(parts)), [part.rows for part in parts])
    origins = [
        Column("file", text=text_array(list(sources))[owners]),
        Column("row", numbers=np.concatenate(numbers) + 1),
    ]
    pooled = _stacked(parts, settings)
    sidecar, groups = [], origins[0]
    if sheet:
        sidecar, groups = sheet.beside(pooled, owners), sheet.condition.take(owners)
    elif settings.columns.labels is not None:
        sidecar, notes = read_sidecar(pooled, settings.columns.labels, settings)
        pooled.notes.extend(notes)
    rest = replace(settings, columns=replace(settings.columns, where=late, sample=None))
    dataset = interpret(pooled, sidecar, settings.tsne.metric or "euclidean", rest)
    if dataset.chosen is not None:
        *origins, groups = (column.take(dataset.chosen) for column in (*origins, groups))
    return replace(dataset, chosen=None, origins=origins, groups=groups)


def _distances(name: str) -> TsneError:
    return TsneError(
        f"{name} holds no distances to the rows of other files, so --joint cannot place it",
        "Leave it out, or add --metric euclidean to embed its rows as features.",
    )


def _starts(parts: Sequence[Table]) -> Array:
    return np.cumsum([0, *(part.rows for part in parts)])


def _with_rows(table: Table, rows: Array) -> Table:
    """Only these rows, holding on to nothing of the others."""
    retype, line_of = table.retype, table.line_of or (lambda row: row + 1)

    def narrowed(column: Column) -> Column:
        unreadable = np.flatnonzero(np.isin(rows, column.unreadable)) if column.unreadable else ()
        return replace(column.take(rows), slot=column.slot, unreadable=tuple(unreadable))

    return replace(
        table,
        rows=len(rows),
        columns=list(map(narrowed, table.columns)),
        block=None if table.block is None else table.block[rows],
        retype=retype and (lambda slots: [cells[rows] for cells in retype(slots)]),
        line_of=lambda row: line_of(int(rows[row])),
        turn=None,
        original=None,
    )


def _stacked(parts: list[Table], settings: Settings) -> PooledTable:
    notation, starts = Notation.of(settings.reading), _starts(parts)
    matched = _match_columns(parts)
    _refuse_mismatch(parts, matched, settings.columns, notation)
    numeric = {
        name: [as_numeric(column, notation) for column in found if column]
        for name, found in matched.items()
        if all(found) and any(column and column.is_numeric for column in found)
    }
    if not numeric:
        raise TsneError("The files share no numeric column", "See each with tsne embed --dry-run.")
    block = _stack([p.gather([c[i] for c in numeric.values()]) for i, p in enumerate(parts)])
    slots, pieces = {name: slot for slot, name in enumerate(numeric)}, list(numeric.values())

    def typed(found: Sequence[Column | None]) -> Array:
        cells = [
            part.detach([column])[0].as_text() if column else np.full(part.rows, "")
            for part, column in zip(parts, found, strict=True)
        ]
        return np.concatenate(cells, dtype=object)

    columns = []
    for name, found in matched.items():
        first = next(filter(None, found))
        if name in numeric:
            own, slot = numeric[name], slots[name]
            bad = [
                start + row for start, c in zip(starts, own, strict=False) for row in c.unreadable
            ]
            pooled = replace(
                first,
                numbers=None
                if first.origin == "matrix"
                else dense(block[:, slot : slot + 1])[:, 0],
                text=typed(own) if any(c.text is not None for c in own) else None,
                slot=slot,
                unreadable=tuple(bad),
                zero_padded=any(c.zero_padded for c in own),
            )
            columns.append(pooled)
        elif first.origin != "matrix":
            columns.append(Column(name, first.origin, text=typed(found), named=first.named))
    kinds = {cytometry_kind(part) or part.kind for part in parts}
    return PooledTable(
        name=f"the pool of {counted(len(parts), 'file')}",
        description=listed(list(dict.fromkeys(part.description.split(",")[0] for part in parts))),
        rows=int(starts[-1]),
        columns=columns,
        block=block,
        kind=kinds.pop() if len(kinds) == 1 else None,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        retype=lambda slots: [typed(pieces[slot]) for slot in slots],
        parts=parts,
    )


def _match_columns(parts: list[Table]) -> dict[str, list[Column | None]]:
    """Under each name, the column of each file that has it."""
    matched: dict[str, list[Column | None]] = {}
    for position, part in enumerate(parts):
        found = find_by_name(part.columns, list(matched))
        known = set(found.values())
        found |= {column.name: column for column in part.columns if column not in known}
        for name, column in found.items():
            matched.setdefault(name, [None] * len(parts))[position] = column
    return matched


def _refuse_mismatch(
    parts: list[Table], matched: dict[str, list[Column | None]], typed: Columns, notation: Notation
) -> None:
    """A column that some files lack may be carried along, but cannot be a feature."""
    partial = {name: found for name, found in matched.items() if not all(found)}
    if not partial:
        return
    holders = {name: next(i for i, c in enumerate(found) if c) for name, found in partial.items()}
    firsts = [next(filter(None, found)) for found in matched.values()]
    wanted = find_columns(firsts, typed.columns, "--columns") if typed.columns else None
    excluded = find_columns(firsts, typed.exclude, "--exclude") if typed.exclude else {}
    verdicts = {i: judge_columns(parts[i], notation, False) for i in set(holders.values())}
    lacking: dict[tuple[int, int], list[str]] = {}
    for name, holder in holders.items():
        column = partial[name][holder]
        assert column
        is_feature = (
            verdicts[holder][column].role == "feature" if wanted is None else column in wanted
        )
        if is_feature and column.is_numeric and column not in excluded:
            lacking.setdefault((holder, partial[name].index(None)), []).append(repr(name))
    for (holder, other), names in lacking.items():
        raise TsneError(
            f"{parts[other].name} lacks {counted(len(names), 'column')} of "
            f"{parts[holder].name}: {listed(names)}",
            "--joint needs the same features in every file. Choose with --columns or --exclude.",
        )


def _stack(blocks: list[AnyMatrix]) -> AnyMatrix:
    if all(isinstance(block, np.ndarray) for block in blocks):
        check_shape("the pooled files", sum(b.shape[0] for b in blocks), blocks[0].shape[1])
        return np.vstack(list(map(dense, blocks)))
    from scipy import sparse

    return sparse.csr_array(sparse.vstack([sparse.csr_array(block) for block in blocks]))
