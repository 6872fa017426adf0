"""Two studies never list the same genes, so they are compared on those that they share."""

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.schema import Schema, find_by_name
from tsne_cli.data.shape.genes import names_genes
from tsne_cli.data.table import FEWEST_GENES, Column, Table, text_array
from tsne_cli.errors import TsneError

# Two lists of variable genes share more than this. Less means other ids, or another species.
LEAST_OVERLAP = 0.25


def lists_genes(table: Table) -> bool:
    """Columns that are only numbered may mean anything in another file."""
    names = [column.name for column in table.columns if column.is_numeric and column.named]
    if len(names) < FEWEST_GENES or "0" in names:
        return False
    return table.kind == "counts" or names_genes(Column("", text=text_array(names), named=False))


def check_overlap(shared: int, genes: int, who: str) -> None:
    if shared < max(LEAST_OVERLAP * genes, min(FEWEST_GENES, genes)):
        raise TsneError(
            f"{who} share only {shared:,} of {genes:,} genes, which is too few to compare them",
            "They need a quarter, and at least 100. Name the genes alike, as by symbol in all.",
        )


def shared_genes(table: Table, schema: Schema) -> Array | None:
    """The places of those of a model's genes that a table has. None if it lacks none."""
    if schema.width or schema.levels or not lists_genes(table):
        return None
    found = find_by_name(table.columns, schema.features)
    if len(found) == len(schema.features):
        return None
    genes = min(len(schema.features), sum(column.is_numeric for column in table.columns))
    check_overlap(len(found), genes, f"{table.name} and the model")
    table.notes.append(
        f"shares {len(found):,} of the model's {len(schema.features):,} genes, and used those"
    )
    return np.flatnonzero([name in found for name in schema.features])
