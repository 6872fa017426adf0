"""Long tables, with a line for each sample and variable. Their lines are no points to map."""

import math
from itertools import combinations

import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.data.columns.profile import Profile
from tsne_cli.data.columns.verdicts import Verdict
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table
from tsne_cli.data.vocabulary import words_in
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.text import listed

ROWS_JUDGED, FEWEST_ROWS = 100_000, 12
MOST_VALUE_COLUMNS, MOST_KEYS = 8, 6
# Random categories that fill half of their grid would tell at most 79% of the rows apart.
TOLD_APART, FILLED = 0.9, 0.5
VARIABLE_WORDS = {
    *("variable", "assay", "analyte", "gene", "protein", "marker", "metabolite", "feature"),
    *("measure", "measurement", "metric", "indicator", "parameter", "question", "uniprot"),
}


def refuse_long(
    table: Table, verdicts: dict[Column, Verdict], chosen: Array | None, notation: Notation
) -> None:
    features = [column for column, verdict in verdicts.items() if verdict.role == "feature"]
    numeric = [column for column in features if not verdicts[column].is_category]
    rows = (np.arange(table.rows) if chosen is None else chosen)[:ROWS_JUDGED]
    if not 0 < len(numeric) <= MOST_VALUE_COLUMNS or len(rows) < FEWEST_ROWS:
        return
    if table.kind or any(column.origin != "table" for column in numeric):
        return
    is_named_so = {
        c for c in verdicts if VARIABLE_WORDS.intersection(words_in(c.name)) and not c.is_numeric
    }
    if len(numeric) > 3 and not is_named_so:
        return
    codes = {c: _codes(c.take(rows)) for c in verdicts if c.origin != "matrix"}
    levels = {column: int(each.max()) + 1 for column, each in codes.items()}
    amounts = {c for c in codes if c.numbers is not None and not c.unreadable}
    amounts = {column for column in amounts if not Profile(column.take(rows), notation).whole}
    keys = [c for c in codes if 1 < levels[c] <= len(rows) / 2 and c not in amounts]
    keys = sorted(keys, key=lambda c: (c in numeric, c not in is_named_so, -levels[c]))[:MOST_KEYS]

    def combined(*columns: Column) -> int:
        joint = np.ravel_multi_index([codes[c] for c in columns], [levels[c] for c in columns])
        return len(np.unique(joint))

    for group in (*combinations(keys, 2), *combinations(keys, 3)):
        if all(key in numeric for key in group) or combined(*group) < TOLD_APART * len(rows):
            continue
        # A sample's age or an assay's limit only repeats what its key says.
        values = [c for c in numeric if all(combined(key, c) > levels[key] for key in group)]
        is_grid = len(rows) >= FILLED * math.prod(levels[key] for key in group)
        are_names = all(not key.is_numeric or verdicts[key].role == "id" for key in group)
        is_alone = len(values) == 1 and (is_grid or (are_names and features == values))
        if is_alone or (values and is_grid and is_named_so.intersection(group)):
            raise TsneError(
                f"{table.name} is a long table, with a line of {listed([c.name for c in values])} "
                f"for each {' and '.join(key.name for key in group)}",
                "Pivot it to a row for each sample, as pandas' pivot_table and R's pivot_wider "
                f"do. To map its lines as they are, name the features with {option('columns')}.",
            )


def _codes(column: Column) -> Array:
    if column.numbers is None:
        return factorize(column.cells)[1].astype(np.intp)
    return np.unique(column.numbers, return_inverse=True)[1]
