"""Which of a cytometer's channels are markers, and whether their values are raw."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tsne_cli.arrays import Array

# Neither a logarithm nor an arcsinh of a real measurement goes past this.
TRANSFORMED_REACH = 20
# FlowJo exports transformed values as channel numbers, from 0 to 1023 or 4095.
LAST_CHANNEL = 4096

_SCATTER = r"(v|b|r|uv)?[-_ ]?[fs]sc?\d?"
FLOW_CHANNEL = re.compile(
    rf"(?i){_SCATTER}[-_. ]+(\w+[-_. ])?(a|h|w|lin|log|area|height|width|int|tof)\b.*"
    r"|[fs]sc( .*)?|(fj)?comp-[a-z].*"
)
MASS_CHANNEL = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]\b|^\d{2,3}[A-Z][a-z]?_")
ISOTOPE = re.compile(r"[A-Z][a-z]?\d{2,3}(D[id])?|\d{2,3}[A-Z][a-z]?")


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z\d])({words})(?![a-z\d])")


# Sought in a channel's detector and in its marker.
NO_MARKERS = {
    "a cytometer's time, scatter or pulse channel": re.compile(
        rf"(?i)^((fj)?comp-)?{_SCATTER}([-_. (]|$)|(?<![a-z])(time|width|scatter)(?![a-z])|[-.]w$"
        r"|^(event|cell)[_ ]?length$|^(center|offset|residual|amplitude)$|^hdr[-.]|^lightloss"
    ),
    "a cytometer's housekeeping": re.compile(
        r"(?i)^(events?|file|sample|sort|gate|well|tube|original)"
        r"[-_. ]?(#|no|num|number|count|id|index|result|classifier)?$"
        r"|^(doublet|index|classification)$|dist(ance)?$"
    ),
    "what an earlier map found": re.compile(r"^tsne_"),
    "a barcode": _any_word(r"m?bc[-_ ]?\d*|mcb\d*|barcode\d*|(10[24568]Pd|Pd10[24568])(D[id])?"),
    "a DNA stain": _any_word(r"dna[-_ ]?\d?|intercalator|iridium|(19[13]Ir|Ir19[13])(D[id])?"),
    "a channel for beads": _any_word(r"beads?\d?|eq\d?"),
    "a viability stain": _any_word(
        r"viab\w*|live|dead|livedead|l[/_-]?d|cisplatin\d?|cispt\d?|zombie\w*|ghost|7-?aad|dapi"
        r"|vivid|aqua|pi|fv[sd]\d*|sytox\w*"
    ),
    "an empty channel": _any_word(r"empty|blank|unused|\d*bckg\w*|background|environ\w*"),
}
# One detector may be stored in several of these ways. The earlier is the better.
MEASURES = ("a", "area", "int", "loga", "log", "logh", "h", "height", "peak", "lina", "lin", "linh")
MEASURED = re.compile(rf"(?i)(.+?)[-_. ]({'|'.join(MEASURES)})")


class Channel(NamedTuple):
    detector: str
    marker: str = ""


class Stated(NamedTuple):
    """What an FCS file's keywords say of its values."""

    scale: Literal["raw", "transformed"] | None = None
    cofactor: float | None = None


def are_mass_channels(header: Iterable[str]) -> bool:
    return sum(bool(MASS_CHANNEL.search(name)) for name in header) >= 3


def non_markers(channels: Sequence[Channel]) -> dict[Channel, str]:
    """The channels that measure no marker, each with what it is."""
    found = {}
    for channel in channels:
        # A metal that usually carries a barcode or DNA may carry an antibody instead.
        is_antibody = _is_stained(channel) and MASS_CHANNEL.search(channel.detector)
        names = [ISOTOPE.sub("", channel.marker)] if is_antibody else channel
        for what, pattern in NO_MARKERS.items():
            if any(map(pattern.search, names)):
                found[channel] = what
                break
    rest = [channel for channel in channels if channel not in found]
    # Where the panel's markers are named, a channel without one was not used.
    stained = list(filter(_is_stained, rest))
    if len(stained) >= max(2, len(rest) / 4):
        found |= {channel: "an empty channel" for channel in rest if channel not in stained}
        rest = stained
    measured = [(c, m) for c in rest if (m := MEASURED.fullmatch(c.detector))]
    best: dict[str, Channel] = {}
    for channel, parts in sorted(measured, key=lambda each: MEASURES.index(each[1][2].lower())):
        if best.setdefault(parts[1], channel) != channel:
            found[channel] = "a second reading of one detector"
    return found


def _is_stained(channel: Channel) -> bool:
    is_isotope = ISOTOPE.fullmatch(channel.marker) and MASS_CHANNEL.search(channel.detector)
    mass = re.search(r"\d{2,3}", channel.marker)
    is_own_isotope = is_isotope and mass and mass[0] in channel.detector
    return channel.marker not in ("", channel.detector) and not is_own_isotope


def look_transformed(markers: Array) -> Array:
    """Which columns are fractions within the reach of a transform."""
    peaks = np.quantile(np.abs(markers), 0.999, axis=0)
    return np.asarray((peaks <= TRANSFORMED_REACH) & (markers % 1).any(axis=0))


def are_raw(markers: Array, stated: Stated, is_mass: bool) -> bool:
    """From some events, and the keywords. Tools copy those, so the values have a say too."""
    are_whole, small = not (markers % 1).any(), look_transformed(markers).mean()
    if stated.scale == "raw" or (is_mass and are_whole):
        return True
    if small >= (0.5 if stated.scale == "transformed" else 0.7):
        return False
    if is_mass or markers.min() < 0 or markers.max() > LAST_CHANNEL:
        return True
    # On a linear scale, most events lie close to zero beside the brightest.
    is_skewed = np.median(markers, axis=0) < 0.1 * markers.max(axis=0)
    return bool(not are_whole and is_skewed.mean() >= 0.5)
