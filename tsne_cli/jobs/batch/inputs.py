"""The files of a batch, and a name for the outputs of each that no other file can have."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tsne_cli.data.read.filenames import is_no_data, output_stem
from tsne_cli.data.write.output import is_stream
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.jobs.batch import discovery
from tsne_cli.jobs.batch.cache import BatchCache
from tsne_cli.jobs.outputs.names import Names, longer_names
from tsne_cli.mentions import option
from tsne_cli.settings import Batching, Settings
from tsne_cli.text import listed, natural


@dataclass(frozen=True)
class Input:
    name: str
    """Its path within the batch."""
    path: Path
    stem: str


@dataclass(frozen=True)
class Inputs:
    files: list[Input]
    home: Path
    """Where the batch's own files go if no folder is named."""
    skipped: dict[str, str]
    """A note for each kind of file that only serves another."""
    unreadable: TsneError | None
    """Of the folders that could not be searched."""

    def own_file(self, wanted: Path, names: Names) -> Path:
        """For an output of the whole batch. It is the same batch if it shares a file."""
        paths = [file.path for file in self.files]
        namesake = _absolute(self.home / "batch") if self.home.name else Path("batch")
        return names.choose(longer_names(wanted, namesake), paths, alone=True)


def find_inputs(typed: Sequence[str], batching: Batching, settings: Settings) -> Inputs:
    not_data = [str(each) for each in (settings.columns.labels, settings.tsne.start_map) if each]
    if any(map(is_stream, [*typed, *not_data])):
        raise UsageError("A batch reads files, and cannot read a pipe", "Use tsne embed for that.")
    for name in (name for name in not_data if not Path(name).exists()):
        raise TsneError(f"{name} does not exist", "Check the path.")
    siblings = cache(discovery.data_in)
    auxiliary = cache(lambda folder: discovery.auxiliary_files(siblings(folder)))
    reserved = {os.path.realpath(name) for name in not_data}
    found: dict[Path, Path] = {}
    roots, skipped = set(), {}
    closed: list[str] = []
    for root, path in (each for name in typed for each in _candidates(name, batching, closed)):
        if os.path.realpath(path) in reserved or BatchCache(path.parent, trusted=True).is_ours(
            path
        ):
            continue
        if reason := auxiliary(path.parent).get(path):
            skipped[path] = reason
        else:
            found.setdefault(_absolute(path), path)
            roots.add(_absolute(root))
    if not found and list(map(Path, typed)) == list(skipped):  # Named, and nothing else is.
        found, roots = {_absolute(p): p for p in skipped}, {_absolute(p.parent) for p in skipped}
        skipped = {}
    unreadable = TsneError(f"Cannot read {listed(closed)}") if closed else None
    if not found:
        raise unreadable or TsneError(
            f"No data file matches {listed(list(typed))}",
            f"Add {option('recursive')} to look in subfolders, "
            f"or name other suffixes with {option('pattern')}.",
        )
    top = Path(os.path.commonpath(list(roots)))
    stems = _stems(list(found.values()), siblings)
    files = [Input(a.relative_to(top).as_posix(), path, stems[path]) for a, path in found.items()]
    notes = {
        kind: f"skipped as {kind}: {listed([p.name for p, own in skipped.items() if own == kind])}"
        for kind in dict.fromkeys(skipped.values())
    }
    home = Path(os.path.relpath(top)) if top.is_relative_to(Path.cwd()) else top
    return Inputs(
        sorted(files, key=lambda f: natural(f.name)),
        home if top in roots else Path(),
        notes,
        unreadable,
    )


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _candidates(typed: str, batching: Batching, closed: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each file with the folder that it was found under. A glob may come unexpanded."""
    is_named = os.path.lexists(typed)
    expanded = [typed] if is_named else sorted(glob.glob(typed, recursive=True))  # noqa: PTH207
    if not expanded:
        raise TsneError(f"Nothing matches {typed}", "Check the path.")
    for path in map(Path, expanded):
        root, entries = _entries(path, batching.recursive, closed)
        for entry in entries:
            if batching.pattern:
                is_wanted = discovery.matches(entry, root, batching.pattern)
            elif is_named and entry == path:
                is_wanted = not is_no_data(entry)
            else:
                is_wanted = discovery.looks_like_data(entry)
            # A pipe or a device would block its worker. A broken link fails on its own.
            if is_wanted and (entry.is_file() or entry.is_dir() or not entry.exists()):
                yield root, entry


def _entries(path: Path, recursive: bool, closed: list[str]) -> tuple[Path, Iterable[Path]]:
    """A folder and what is in it, or a file's folder and that file."""
    if path.is_dir() and not discovery.is_one_input(path):
        # A shell's `*` names the folder of a sweep too.
        return path, [] if ".tsne." in path.name else discovery.entries_under(
            path, recursive, closed
        )
    path = _absolute(path) if path.name in ("", "..") else path
    return path.parent, [] if discovery.is_ours_or_hidden(path) else [path]


def _stems(paths: list[Path], siblings: Callable[[Path], list[Path]]) -> dict[Path, str]:
    """`a.csv` keeps its suffix beside `a.npy`, whether or not that is in this batch."""
    stems = {}
    for folder in {path.parent for path in paths}:
        rivals = sorted({*siblings(folder), *(path for path in paths if path.parent == folder)})
        plain = {path: output_stem(str(path)) for path in rivals}
        uses = Counter(map(str.casefold, plain.values()))
        taken: set[str] = set()
        for path in rivals:
            stem = wanted = plain[path] if uses[plain[path].casefold()] == 1 else path.name
            copy = 1
            while stem.casefold() in taken:
                stem = f"{wanted}-{(copy := copy + 1)}"
            taken.add(stem.casefold())
            stems[path] = stem
    return stems
