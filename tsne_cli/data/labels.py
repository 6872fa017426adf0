"""From a label column's cells to each row's class."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsne_cli.data.cells import Notation
from tsne_cli.data.table import Column, numbers_as_text
from tsne_cli.memory import require_memory
from tsne_cli.text import listed, quoted

# Case is the whole difference between the letters A and a, or the genotypes Aa and aa.
CASE_MATTERS = re.compile(r"(?i)\W*\w\W*|((\w)\W?\2\W?)+")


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
    keys = list(map(_plain_spelling, cells)) if 2 * len(cells) <= len(codes) else cells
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


def _plain_spelling(cell: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", cell).split())
    word = re.sub(r"(?<=\w)\.0*$", "", word)
    return word if CASE_MATTERS.fullmatch(word) else word.casefold()
