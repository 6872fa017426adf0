"""Options named in messages. Each front end spells them its own way: as a flag, or as a keyword."""

import json
import re
from collections.abc import Callable
from typing import Any

Spelling = Callable[[str, Any], str]
# Unicode reserves these characters for a program's own use, so no user's text is taken for one.
MENTION = re.compile("\ufdd0(\\w+)=([ -~]*)\ufdd1")


def option(name: str, value: object = None) -> str:
    """Stands in a message for a field of the settings, and perhaps a value for it."""
    return f"\ufdd0{name}={json.dumps(value)}\ufdd1"


def mentioned(text: str | None) -> set[str]:
    return {name for name, _ in MENTION.findall(text or "")}


def as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def spelled(content: Any, spelling: Spelling = as_keyword) -> Any:
    """A text, or lists and dictionaries of them, with every option spelled out."""
    if isinstance(content, str):
        return MENTION.sub(lambda found: spelling(found[1], json.loads(found[2])), content)
    if isinstance(content, dict):
        return {key: spelled(value, spelling) for key, value in content.items()}
    return [spelled(each, spelling) for each in content] if isinstance(content, list) else content
