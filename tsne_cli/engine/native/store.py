"""Keeping compiled kernels on disk, and loading them into this process."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from tsne_cli.engine.native.kernel import HELPERS, Kernel

NATIVE = Path(__file__).parent
COMPILER = [NATIVE / name for name in ("kernel.py", "compiler.py", "lowering.py")]


def is_stored(kernel: Kernel[..., Any]) -> bool:
    return _read(kernel) is not None


def address_of(kernel: Kernel[..., Any]) -> int:
    """Where the kernel's code is in memory, after reading it from disk or else compiling it."""
    code = _read(kernel)
    if code is None:
        from tsne_cli.engine.native.compiler import compile_kernel, stands_alone

        machine = _machine()
        module = compile_kernel(kernel, machine)
        code = machine.emit_object(module)
        if stands_alone(module):
            _write(kernel, code)
    linker = _linker()
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return int(linker.get_function_address(kernel.name))


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> Any:
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


@cache
def _build_id(kernel: Kernel[..., Any]) -> str:
    """Changes with the processor, the kernel's file, and those of the helpers that it imports."""
    setup = repr((_processor(), llvmlite.__version__)).encode()
    scope = kernel.function.__globals__
    functions = [kernel.function, *(each for each in HELPERS if scope.get(each.__name__) is each)]
    files = sorted({Path(function.__code__.co_filename) for function in functions})
    sources = b"".join(path.read_bytes() for path in files + COMPILER)
    return f"{zlib.crc32(setup):08x}{zlib.crc32(sources):08x}"


def _paths(kernel: Kernel[..., Any]) -> Iterator[Path]:
    """The places where numba itself would cache, in its order."""
    name = f"tsne-{_build_id(kernel)}-{kernel.name}.o"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, name)
        return
    yield NATIVE / "__pycache__" / name
    from platformdirs import user_cache_path

    yield user_cache_path("tsne-cli") / name


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4)


def _read(kernel: Kernel[..., Any]) -> bytes | None:
    for path in _paths(kernel):
        with suppress(OSError):
            stored = path.read_bytes()
            # A file that is cut short, or that another run is still writing, would crash LLVM.
            if (code := stored[4:]) and stored[:4] == _checksum(code):
                return code
    return None


def _write(kernel: Kernel[..., Any], code: bytes) -> None:
    """Store the code in the first writable place. With none, every run compiles."""
    for path in _paths(kernel):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(code) + code)
            return
