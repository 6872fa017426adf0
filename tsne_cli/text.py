"""Users' text, made safe to show."""

import unicodedata

# Controls, direction overrides, line separators and the surrogates of undecodable file names.
INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
JOINERS = "\u200c\u200d"


def printable(text: str, longest: int | None = None) -> str:
    """One line with control characters spelled out, cut short in the middle if too long."""
    if longest and len(text) > longest:
        text = f"{text[: longest * 2 // 3]}…{text[-(longest // 3) + 1 :]}"
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in INVISIBLE and c not in JOINERS else c
        for c in text
    )


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
