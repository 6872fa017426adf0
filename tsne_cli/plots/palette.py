"""From labels or measurements to colours."""

import re
from collections.abc import Iterator, Mapping
from colorsys import hls_to_rgb
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array, classes_of
from tsne_cli.text import natural, printable

# Okabe and Ito's colours, without the yellow that fades on white. Each later one is the furthest
# from all before it, in OKLab: up to the twentieth under simulated protan, deutan and tritan vision
# too.
CHOSEN_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#770044"),
    *("#332299", "#665500", "#77ee77", "#9977ff", "#aa3377", "#99bb77", "#6633bb", "#006655"),
    *("#eebbff", "#663377", "#bb1133", "#663311", "#ff3366", "#998800", "#bb33cc", "#00bb00"),
    *("#3366ff", "#ff9999", "#00dddd", "#996655", "#ff77ff", "#8866aa"),
)
# A row's colour is kept in a byte, which leaves room for grey.
MOST_COLORS = 250


def _more_colors() -> Iterator[str]:
    """Hue, lightness and saturation each go round at a pace that never repeats."""
    for step in count():
        hue, lightness, saturation = (step * pace % 1 for pace in (0.819173, 0.671044, 0.549700))
        channels = hls_to_rgb(hue, 0.27 + 0.45 * lightness, 0.5 + 0.45 * saturation)
        yield "#" + bytes(round(255 * channel) for channel in channels).hex()


COLORS = (*CHOSEN_COLORS, *islice(_more_colors(), MOST_COLORS - len(CHOSEN_COLORS)))
# Numbered classes under such a name have an order. Digits and cluster numbers have none.
ORDERED = re.compile(
    r"(?i)(?<![a-z])(ratings?|stars?|scores?|quality|grades?|stages?|levels?|ranks?|severity|priority"
    r"|doses?|dosage|concentration|age|size|count|hours?|days?|weeks?|months?|years?|time(point)?s?)(?![a-z])"
)
GREY = "#c4c4c4"
# Eight even steps along viridis, by van der Walt and Smith. The summary cannot wait for matplotlib.
VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725")
SHADES = 32
RARE_SHARE = 0.01
LONGEST_LABEL = 48
NO_ROWS = np.empty(0, np.intp)


class Group(NamedTuple):
    name: str
    color: str
    rows: NDArray[np.intp]
    stands_out: bool = False
    """Whether it is drawn over the rest, though it is no class."""


class Coloring(NamedTuple):
    """Named groups get a legend, and a `scale` gets a colour bar."""

    title: str
    groups: list[Group]
    scale: tuple[float, float] | None = None
    rare: tuple[Group, ...] = ()
    """The classes that share grey."""

    @property
    def is_legend(self) -> bool:
        return self.scale is None and any(group.name for group in self.groups)

    def codes(self, rows: int) -> NDArray[np.uint8]:
        """Each row's place in `groups`."""
        codes = np.zeros(rows, np.uint8)
        for code, group in enumerate(self.groups):
            codes[group.rows] = code
        return codes

    def among(self, rows: Array, count: int) -> Coloring:
        """For some of `count` rows, in the same colours."""
        codes = self.codes(count)[rows]
        groups = [g._replace(rows=np.flatnonzero(codes == c)) for c, g in enumerate(self.groups)]
        return Coloring(self.title, groups, self.scale)


def plain(rows: int, color: str = COLORS[0]) -> Coloring:
    return Coloring("", [Group("", color, np.arange(rows))])


def coloring_of(
    title: str, values: Array, colors: Mapping[str, str] | None = None, is_marker: bool = False
) -> Coloring:
    """Floats measure something. Text names classes, whose colours may be given."""
    title = printable(title, LONGEST_LABEL)
    if values.dtype.kind == "f":
        return _shaded(title, values, is_marker)
    classes = classes_of(values)
    unlabelled = classes.pop("", NO_ROWS)
    if colors is None:
        colors = class_colors(title, {name: len(rows) for name, rows in classes.items()})
    named = [
        Group(printable(name, LONGEST_LABEL), colors.get(name, GREY), classes[name])
        for name in sorted(classes, key=natural)
    ]
    groups = [group for group in named if group.color != GREY]
    rare = tuple(group for group in named if group.color == GREY)
    if rare:
        name = rare[0].name if len(rare) == 1 else f"{len(rare):,} more classes"
        groups.append(Group(name, GREY, np.concatenate([group.rows for group in rare])))
    if len(unlabelled):
        groups.append(Group("no label", GREY, unlabelled))
    return Coloring(title, groups, rare=rare)


def class_colors(title: str, counts: Mapping[str, int]) -> dict[str, str]:
    """Numbers with an order, such as ratings, go from dark to light."""
    names = colored_classes(counts)
    are_numbers = 2 < len(names) <= SHADES and all(natural(name)[0] < np.inf for name in names)
    is_ordered = are_numbers and ORDERED.search(title)
    # The last of viridis fades on white.
    return dict(zip(names, shades(len(names), 0.93) if is_ordered else COLORS, strict=False))


def colored_classes(counts: Mapping[str, int]) -> list[str]:
    """The commonest classes, as many as there are colours, in natural order."""
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[: len(COLORS)]
    return sorted(commonest, key=natural)


def rgb(color: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(color[1:]))


def shades(number: int = SHADES, reach: float = 1) -> list[str]:
    steps = np.linspace(0, reach * (len(VIRIDIS) - 1), number)
    channels = [
        np.interp(steps, range(len(VIRIDIS)), c) for c in zip(*map(rgb, VIRIDIS), strict=True)
    ]
    return ["#" + bytes(map(round, shade)).hex() for shade in zip(*channels, strict=True)]


def _shaded(title: str, values: Array, is_marker: bool) -> Coloring:
    """The scale leaves out the extremes, which would flatten it, but never a marker's highest.

    Shares keep their 0 to 1.
    """
    known = np.isfinite(values)
    measured = values[known] if known.any() else np.zeros(1)
    low, high = map(
        float, np.quantile(measured, [0.01, 1 if is_marker else 0.99], method="nearest")
    )
    if high == low:  # As for a gene that under 1% of the cells express.
        low, high = float(measured.min()), float(measured.max())
    if measured.min() >= 0 and 0.5 < measured.max() <= 1:
        low, high = 0, 1
    high = high if high > low else low + max(abs(low), 1)
    shade_of = np.clip(np.floor((values - low) / (high - low) * SHADES), 0, SHADES - 1)
    is_rare = is_marker and bool(np.mean(shade_of >= SHADES / 2) < RARE_SHARE)
    groups = [
        Group("", color, np.flatnonzero(known & (shade_of == s)), is_rare and s >= SHADES / 2)
        for s, color in enumerate(shades())
    ]
    return Coloring(title, [Group("", GREY, np.flatnonzero(~known)), *groups], (low, high))
