"""How the command spells an option that a message mentions."""

import re

from tsne_cli.mentions import spelled
from tsne_cli.text import printable

SHORT = {"output": "-o", "iterations": "-n", "recursive": "-r"}
PLAIN = re.compile(r"[\w,+-]+|[\d.e+-]+|FILE\.\w+")


def as_flag(name: str, value: object) -> str:
    flag = SHORT.get(name) or f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return flag
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    # Codes for a missing value often start with a minus, which reads as another flag.
    joint = "=" if name == "na_values" and value != "none" else " "
    return flag + joint + (text if PLAIN.fullmatch(text) else repr(text))


def for_terminal(message: str) -> str:
    return printable(spelled(message, as_flag))
