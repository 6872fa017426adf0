"""Compiling every kernel ahead of the work, with a second process to halve the wait."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from tsne_cli.engine.native.kernel import KERNELS, Kernel

FROM_THE_OTHER_END = """
import tsne_cli.engine.fast, tsne_cli.engine.quality
from tsne_cli.engine.native.first_run import uncompiled_kernels
for kernel in reversed(uncompiled_kernels()):
    kernel.load()
"""


def uncompiled_kernels() -> list[Kernel[..., Any]]:
    from tsne_cli.engine.native.store import is_stored

    common = [kernel for kernel in KERNELS if kernel.is_common]
    return [kernel for kernel in common if not (kernel.is_loaded or is_stored(kernel))]


def compile_kernels(
    kernels: list[Kernel[..., Any]], threads: int, advance: Callable[[int], None]
) -> None:
    """Each process finds the other's kernels on disk. If the second fails, the first does all."""
    with _second_process() if threads > 1 else nullcontext():
        for kernel in kernels:
            kernel.load()
            advance(1)


@contextmanager
def _second_process() -> Iterator[None]:
    command, silent = [sys.executable, "-P", "-c", FROM_THE_OTHER_END], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent) as second:
        yield
        second.kill()
