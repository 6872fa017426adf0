"""Small pieces that messages share."""

from collections.abc import Sequence
from difflib import get_close_matches

MOST_LISTED = 6
LONGEST_QUOTE = 40


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
