"""From a label column's cells to each row's class."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data import names
from tsne_cli.data.cells import Notation
from tsne_cli.data.table import Column, numbers_as_text
from tsne_cli.matrices import Array
from tsne_cli.memory import require_memory
from tsne_cli.text import listed, quoted

# Case is the whole difference between the letters A and a, or the genotypes Aa and aa.
CASE_MATTERS = re.compile(r"(?i)\W*\w\W*|((\w)\W?\2\W?)+")
# Under a name such as `age` only a few numbers are classes, as doses are.
FEW_CODES, MOST_CODES, LONGEST_FRACTION = 12, 50, 6


@dataclass(frozen=True)
class Classes:
    labels: NDArray[np.str_]
    count: int
    notes: list[str]


def read_classes(label: Column, notation: Notation) -> Classes:
    """Spellings of one word, such as `Male`, `male` and `male.`, are one class: the commonest."""
    if label.text is None and label.numbers is not None:
        distinct = np.unique(label.numbers)
        cells, codes = numbers_as_text(distinct).tolist(), distinct.searchsorted(label.numbers)
    else:
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(cell, len(seen)) for cell in label.as_text().tolist()])
        cells = list(seen)
    cells = ["" if notation.is_missing_text(cell) else cell.strip() for cell in cells]
    # Among words or names, each on a row of its own, Apple and apple are both meant.
    keys = list(map(plain_spelling, cells)) if 2 * len(cells) <= len(codes) else cells
    commonest: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes), kind="stable").tolist():
        commonest.setdefault(keys[index], cells[index])
    classes = [commonest[key] for key in keys]
    merged = [f"{quoted(a)} as {quoted(b)}" for a, b in zip(cells, classes, strict=True) if a != b]
    needed = 4 * len(codes) * max(map(len, classes))
    require_memory(needed, f"The label {label.name!r}", "Choose a shorter one with --label.")
    return Classes(
        np.array(classes, dtype=str)[codes],
        len(set(classes) - {""}),
        [f"counted the label {listed(merged)}"] if merged else [],
    )


def shown_as(name: str, labels: NDArray[np.str_]) -> Array:
    """The labels as floats if they measure something, and as they are if they name classes."""
    cells = labels.tolist()
    try:
        numbers = {cell: float(cell.replace(",", ".") or "nan") for cell in set(cells)}
    except ValueError:
        return labels
    known = np.array([number for number in numbers.values() if np.isfinite(number)])
    if not len(known) or _are_codes(name, known, len(cells), max(map(len, numbers))):
        return labels
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def _are_codes(name: str, distinct: Array, rows: int, longest: int) -> bool:
    count = len(distinct)
    if (distinct % 1).any():
        return count <= FEW_CODES and longest <= LONGEST_FRACTION
    is_hinted = names.label_hint(name) is not None
    if is_hinted and distinct.min() in (0, 1) and np.ptp(distinct) < 1.2 * count <= 0.6 * rows:
        return True
    return count <= (MOST_CODES if is_hinted or name.startswith("column_") else FEW_CODES)


def plain_spelling(cell: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", cell).split())
    word = re.sub(r"(?<=\w)\.0*$", "", word)
    return word if CASE_MATTERS.fullmatch(word) else word.casefold()
