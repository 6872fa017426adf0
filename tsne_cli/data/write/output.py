"""One place to write to. A file appears whole or not at all; a stream is written directly."""

import errno
import json
import os
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.progress import Progress
from tsne_cli.settings import STANDARD_STREAM

DESCRIPTOR_NAMES = ("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/*", "/proc/*/fd/*")
ENDING_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def status_of(name: str, descriptor: int) -> os.stat_result | None:
    """Of the file behind a name, through any links. `-` stands for `descriptor`."""
    with suppress(OSError):
        return os.fstat(descriptor) if name == STANDARD_STREAM else Path(name).stat()
    return None


def is_stream(name: str) -> bool:
    """Whether a name stands for a pipe, a device or an open descriptor."""
    if name == STANDARD_STREAM or any(map(Path(name).match, DESCRIPTOR_NAMES)):
        return True
    status = status_of(name, 0)
    return status is not None and not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TsneError(
            f"Cannot make the folder {folder}: {error.strerror}",
            f"Choose another place with {option('output')}.",
        ) from error


class Output:
    def __init__(self, name: str, chosen_by: str = "output") -> None:
        self.name, self.option = name, option(chosen_by)
        self.is_stream = is_stream(name)
        self.status = status_of(name, 1)
        self.replaces = self.status is not None and not self.is_stream
        # A link is followed, so that it stays a link.
        self.path = Path(os.path.realpath(name))

    def check_writable(self) -> None:
        if self.is_stream:
            return
        with self._explained():
            if self.name.endswith(("/", os.sep)) or self.path.is_dir():
                raise OSError(errno.EISDIR, "it names a folder, not a file")
            if not self.path.parent.exists():
                raise OSError(errno.ENOENT, f"there is no folder {Path(self.name).parent}")
            if self.replaces and not os.access(self.path, os.W_OK):
                raise OSError(errno.EACCES, "it is read-only")
            with self._temporary() as trial:
                trial.touch()

    def write(self, content: bytes, progress: Progress | None = None) -> None:
        with self.open(progress) as stream:
            stream.write(content)

    @contextmanager
    def open(self, progress: Progress | None = None) -> Iterator[BinaryIO]:
        with self._explained():
            if self.is_stream:
                if progress:
                    progress.clear()  # It may end on the terminal, where bars would draw over it.
                target = sys.stdout.fileno() if self.name == STANDARD_STREAM else self.name
                with open(target, "ab", closefd=target == self.name) as stream:
                    yield stream
                return
            with self._temporary() as temporary:
                with temporary.open("x+b") as file:
                    if self.replaces:
                        shutil.copymode(self.path, temporary)
                    yield file
                temporary.replace(self.path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = "standard output" if self.name == STANDARD_STREAM else self.name
            raise TsneError(
                f"Cannot write {place}: {error.strerror or error}",
                f"Choose another place with {self.option}.",
            ) from error

    @contextmanager
    def _temporary(self) -> Iterator[Path]:
        """A name beside the output that is gone afterwards, even if a signal ends the process."""
        temporary = self.path.with_name(f".tsne.{os.urandom(6).hex()}.tmp")
        handlers: dict[int, Any] = {}

        def clean_up() -> None:
            with suppress(OSError):
                temporary.unlink()
            for number, handler in handlers.items():
                signal.signal(number, handler)

        def pass_on(number: int, _: object) -> None:
            clean_up()
            signal.raise_signal(number)

        if threading.current_thread() is threading.main_thread():
            for number in ENDING_SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    handlers[number] = signal.SIG_DFL
                    signal.signal(number, pass_on)
        try:
            yield temporary
        finally:
            clean_up()


def as_json(content: object) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
