"""Columns whose cells are lists of numbers."""

from dataclasses import replace
from typing import Any

from tsne_cli.data.read.source import choose_key, other_keys
from tsne_cli.data.stored import loaded
from tsne_cli.data.table import Column, Table, matrix_table, text_array

MOST_SHORT_ENTRIES = 4


def unpack_vectors(table: Table, typed: list[Any]) -> Table:
    """Make the features of a column of lists; the other columns then stand beside them."""
    lists = {c.name: c.vectors for c in table.columns if c.vectors is not None}
    if not lists:
        return table
    longest = max(lists, key=lambda name: lists[name].shape[1])
    asked = [name for name in typed if name in lists]
    chosen = choose_key(table.name, next(iter(asked), None), list(lists), longest)
    vectors = lists[chosen]
    others = [column for column in table.columns if column.name != chosen]
    # A pair such as (latitude, longitude) is no reason to set the measurements aside.
    is_short = vectors.shape[1] <= min(MOST_SHORT_ENTRIES, sum(c.is_numeric for c in others))
    if is_short and not asked:
        return replace(table, columns=[_as_text(column) for column in table.columns])
    beside = [replace(_as_text(column), origin="metadata") for column in table.detach(others)]
    unpacked = matrix_table(
        table.name,
        table.format,
        vectors,
        details=(*table.details, f"lists in {chosen}"),
        feature_names=[f"{chosen}_{entry + 1}" for entry in range(vectors.shape[1])],
    )
    position = [column.name for column in table.columns].index(chosen)
    features = [replace(column, aliases=(chosen,)) for column in unpacked.columns]
    return replace(
        unpacked,
        columns=beside[:position] + features + beside[position:],
        notes=table.notes + other_keys(chosen, list(lists)),
        line_of=table.line_of,
        index=table.index,
    )


def _as_text(column: Column) -> Column:
    if column.vectors is None or column.text is not None:
        return replace(column, vectors=None)
    return replace(
        column, vectors=None, text=text_array(list(map(str, loaded(column.vectors).tolist())))
    )
