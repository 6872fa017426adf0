"""Which of the files in a folder are data."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tsne_cli.data.combine.sidecar import read_side
from tsne_cli.data.read.filenames import (
    COMPRESSION_SUFFIXES,
    DATA_SUFFIXES,
    is_hidden,
    is_no_data,
    output_stem,
    parquet_parts,
)
from tsne_cli.data.read.mtx import PARTS, companion_files
from tsne_cli.data.read.source import MODEL_MARK, Source, open_source
from tsne_cli.data.vocabulary import words_in
from tsne_cli.errors import TsneError
from tsne_cli.settings import Reading

LABELS = "labels"
# `digits_labels.npy` belongs to `digits.npy`, and `y_train.npy` to `X_train.npy`.
# A sample may be called `target` or `group_y` too, so for those the content decides.
DOUBTFUL_WORDS = {"target", "targets", "y"}
SIDECAR_WORDS = DOUBTFUL_WORDS | {"label", "labels", "meta", "metadata", "classes"}
REPORT_START = re.compile(rb'\{\n  "version": "[^"]+",\n  "(input|files)": ')
MATRIX_WORDS = {"x", "data", "features", "vectors", "tensor", "tensors", "images", "embeddings"}


def is_ours_or_hidden(path: Path) -> bool:
    return is_hidden(path) or ".tsne." in path.name


def is_one_input(path: Path) -> bool:
    """A 10x folder, or the parts of one Parquet table."""
    with suppress(OSError):
        if path.suffix == ".parquet" and path.is_dir():
            return bool(parquet_parts(path))
        files = companion_files(path) if path.is_dir() else {}
        return files.keys() == PARTS.keys() and files["matrix"].name.startswith("matrix")
    return False


def entries_under(folder: Path, recursive: bool, closed: list[str]) -> Iterator[Path]:
    """The files and 10x folders. Links to other folders are not followed, as they may loop.

    A folder that cannot be read is added to `closed`.
    """
    try:
        entries = sorted(folder.iterdir())
        for path in entries[:1]:  # A folder may list its files, and not let them be reached.
            path.lstat()
    except OSError as error:
        closed.append(f"{folder} ({error.strerror})")
        return
    for path in entries:
        if is_ours_or_hidden(path):
            continue
        if not path.is_dir() or is_one_input(path):
            yield path
        elif recursive and not path.is_symlink():
            yield from entries_under(path, recursive, closed)


def looks_like_data(path: Path) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    inner = [suffix for suffix in suffixes if suffix not in COMPRESSION_SUFFIXES]
    is_known = bool(DATA_SUFFIXES.intersection(suffixes[-1:] + inner[-1:]))
    return path.is_dir() or (is_known and not is_no_data(path))


def matches(path: Path, within: Path, patterns: Sequence[str]) -> bool:
    spellings = path.name.lower(), Path(os.path.relpath(path, within)).as_posix().lower()
    return any(fnmatchcase(each, pattern.lower()) for pattern in patterns for each in spellings)


def data_in(folder: Path) -> list[Path]:
    return [path for path in entries_under(folder, False, []) if looks_like_data(path)]


def auxiliary_files(files: Sequence[Path]) -> dict[Path, str]:
    """Those of a folder's data files that only serve another, each with what it is."""
    words = {path: [w for w in words_in(output_stem(str(path))) if w] for path in files}
    labelling = [p for p, own in words.items() if own and SIDECAR_WORDS & {own[0], own[-1]}]
    owners = {
        tuple(word for word in own if word not in MATRIX_WORDS): path
        for path, own in words.items()
        if path not in labelling
    }
    found = {}
    for path in labelling:
        subject = tuple(word for word in words[path] if word not in SIDECAR_WORDS)
        is_sure = not DOUBTFUL_WORDS.issuperset(SIDECAR_WORDS.intersection(words[path]))
        if (subject in owners or (owners and not subject)) and (is_sure or _is_narrow(path)):
            found[path] = LABELS
    for path in files:
        if ".mtx" in path.name.lower() and (triple := companion_files(path)).keys() == PARTS.keys():
            found |= {part: "part of a 10x sample" for part in triple.values() if part != path}
        if path.suffix.lower() == ".npz" and _is_model(path):
            found[path] = "a model"
        if path.suffix.lower() == ".json" and _is_report(path):
            found[path] = "a report"
    return found


def _is_narrow(path: Path) -> bool:
    """A label, and perhaps an id."""
    with suppress(TsneError):
        if path.is_file() and path.suffix.lower() not in (".h5ad", ".h5"):
            return len(read_side(open_source(str(path)), Reading()).columns) <= 2
    return False


def _is_report(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and bool(REPORT_START.match(Source(str(path), path).head()))
    return False


def _is_model(path: Path) -> bool:
    if path.is_file():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return f"{MODEL_MARK}.npy" in archive.namelist()
    return False
