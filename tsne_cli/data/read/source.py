"""Getting at an input's bytes: a file, a pipe, or either one compressed."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tsne_cli.data.read.filenames import is_hidden, is_no_data
from tsne_cli.data.read.foreign import MEMBERS, refuse_by_part
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.memory import SMALLER_HINT, require_memory
from tsne_cli.mentions import option
from tsne_cli.settings import STANDARD_STREAM
from tsne_cli.text import closest, listed


def _arrow_codec(codec: str, stream: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(stream, codec)


DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": partial(_arrow_codec, "zstd"),
    b"\x04\x22\x4d\x18": partial(_arrow_codec, "lz4"),
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
ZIP_MAGIC = b"PK\x03\x04"
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
MODEL_MARK = "tsne_model_version"
MOST_NESTED = 3
CHUNK = 2**24

# Sparse count tables shrink about 100-fold; only a file of one repeated value goes far past that.
MAX_EXPANSION = 500
ALWAYS_EXPANDED = 2**27


@dataclass(frozen=True)
class Source:
    """Bytes that can be read more than once: a file on disk, or what a pipe or archive gave."""

    name: str
    content: Path | bytes
    key: str | None = None
    """What is left of the typed key, once a zip archive has taken its part."""

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def open(self) -> IO[bytes]:
        content = self.content
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def head(self, size: int = 512) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def read(self) -> bytes:
        require_memory(2 * self.size, f"Reading {self.name}", SMALLER_HINT)
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def members(self) -> list[str]:
        """The files of a zip archive, less those that an operating system slipped in."""
        with self.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
        refuse_by_part(self.name, (entry.filename for entry in entries), MEMBERS)
        _check_expansion(self.name, self.size, sum(entry.file_size for entry in entries))
        return [e.filename for e in entries if not (e.is_dir() or is_hidden(Path(e.filename)))]


def open_source(typed: str, key: str | None = None) -> Source:
    """The decompressed bytes behind a path or `-`. `key` picks a file from a zip archive."""
    name = "standard input" if typed == STANDARD_STREAM else typed
    try:
        if typed == STANDARD_STREAM:
            source = Source(name, _drain(sys.stdin.buffer, name))
        else:
            with Path(typed).open("rb") as stream:
                on_disk = Path(typed).is_file() and not typed.startswith("/dev/")
                source = Source(name, Path(typed) if on_disk else _drain(stream, name))
    except FileNotFoundError:
        raise TsneError(f"{name} does not exist", "Check the path.") from None
    except OSError as error:
        raise TsneError(f"Cannot read {name}: {error.strerror}") from error
    source = replace(source, key=key)
    for _ in range(MOST_NESTED):
        with naming_damage(name, "archive"):
            source = _unpack(source)
    if not source.size:
        raise TsneError(f"{name} is empty")
    return source


def _check_expansion(name: str, packed: int, expanded: int) -> None:
    if expanded > max(ALWAYS_EXPANDED, MAX_EXPANSION * packed):
        raise TsneError(
            f"{name} expands more than {MAX_EXPANSION}-fold, as a compression bomb does",
            "If you trust it, decompress it first.",
        )
    require_memory(2 * expanded, f"Reading {name}", SMALLER_HINT)


def choose_key(name: str, key: str | None, choices: list[str], default: str) -> str:
    """The part of a file that `key` names, or else the default."""
    if key is None:
        return default
    for spell in (str, str.casefold, lambda choice: choice.rpartition("/")[2].casefold()):
        for choice in choices:
            if spell(choice) == spell(key):
                return choice
    raise UsageError(f"{name} holds nothing named {key!r}", closest(key, choices))


def other_keys(chosen: str, choices: list[str]) -> list[str]:
    others = [choice for choice in choices if choice != chosen]
    return [f"read {chosen}; {option('key')} chooses another: {listed(others)}"] if others else []


@contextmanager
def naming_damage(name: str, format_name: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a broken file into one plain error."""
    try:
        yield
    except TsneError:
        raise
    except MemoryError as error:
        raise TsneError(f"{name} does not fit in memory", SMALLER_HINT) from error
    except Exception as error:
        detail = str(error).partition("\n")[0][:120] or type(error).__name__
        raise TsneError(
            f"{name} is a truncated or corrupt {format_name} ({detail})",
            "Copy or export it again.",
        ) from error


def _unpack(source: Source) -> Source:
    head = source.head()
    for magic, decompress in DECOMPRESSORS.items():
        if head.startswith(magic):
            with source.open() as stream, decompress(stream) as inner:
                return replace(source, content=_drain(inner, source.name, stream))
    if head.startswith(ZIP_MAGIC) and (chosen := _data_member(source)):
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            return Source(source.name, archive.read(chosen[0]), chosen[1])
    return source


def _data_member(source: Source) -> tuple[str, str | None] | None:
    """The data file in a zip, and the key within it. None for formats that are zips themselves."""
    members, key = source.members(), source.key
    if WORKBOOK_MEMBERS.intersection(members) or all(name.endswith(".npy") for name in members):
        return None
    for member in members:
        if key and f"{key}/".startswith(f"{member}/"):
            return member, key[len(member) + 1 :] or None
    data = [name for name in members if not is_no_data(Path(name))] or members
    if len(data) == 1:
        is_its_name = key and key.casefold() == PurePosixPath(data[0]).name.casefold()
        return data[0], None if is_its_name else key
    if key is None:
        raise TsneError(
            f"{source.name} holds {listed(members)}", f"Choose one with {option('key')}."
        )
    return choose_key(source.name, key, members, members[0]), None


def _drain(stream: IO[bytes], name: str, packed: IO[bytes] | None = None) -> bytes:
    """All of a stream, checked as it grows against the `packed` one that it comes out of."""
    content = io.BytesIO()
    while chunk := stream.read(CHUNK):
        content.write(chunk)
        _check_expansion(name, (packed or content).tell(), content.tell())
    return content.getvalue()


def swapped_because(reason: str) -> str:
    return f"{reason}, so rows and columns were swapped ({option('transpose', False)} undoes that)"
