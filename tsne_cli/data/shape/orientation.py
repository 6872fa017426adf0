"""Whether a table's rows or its columns are the points, and swapping the two."""

import re
from contextlib import suppress

import numpy as np

from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.selection import find_columns, names_any
from tsne_cli.data.notation import Notation
from tsne_cli.data.read.source import swapped_because
from tsne_cli.data.shape.genes import SAMPLE_NAME, columns_agree, differ, names_genes
from tsne_cli.data.table import (
    Column,
    Table,
    expression_kind,
    matrix_table,
    text_array,
    unique_names,
)
from tsne_cli.data.vocabulary import BARCODE, DATE_OR_TIME, Hint, is_id_name, label_hint
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import Columns

# More rows than this are genes or pixels, not variables with roles of their own.
MOST_NAMED_VARIABLES = 200
FEWEST_SAMPLES, FEWEST_NAMED_GENES = 4, 8
# With no name to go by, only a long table of many like columns is in doubt.
FEWEST_UNNAMED_GENES, FEWEST_UNNAMED_SAMPLES = 1000, 6
IN_A_SERIES = re.compile(
    r"\W*(\d+(\.\d+)?\W*[a-z]{0,2}|.*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|.*(19|20)\d\d\b.*)"
)


def orient(table: Table, transpose: bool | None, typed: Columns, is_open: bool = True) -> Table:
    """Swap rows and columns when asked to, or when the columns are plainly samples.

    `is_open` is false for new rows of a model, which can only be its samples.
    """
    if transpose is False or (transpose is None and table.kind and table.kind != "counts"):
        return table
    measured = [c for c in table.columns if c.is_numeric and c.origin in ("table", "matrix")]
    sample = [column.name for column in measured[-20:]]
    barcodes = 2 * sum(bool(BARCODE.search(name)) for name in sample) > len(sample)
    if not measured or not (transpose or barcodes or measured[-1].origin == "table"):
        return table.turn() if transpose and table.turn else table
    first = table.columns[0]
    is_index = first.origin == "table" and len(measured) > 1 and measured[-1].named
    if is_index and first is measured[0] and (not first.named or is_id_name(first.name)):
        measured = measured[1:]
    if barcodes:
        measured = [column for column in measured if BARCODE.search(column.name)]
    taken = set(measured)
    beside = [column for column in table.columns if column not in taken]
    if not (transpose or barcodes or beside):
        return table
    beside = [
        c for c in beside if c.origin != "matrix" and (c.text is not None or c.numbers is not None)
    ]
    genes = next(filter(names_genes, beside[:3] + beside[3:][-1:]), None)
    names = genes or next(iter(beside), None)
    if not (transpose or barcodes or genes or (names and _may_name_genes(table, names, measured))):
        return table
    row_names = table.detach([names])[0].as_text().tolist() if names else None
    measured, spent = _chosen(table, measured, row_names, typed)
    notes = []
    if transpose is None:
        if not (barcodes or _are_samples(table, measured, genes, typed, is_open)):
            return table
        sign = f"{genes.name} names genes or the like" if genes else ""
        notes = [swapped_because("the header holds cell barcodes" if barcodes else sign)]
    elif table.turn and table.rows <= MOST_NAMED_VARIABLES and not (barcodes or spent):
        return table.turn()
    table.check_readable(measured)
    header = text_array([column.name for column in measured])
    matrix = table.gather(measured).T
    return matrix_table(
        table.name,
        table.format,
        matrix if isinstance(matrix, np.ndarray) else matrix.tocsr(),
        feature_names=row_names,
        beside=[Column("barcode" if barcodes else "name", "names", text=header)]
        * measured[0].named,
        details=(*table.details, "transposed"),
        kind="counts" if barcodes else expression_kind(table.rows) if genes else table.kind,
        notes=table.notes + notes,
        spent=spent,
    )


def _may_name_genes(table: Table, names: Column, measured: list[Column]) -> bool:
    """Dates or wavelengths across the top are a series for each row."""
    if _are_named_as_samples(measured):
        return not names.is_numeric and differ(names)
    if table.rows < FEWEST_UNNAMED_GENES or len(measured) < FEWEST_UNNAMED_SAMPLES:
        return False
    is_series = not measured[-1].named or IN_A_SERIES.fullmatch(measured[-1].name)
    is_dated = names.text is not None and DATE_OR_TIME.match(names.text[0].strip())
    return not (names.is_numeric or is_series or is_dated) and differ(names)


def _are_named_as_samples(measured: list[Column]) -> bool:
    last = measured[-20:]
    return 2 * sum(bool(SAMPLE_NAME.match(column.name)) for column in last) > len(last)


def _chosen(
    table: Table, measured: list[Column], row_names: list[str] | None, typed: Columns
) -> tuple[list[Column], tuple[str, ...]]:
    """`columns` and `exclude` choose among the file's own columns if they name no feature."""
    spent: tuple[str, ...] = ()
    for asker, wanted in (("columns", typed.columns), ("exclude", typed.exclude)):
        if wanted is None or names_any(
            [*map(Column, unique_names(row_names or [""] * table.rows))], wanted
        ):
            continue
        with suppress(UsageError):  # It is then reported against the features.
            found = find_columns(table.columns, wanted, asker)
            measured = [column for column in measured if (column in found) == (asker == "columns")]
            spent += (asker,)
    if not measured:
        raise TsneError(f"{table.name} has no numeric column left to make a row of")
    return measured, spent


def _are_samples(
    table: Table, measured: list[Column], genes: Column | None, typed: Columns, is_open: bool
) -> bool:
    """Whether the columns are samples. Where that could go either way, only the user knows."""
    if not is_open:
        return genes is not None
    names = {column.name for column in table.columns}
    if typed.label in names or len(measured) < FEWEST_SAMPLES or table.rows < FEWEST_NAMED_GENES:
        return False
    agree = columns_agree(table, measured)
    if genes and agree:
        return True
    # Classes describe the rows, unless those are taxa and the numbers their counts.
    has_classes = any(label_hint(name) is Hint.CLASS for name in names)
    if has_classes and not all(Profile(c, Notation()).whole for c in table.detach(measured[:3])):
        return False
    if not (genes or agree or _are_named_as_samples(measured)):
        return False
    sign = f"{genes.name!r} names genes or the like" if genes else "its columns look like them"
    raise TsneError(
        f"{table.name} may have its samples across the top, since {sign}",
        f"Add {option('transpose', True)} to map the columns ({option('columns')} chooses among "
        f"them), or {option('transpose', False)} to map the {table.rows:,} rows.",
    )
