"""From a label column's cells to each row's class."""

import re
import unicodedata

import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.data.columns.codes import NUMBERED_CODES, UNNAMED_CODES, are_codes
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, numbers_as_text, text_array
from tsne_cli.data.vocabulary import label_hint
from tsne_cli.text import listed, quoted

# Case is the whole difference between the letters A and a, or the genotypes Aa and aa.
CASE_MATTERS = re.compile(r"(?i)\W*\w\W*|((\w)\W?\2\W?)+")
# Under a name such as `age` only a few numbers are classes, as doses are.
FEW_VALUES, LONGEST_FRACTION = 12, 6


def read_classes(label: Column, notation: Notation) -> tuple[Array, list[str]]:
    """Each row's class, and any note.

    Spellings of one word, such as `Male`, `male` and `male.`, are one class: the commonest.
    """
    if label.text is None and label.numbers is not None:
        distinct = np.unique(label.numbers)
        cells, codes = numbers_as_text(distinct).tolist(), distinct.searchsorted(label.numbers)
    else:
        cells, codes = factorize(label.as_text())
    cells = ["" if notation.is_missing_text(cell) else cell.strip() for cell in cells]
    # Among words or names, each on a row of its own, Apple and apple are both meant.
    keys = list(map(plain_spelling, cells)) if 2 * len(cells) <= len(codes) else cells
    commonest: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes), kind="stable").tolist():
        commonest.setdefault(keys[index], cells[index])
    classes = [commonest[key] for key in keys]
    merged = [f"{quoted(a)} as {quoted(b)}" for a, b in zip(cells, classes, strict=True) if a != b]
    return text_array(classes)[codes], [f"counted the label {listed(merged)}"] if merged else []


def shown_as(name: str, labels: Array) -> Array:
    """The labels as floats if they measure something, and as they are if they name classes."""
    cells = labels.tolist()
    distinct = set(cells)
    # Python reads 0_1 as a number, and subclusters are named 3,0 and 3,1.
    has_commas = any("," in cell for cell in distinct)
    if any("_" in cell for cell in distinct) or (
        has_commas and len(distinct) <= min(UNNAMED_CODES.most, len(cells) / 3)
    ):
        return labels
    try:
        numbers = {cell: float(cell.replace(",", ".") or "nan") for cell in distinct}
    except ValueError:
        return labels
    known = np.sort([number for number in numbers.values() if np.isfinite(number)])
    if not len(known) or _fit_a_legend(name, known, len(cells), max(map(len, numbers))):
        return labels
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def _fit_a_legend(name: str, distinct: Array, rows: int, longest: int) -> bool:
    if (distinct % 1).any():
        return len(distinct) <= FEW_VALUES and longest <= LONGEST_FRACTION
    is_hinted = label_hint(name) is not None
    most = UNNAMED_CODES.most if is_hinted or name.startswith("column_") else FEW_VALUES
    return len(distinct) <= most or (is_hinted and are_codes(distinct, rows, NUMBERED_CODES))


def plain_spelling(cell: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", cell).split())
    word = re.sub(r"(?<=\w)\.0*$", "", word)
    return word if CASE_MATTERS.fullmatch(word) else word.casefold()
