"""Pieces of messages, and users' text made safe to show."""

import math
import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

# Controls, direction overrides, line separators and the surrogates of undecodable file names.
INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
JOINERS = "\u200c\u200d"
MOST_LISTED = 6
LONGEST_QUOTE = 40


def printable(text: str, longest: int | None = None) -> str:
    """One line with control characters spelled out, cut short in the middle if too long."""
    if longest and len(text) > longest:
        text = f"{text[: longest * 2 // 3]}…{text[-(longest // 3) + 1 :]}"
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in INVISIBLE and c not in JOINERS else c
        for c in text
    )


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    rest = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= LONGEST_QUOTE else cell[:LONGEST_QUOTE] + "...")


def closest(typed: str, names: Sequence[str]) -> str:
    """A hint for a name that does not exist."""
    by_folded = {name.casefold(): name for name in names}
    near = [by_folded[match] for match in get_close_matches(typed.casefold(), by_folded)]
    return f"Did you mean {' or '.join(near)}?" if near else f"Choose from {listed(names)}."


def natural(name: str) -> tuple[float, list[str | float], str]:
    """Numbers by value, and `type 2` before `type 10`."""
    value = float(name) if re.fullmatch(r"[-+]?\d+(\.\d+)?", name) else math.inf
    pieces = re.split(r"(\d+)", name.casefold())
    return value, [float(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], name
