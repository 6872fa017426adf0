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
for kernel in reversed(uncompiled_kernels({})):
    kernel.load()
"""


def uncompiled_kernels(has_cells: bool) -> list[Kernel[..., Any]]:
    from tsne_cli.engine.native.store import is_stored

    needed = [kernel for kernel in KERNELS if kernel.need in ("always", has_cells and "cells")]
    return [kernel for kernel in needed if not (kernel.is_loaded or is_stored(kernel))]


def compile_kernels(threads: int, progress: Progress, has_cells: bool) -> None:
    """Each process finds the other's kernels on disk. If the second fails, the first does all."""
    if not (kernels := uncompiled_kernels(has_cells)):
        return
    with progress.stage("compile", len(kernels)), ExitStack() as stack:
        if threads > 1:
            script, silent = FROM_THE_OTHER_END.format(has_cells), subprocess.DEVNULL
            command = [sys.executable, "-P", "-c", script]
            second = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)
            stack.callback(stack.enter_context(second).kill)
        for kernel in kernels:
            kernel.load()
            progress.advance(1)
