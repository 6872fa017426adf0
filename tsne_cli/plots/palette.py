"""From labels to colours."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsne_cli.text import printable

# Okabe and Ito's colours, without the yellow that fades on white. Each later one is the furthest
# from all before it, in OKLab, under normal vision and simulated protan, deutan and tritan vision.
COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#770044"),
    *("#332299", "#665500", "#77ee77", "#9977ff", "#aa3377", "#99bb77", "#6633bb", "#006655"),
    *("#eebbff", "#663377", "#bb1133", "#663311"),
)
GREY = "#c4c4c4"
MOST_NUMERIC_CLASSES = 50
LONGEST_LABEL = 36


class Group(NamedTuple):
    name: str
    color: str
    rows: NDArray[np.intp]


def groups_of(labels: NDArray[np.str_]) -> list[Group]:
    """The classes in natural order. When colours run out, the rarest share grey."""
    names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    commonest = [code for code in np.argsort(-counts, kind="stable") if names[code]]
    colored = sorted(commonest[: len(COLORS)], key=lambda code: _natural(str(names[code])))
    groups = [
        Group(printable(str(names[code]), LONGEST_LABEL), color, np.flatnonzero(codes == code))
        for code, color in zip(colored, COLORS, strict=False)
    ]
    if rare := commonest[len(COLORS) :]:
        groups.append(Group(f"{len(rare):,} more", GREY, np.flatnonzero(np.isin(codes, rare))))
    if not names[0]:
        groups.append(Group("no label", GREY, np.flatnonzero(codes == 0)))
    return groups


def as_measurement(labels: NDArray[np.str_]) -> NDArray[np.float64] | None:
    """The labels as numbers, if they measure something instead of naming classes."""
    names, codes = np.unique(labels, return_inverse=True)
    try:
        values = np.array([float(name.replace(",", ".") or "nan") for name in names])
    except ValueError:
        return None
    known = values[np.isfinite(values)]
    most_classes = len(COLORS) if (known % 1).any() else MOST_NUMERIC_CLASSES
    return values[codes] if len(known) > most_classes else None


def _natural(name: str) -> tuple[float, list[str | float]]:
    """Numbers by value, and `type 2` before `type 10`."""
    value = float(name) if re.fullmatch(r"[-+]?\d+(\.\d+)?", name) else np.inf
    pieces = re.split(r"(\d+)", name.casefold())
    return value, [float(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)]
