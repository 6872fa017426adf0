"""Fonts for users' text, in whatever script."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager

DEFAULT_FAMILY = "DejaVu Sans"


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The installed families that between them draw the text, and the characters that none has."""
    families, missing = _among_known(text)
    if missing:
        _learn_new_fonts()
        return _among_known(text)
    return families, missing


@cache
def _learn_new_fonts() -> None:
    """matplotlib lists the system's fonts once, and never sees one that is installed later."""
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, NotImplementedError):
            font_manager.fontManager.addfont(path)


def _among_known(text: str) -> tuple[list[str], set[str]]:
    families: list[str] = []
    missing = set(text)
    for font in sorted(font_manager.fontManager.ttflist, key=_preference):
        if "Last Resort" in font.name or font.style != "normal":
            continue
        try:
            face = font_manager.get_font(font.fname)
        except OSError, RuntimeError:
            continue
        if covered := {character for character in missing if face.get_char_index(ord(character))}:
            families.append(font.name)
            missing -= covered
        if not missing:
            break
    return families, missing


def _preference(font: font_manager.FontEntry) -> tuple[bool, bool, bool, str]:
    return font.name != DEFAULT_FAMILY, font.weight != 400, "Sans" not in font.name, font.fname
