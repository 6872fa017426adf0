"""What a batch has done, in a hidden folder, so that running it again does only the rest.

Each entry is written whole after the work that it records, so any interruption leaves the truth.
The folder is only a cache: whatever is missing from it or unreadable is done again.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsne_cli.data.write.output import Output, as_json, make_folder, status_of
from tsne_cli.version import __version__

FOLDER = ".tsne-batch"


def stamp_of(choices: object, inputs: Iterable[Path] = ()) -> str:
    """Changes with the version, the choices or a file. Only ctime shows a `cp -p`."""
    statuses = [status_of(str(path), 0) for path in inputs]
    files = [s and (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
    return hashlib.sha256(ascii((__version__, choices, files)).encode()).hexdigest()


class BatchCache:
    def __init__(self, home: Path, trusted: bool) -> None:
        self.folder, self._trusted = home / FOLDER, trusted

    def path(self, name: str, suffix: str) -> Path:
        return self.folder / (hashlib.sha256(ascii(name).encode()).hexdigest()[:24] + suffix)

    def read(self, name: str) -> Any:
        with suppress(OSError, ValueError):
            return json.loads(self.path(name, ".json").read_bytes())
        return None

    def write(self, name: str, content: object) -> None:
        make_folder(self.folder)
        Output(str(self.path(name, ".json"))).write(as_json(content))

    def recall(self, name: str, stamp: str, outputs: list[Path]) -> Any:
        """What was noted of this work, if it was the same and its outputs are as it left them."""
        entry = self.read(name) if self._trusted else None
        if isinstance(entry, dict) and entry.get("state") == _state(stamp, outputs):
            return entry.get("noted")
        return None

    def note(self, name: str, stamp: str, outputs: list[Path], noted: object) -> None:
        self.write(name, {"state": _state(stamp, outputs), "noted": noted})

    def claim(self, path: Path) -> None:
        """Remember that a file with a name of the user's choice is an output."""
        self.note(f"ours {path.name}", "", [path], True)

    def is_ours(self, path: Path) -> bool:
        return bool(self.recall(f"ours {path.name}", "", [path]))


def _state(stamp: str, outputs: list[Path]) -> list[object]:
    statuses = [status_of(str(path), 1) for path in outputs]
    return [stamp, *(status and [status.st_size, status.st_mtime_ns] for status in statuses)]
