"""From a kernel's Python to machine code with one C entry point, through numba."""

from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.extending import register_jitable

from tsne_cli.engine.native.kernel import HELPERS, Kernel
from tsne_cli.engine.native.lowering import define_lanes

define_lanes()

# Inlining shows LLVM that no array is reference-counted, so it drops all calls to numba's runtime.
OPTIONS = {"fastmath": True, "error_model": "numpy", "forceinline": True}
_register = cache(register_jitable(**OPTIONS))


@cache  # The code lives as long as this object does.
def compile_kernel(kernel: Kernel[..., Any]) -> Any:
    """A numba `cfunc`. A kernel has no use as plain Python, so NUMBA_DISABLE_JIT is passed over."""
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        for function in HELPERS:
            _register(function)
        return _c_entry(kernel)
    finally:
        numba.config.DISABLE_JIT = was_disabled


def extract_module(kernel: Kernel[..., Any], machine: Any) -> Any:
    """An LLVM module that exports one function, named as the kernel is."""
    entry = compile_kernel(kernel)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for function in module.functions:
        if function.name == entry.native_name:
            function.name = kernel.name
        elif not function.is_declaration:
            function.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


def stands_alone(module: Any) -> bool:
    """Whether the code can run in a process that has not imported numba."""
    return all(f.name.startswith("llvm.") for f in module.functions if f.is_declaration)


def _c_entry(kernel: Kernel[..., Any]) -> Any:
    """Wrap the kernel in a C function that rebuilds each array from its address and shape."""
    words, types, arguments = [], [], []
    for position, (dtype, rank) in enumerate(kernel.parameters):
        name, element = f"argument{position}", getattr(numba, dtype)
        shape = [f"{name}_length{axis}" for axis in range(rank)]
        words += [name, *shape]
        types += [numba.types.CPointer(element) if rank else element] + [numba.int64] * rank
        arguments.append(f"carray({name}, ({', '.join(shape)},))" if rank else name)
    scope = {"kernel": _register(kernel.function), "carray": numba.carray}
    entry = eval(f"lambda {', '.join(words)}: kernel({', '.join(arguments)})", scope)
    result = getattr(numba, kernel.result.dtype) if kernel.result else numba.void
    return numba.cfunc(result(*types), **OPTIONS)(entry)
