"""The names that we choose for outputs. One that holds another input's result is passed over.

Whose result a file is stands in a small database in the user's state folder, so that nothing is
left beside the data. Without it, a name is judged by what is on disk.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from tsne_cli.data.read.filenames import is_no_data, output_stem

LOCK_SECONDS = 10


class Names:
    def __init__(self, records: sqlite3.Connection) -> None:
        self._records = records
        self.warnings: list[str] = []

    def choose(
        self,
        candidates: Iterable[Path],
        owners: Iterable[str | Path],
        is_own: Callable[[Path], bool] = lambda path: True,
        alone: bool = False,
    ) -> Path:
        """The first that is free, or holds a result of these `owners`.

        `is_own` judges a file with no record. `alone` also passes over a name that a running job
        is writing for the same owners.
        """
        ours, passed = set(map(os.path.realpath, owners)), None
        for path in candidates:
            if (found := self._recall(path)) is None:
                is_free = not path.is_file() or is_own(path)
            elif ours.intersection(self.owners_of(path)):
                is_free = not (alone and _is_running(found[1]))
            else:
                is_free = not (path.is_file() or _is_running(found[1]))
            if is_free:
                break
            passed = passed or path
        if passed:
            self.warnings.append(f"{passed} holds another result, so this one is {path.name}")
        self.record(path, ours)
        return path

    def owners_of(self, path: Path) -> list[str]:
        return list(json.loads(found[0])) if (found := self._recall(path)) else []

    def _recall(self, path: Path) -> Any:
        query = "SELECT owners, process FROM outputs WHERE path = ?"
        return self._records.execute(query, [_key(path)]).fetchone()

    def record(self, path: Path, owners: Iterable[str | Path]) -> None:
        row = _key(path), json.dumps(list(map(os.path.realpath, owners))), os.getpid()
        self._records.execute("REPLACE INTO outputs VALUES (?, ?, ?)", row)


@contextmanager
def open_names(dry_run: bool) -> Iterator[Names]:
    """Other jobs wait until this ends, so no two choose one name."""
    try:
        folder = user_state_path("tsne-cli", ensure_exists=True)
        records = _locked(folder / "outputs.sqlite")
    except OSError, sqlite3.Error:
        records = _locked(":memory:")
    with closing(records):
        yield Names(records)
        with suppress(sqlite3.Error):
            records.execute("ROLLBACK" if dry_run else "COMMIT")


def _locked(place: str | Path) -> sqlite3.Connection:
    records = sqlite3.connect(place, timeout=LOCK_SECONDS, isolation_level=None)
    records.executescript(
        "PRAGMA synchronous = OFF; BEGIN IMMEDIATE; "
        "CREATE TABLE IF NOT EXISTS outputs (path PRIMARY KEY, owners, process) WITHOUT ROWID; "
        "DELETE FROM outputs WHERE path = ''"  # Fails here, and not later, if it is read-only.
    )
    return records


def _key(path: Path) -> bytes:
    return os.fsencode(os.path.normcase(os.path.realpath(path)))


def _is_running(process: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        other = psutil.Process(process)
        return process != os.getpid() and any("tsne" in word for word in other.cmdline()[:3])
    return False


def longer_names(wanted: Path, source: Path) -> Iterator[Path]:
    """`a.tsne.csv`, then the same with the input's suffix or its folder, then with a number."""
    stem, mark, ending = wanted.name.rpartition(".tsne.")
    source = source.resolve() if source.name in ("", "..") else source
    folder = source.absolute().parent
    is_beside = folder.resolve() == wanted.parent.resolve() or output_stem(str(source)) != stem
    longer = source.name if is_beside else f"{folder.name}-{stem}"
    yield wanted
    for number in count(1 if longer != stem else 2):
        yield wanted.with_name(longer + f"-{number}" * (number > 1) + mark + ending)


def has_no_rival(source: Path) -> Callable[[Path], bool]:
    """Whether a file beside an input can only be that input's, as no other shares its stem."""

    def is_own(path: Path) -> bool:
        stem = path.name.rpartition(".tsne.")[0]
        with suppress(OSError):
            others = (
                p
                for p in path.parent.iterdir()
                if p.name.startswith(stem) and p.name != source.name
            )
            return not any(
                output_stem(str(p)) == stem and not is_no_data(p) and p.is_file() for p in others
            )
        return True

    return is_own
