"""The limits that a container, Slurm or systemd sets on Linux."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

ROOT, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def read_limits(controller: str, unified: list[str], legacy: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, of version 2 and 1, for this process's group and all above it."""
    groups = {"": "/", controller: "/"}
    with suppress(OSError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), path)
    for hierarchy, names in (("", unified), (controller, legacy)):
        own = PurePosixPath(groups[hierarchy].lstrip("/"))
        for group in (own, *own.parents):
            folder = ROOT / hierarchy / group
            with suppress(OSError, ValueError):  # No limit is spelled "max".
                yield [int(word) for name in names for word in (folder / name).read_text().split()]
