"""Fonts for users' text, in whatever script."""

from matplotlib import font_manager

DEFAULT_FAMILY = "DejaVu Sans"


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The installed families that between them draw the text, and the characters that none has."""
    families: list[str] = []
    missing = set(text)
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda f: (f.name != DEFAULT_FAMILY, f.weight != 400, f.fname)):
        if "Last Resort" in font.name or font.style != "normal":
            continue
        try:
            face = font_manager.get_font(font.fname)
        except (OSError, RuntimeError):
            continue
        if covered := {character for character in missing if face.get_char_index(ord(character))}:
            families.append(font.name)
            missing -= covered
        if not missing:
            break
    return families, missing
