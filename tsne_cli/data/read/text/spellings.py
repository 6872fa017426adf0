"""Numbers that a reader took for text: lists in one cell, units, true and false, late starters."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, Table, check_shape
from tsne_cli.data.vocabulary import label_hint
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading
from tsne_cli.text import quoted

CELLS_SAMPLED = 100
MOST_CELLS_REREAD = 5_000_000
FEWEST_FLAG_COLUMNS = 3
FEW_SUBCLUSTERS = 8
TRUTH = {"true": "1", "false": "0"}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
BRACKETED = re.compile(rf"\s*(?:array\(|tensor\()?[\[({{]+\s*(?:np\.float\d+\()?{NUMBER}\)?[,\s]")
BARE_LIST = re.compile(rf"\s*{NUMBER}(?:[,; ]+{NUMBER}){{7}}")
INTERVAL = re.compile(r"\([^,]*,[^,]*\]|\[[^,]*,[^,]*\)")
LIST_PUNCTUATION = re.compile(r"np\.float\d+|array|tensor|dtype=[\w.]+|[\[\](){},;]")
WITH_UNIT = re.compile(r"\s*([-+]?\d[\d.,]*)(\s*[^\W\d_]{1,5}(?:/\w{1,3})?|\s*°[CF]?)\s*")


def read_spelled_numbers(table: Table, reading: Reading) -> list[Column]:
    """The table's columns, with numbers for each text column that spells them."""
    notation = Notation.of(reading, table.decimal)
    if reading.decimal is None:
        table = replace(table, columns=_with_other_decimal(table, notation))
    samples = {
        column: _present_sample(column.text, notation)
        for column in table.columns
        if column.text is not None and _may_spell_numbers(column)
    }
    lists = [column for column, cells in samples.items() if _are_lists(cells)]
    flags = [c for c, cells in samples.items() if {cell.lower() for cell in cells} <= TRUTH.keys()]
    # A lone true/false column is an outcome; several are one-hot features.
    if sum(bool(samples[column]) for column in flags) < FEWEST_FLAG_COLUMNS:
        flags = []
    columns = []
    for column in table.columns:
        if column in lists:
            columns.append(replace(column, vectors=_read_lists(table, column, notation)))
        elif cells := samples.get(column):
            columns.append(_with_numbers(column, cells, notation, is_flag=column in flags))
        else:
            columns.append(column)
    return columns


def _may_spell_numbers(column: Column) -> bool:
    return column.origin == "table" and not (column.is_numeric or column.is_nominal)


def _are_classes(column: Column, sample: list[str]) -> bool:
    """Subclusters are named `3,0` and `3,1`, and stand beside a plain `2`."""
    has_both = any(cell.endswith(",0") for cell in sample) and any(map(str.isdigit, sample))
    is_few = len(set(sample)) <= min(FEW_SUBCLUSTERS, len(sample) / 5)
    is_named_so = label_hint(column.name) and len(set(sample)) < len(sample) / 2
    return any("," in cell for cell in sample) and bool(has_both or is_few or is_named_so)


def _with_other_decimal(table: Table, notation: Notation) -> list[Column]:
    """Columns pasted from different sources may each have their own decimal mark."""
    other = replace(notation, decimal="," if notation.decimal == "." else ".")
    flawed = [column for column in table.columns if column.unreadable]
    flawed = flawed[: MOST_CELLS_REREAD // table.rows]
    suspects = flawed + list(filter(_may_spell_numbers, table.columns))
    reread = {}
    for column, typed in zip(suspects, table.detach(suspects), strict=True):
        sample = [] if typed.text is None else _present_sample(typed.text, notation)
        fails = column.unreadable or None in map(notation.read, sample)
        if fails and None not in map(other.read, sample) and not _are_classes(column, sample):
            numbers, unreadable = other.read_all(typed.cells.tolist())
            if not unreadable:
                reread[column] = replace(typed, numbers=numbers, unreadable=())
    return [reread.get(column, column) for column in table.columns]


def _present_sample(text: Array, notation: Notation) -> list[str]:
    def present(cells: Array) -> list[str]:
        return [cell for cell in cells.tolist() if not notation.is_missing_text(cell)]

    return present(text[sample_rows(len(text), CELLS_SAMPLED)]) or present(text)[:CELLS_SAMPLED]


def _with_numbers(column: Column, sample: list[str], notation: Notation, is_flag: bool) -> Column:
    cells = column.as_text()
    if is_flag:
        spelled = [TRUTH.get(cell.strip().lower(), cell) for cell in cells]
    elif _are_measurements(sample, notation):
        spelled = cells.tolist()
    elif unit := _shared_unit(sample):
        spelled = [cell.strip().removesuffix(unit) for cell in cells]
    else:
        return column
    numbers, unreadable = notation.read_all(spelled)
    padded = any(re.fullmatch(r"0\d+", cell) for cell in sample)
    return replace(column, numbers=numbers, unreadable=tuple(unreadable), zero_padded=padded)


def _are_measurements(sample: list[str], notation: Notation) -> bool:
    """Mostly numbers, or varied fractions among a few words such as <LOD."""
    numbers = list(filter(notation.is_number, sample))
    fractions = {cell for cell in numbers if notation.decimal in cell}
    words = set(sample) - set(numbers)
    return 2 * len(numbers) > len(sample) or len(fractions) >= max(2, len(words))


def _shared_unit(sample: list[str]) -> str | None:
    """The unit that most measurements carry, as in 5.1 cm. A few doses or hours are classes."""
    matches = [match for cell in sample if (match := WITH_UNIT.fullmatch(cell))]
    is_varied = len({match[1] for match in matches}) >= min(10, len(sample) // 2 + 1)
    if 2 * len(matches) <= len(sample) or not is_varied:
        return None
    units = [match[2].strip() for match in matches]
    unit = max(sorted(set(units)), key=units.count)
    return unit if units.count(unit) >= 0.9 * len(units) else None


def _are_lists(sample: list[str]) -> bool:
    """Lists of one length. Those of many lengths, such as tokens, are no vectors."""
    lists = [cell for cell in sample if BRACKETED.match(cell) or BARE_LIST.match(cell)]
    lengths = Counter(len(_items(cell)) for cell in lists if not INTERVAL.fullmatch(cell))
    return 2 * max(lengths.values(), default=0) > len(sample)


def _items(cell: str) -> list[str]:
    return LIST_PUNCTUATION.sub(" ", cell).split()


def _read_lists(table: Table, column: Column, notation: Notation) -> Array:
    vectors = None
    for row, cell in enumerate(column.as_text().tolist()):
        if notation.is_missing_text(cell) or not (items := _items(cell)):
            continue
        if "..." in items:
            raise TsneError(
                f"{table.place(row, column)}: the list was shortened with ... when it was saved",
                "Save the vectors whole, as lists or as an NPY file.",
            )
        numbers, text = Notation().read_all(items)
        if vectors is None:
            check_shape(table.name, table.rows, len(items))
            vectors = np.full((table.rows, len(items)), np.nan)
        if text or len(items) != vectors.shape[1]:
            fault = (
                f"{quoted(items[text[0]])} is not a number"
                if text
                else f"a list of {len(items)} numbers where the first has {vectors.shape[1]}"
            )
            raise TsneError(f"{table.place(row, column)}: {fault}", "Fix the cell, or empty it.")
        vectors[row] = numbers
    assert vectors is not None
    return vectors
