"""Tables laid one under the other, with their columns matched by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.rules import cytometry_kind
from tsne_cli.data.columns.schema import as_numeric, find_by_name
from tsne_cli.data.cytometry import Stated
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table, check_shape
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, dense
from tsne_cli.mentions import option
from tsne_cli.text import counted, listed

Matches = dict[str, list[Column | None]]


@dataclass(frozen=True, eq=False)
class StackedTable(Table):
    parts: Sequence[Table] = field(default_factory=list)

    def place(self, row: int, column: Column) -> str:
        starts = _starts(self.parts)
        part = int(np.searchsorted(starts, row, "right")) - 1
        return self.parts[part].place(row - int(starts[part]), column)


def _starts(parts: Sequence[Table]) -> Array:
    return np.cumsum([0, *(part.rows for part in parts)])


def with_rows(table: Table, rows: Array) -> Table:
    """Only these rows, holding on to nothing of the others."""
    retype, line_of = table.retype, table.line_of or (lambda row: row + 1)

    def chosen(column: Column) -> Column:
        unreadable = np.flatnonzero(np.isin(rows, column.unreadable)) if column.unreadable else ()
        return replace(column.take(rows), slot=column.slot, unreadable=tuple(unreadable))

    return replace(
        table,
        rows=len(rows),
        columns=list(map(chosen, table.columns)),
        block=None if table.block is None else table.block[rows],
        retype=retype and (lambda slots: [cells[rows] for cells in retype(slots)]),
        line_of=lambda row: line_of(int(rows[row])),
        turn=None,
        original=None,
    )


def stacked(parts: list[Table], matched: Matches, notation: Notation) -> StackedTable:
    starts = _starts(parts)
    numeric = {
        name: [as_numeric(column, notation) for column in found if column]
        for name, found in matched.items()
        if all(found) and any(column and column.is_numeric for column in found)
    }
    if not numeric:
        raise TsneError(
            "The files share no numeric column",
            f"Look at each, with embed and {option('dry_run')}.",
        )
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
            numbers = None if first.origin == "matrix" else dense(block[:, slot : slot + 1])[:, 0]
            joined = replace(
                first,
                numbers=numbers,
                text=typed(own) if any(c.text is not None for c in own) else None,
                slot=slot,
                unreadable=tuple(bad),
                zero_padded=any(c.zero_padded for c in own),
                typed=_stack_typed(found),
            )
            columns.append(joined)
        elif first.origin != "matrix":
            columns.append(
                replace(
                    first,
                    name=name,
                    text=typed(found),
                    numbers=None,
                    slot=None,
                    unreadable=(),
                    typed=_stack_typed(found),
                )
            )
    kinds = {cytometry_kind(part) or part.kind for part in parts}
    return StackedTable(
        name=f"the pool of {counted(len(parts), 'file')}",
        format=listed(list(dict.fromkeys(part.format for part in parts))),
        rows=int(starts[-1]),
        columns=columns,
        block=block,
        kind=kinds.pop() if len(kinds) == 1 else None,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        retype=lambda slots: [typed(pieces[slot]) for slot in slots],
        stated=parts[0].stated if len({part.stated for part in parts}) == 1 else Stated(),
        parts=parts,
    )


def match_columns(parts: list[Table]) -> Matches:
    """Under each name, the column of each file that has it."""
    matched: Matches = {}
    for position, part in enumerate(parts):
        found = find_by_name(part.columns, list(matched))
        known = set(found.values())
        found |= {column.name: column for column in part.columns if column not in known}
        for name, column in found.items():
            matched.setdefault(name, [None] * len(parts))[position] = column
    return matched


def _stack(blocks: list[AnyMatrix]) -> AnyMatrix:
    if all(isinstance(block, np.ndarray) for block in blocks):
        check_shape("the pooled files", sum(b.shape[0] for b in blocks), blocks[0].shape[1])
        return np.vstack(list(map(dense, blocks)))
    from scipy import sparse

    return sparse.csr_array(sparse.vstack([sparse.csr_array(block) for block in blocks]))


def _stack_typed(found: Sequence[Column | None]) -> Any:
    """The cells in Arrow, if they have one type in every file."""
    pieces = [column and column.typed for column in found]
    types = {getattr(piece, "type", None) for piece in pieces}
    if len(types) > 1 or None in types:
        return None
    import pyarrow as pa

    return pa.concat_arrays(pieces)
