"""Kernels: Python functions that numba compiles once, and that later runs call without numba.

Importing numba and filling its registries takes longer than embedding 10,000 rows, even when its
own cache holds the code. So each kernel is compiled to a C function that needs no runtime, and
only llvmlite loads it. A kernel therefore allocates nothing and raises nothing: its caller hands
it every array, scratch space included.
"""

from tsne_cli.engine.native.kernel import KERNELS, Kernel, helper

__all__ = ["KERNELS", "Kernel", "helper"]
