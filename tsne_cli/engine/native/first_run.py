"""Compiling every kernel ahead of the work, with a second process to halve the wait."""

import subprocess
import sys
from contextlib import ExitStack
from typing import Any

from tsne_cli.engine.native.kernel import KERNELS, Kernel
from tsne_cli.progress import Progress

FROM_THE_OTHER_END = """
import tsne_cli.analysis.scores
from tsne_cli.engine.native.first_run import uncompiled_kernels
for kernel in reversed(uncompiled_kernels()):
    kernel.load()
"""


def uncompiled_kernels() -> list[Kernel[..., Any]]:
    from tsne_cli.engine.native.store import is_stored

    common = [kernel for kernel in KERNELS if kernel.is_common]
    return [kernel for kernel in common if not (kernel.is_loaded or is_stored(kernel))]


def compile_kernels(threads: int, progress: Progress) -> None:
    """Each process finds the other's kernels on disk. If the second fails, the first does all."""
    if not (kernels := uncompiled_kernels()):
        return
    with progress.stage("compile", len(kernels)), ExitStack() as stack:
        if threads > 1:
            command, silent = [sys.executable, "-P", "-c", FROM_THE_OTHER_END], subprocess.DEVNULL
            second = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)
            stack.callback(stack.enter_context(second).kill)
        for kernel in kernels:
            kernel.load()
            progress.advance(1)
