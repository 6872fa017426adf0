"""Which batch each row comes from."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows
from tsne_cli.data.columns.labels import read_classes
from tsne_cli.data.dataset import FILE, Metadata
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column
from tsne_cli.data.vocabulary import is_batch_name
from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.text import counted

# With fewer rows to a batch, a row could not find its neighbours in its own.
FEWEST_ROWS, MOST_BATCHES = 10, 1000


class Batches(NamedTuple):
    column: str
    names: list[str]
    """The rows that have none are one more batch."""
    codes: Array
    """For each placed row, its place in `names`."""

    @staticmethod
    def of(column: Column, placed: Array) -> Batches:
        # Files whose names differ in letter case are different files.
        cells = column.as_text() if column.name == FILE else read_classes(column, Notation())[0]
        return Batches(column.name, *factorize(cells[placed]))

    @property
    def can_be_compared(self) -> bool:
        return 1 < len(self.names) <= min(len(self.codes) / FEWEST_ROWS, MOST_BATCHES)


def batches_to_integrate(metadata: Metadata) -> Batches:
    assert metadata.batches
    if not (batches := Batches.of(metadata.batches, metadata.placed)).can_be_compared:
        raise UsageError(
            f"{option('integrate')}: {batches.column} has {counted(len(batches.names), 'value')} "
            f"in {np.count_nonzero(metadata.placed):,} rows",
            f"Name a column of 2 to {MOST_BATCHES:,} batches, with {FEWEST_ROWS} rows or more to "
            "each on average.",
        )
    return batches


def likeliest_batches(metadata: Metadata) -> Batches | None:
    """Those that were integrated, else a joint map's files, else a column named like a batch."""
    if column := metadata.batches or next(iter(metadata.origins), None):
        return Batches.of(column, metadata.placed)
    # A few cells show an id, without the cost of reading them all.
    some = sample_rows(metadata.rows, 2 * MOST_BATCHES)
    named = [
        column
        for column in metadata.carried
        if is_batch_name(column.name) and len(set(column.cells[some].tolist())) <= MOST_BATCHES
    ]
    named.sort(key=lambda column: "batch" not in column.name.casefold())
    found = (Batches.of(column, metadata.placed) for column in named)
    return next((batches for batches in found if batches.can_be_compared), None)
