"""Keeping compiled kernels on disk, and loading them into this process."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from tsne_cli import arrays
from tsne_cli.engine.native.kernel import HELPERS, Kernel

NATIVE = Path(__file__).parent
COMPILER = [*sorted(NATIVE.glob("*.py")), Path(arrays.__file__)]
# Every other setting of numba's may change the code.
NEUTRAL_SETTINGS = ("NUMBA_CACHE_DIR", "NUMBA_DISABLE_JIT", "NUMBA_NUM_THREADS")


def is_stored(kernel: Kernel[..., Any]) -> bool:
    with suppress(Exception):
        return _read(kernel) is not None
    return False


def address_of(kernel: Kernel[..., Any]) -> int:
    """Where the kernel's code is in memory.

    Storing code rests on the insides of numba and llvmlite. If a release of theirs breaks that,
    numba's public way still works, at the price of compiling on every run.
    """
    with suppress(Exception):
        if address := _link(kernel):
            return address
    from tsne_cli.engine.native.compiler import compile_kernel

    return int(compile_kernel(kernel).address)


def _link(kernel: Kernel[..., Any]) -> int | None:
    """Load the stored code, after compiling and storing it if there is none."""
    if (code := _read(kernel)) is None:
        from tsne_cli.engine.native.compiler import extract_module, stands_alone

        machine = _machine()
        if not stands_alone(module := extract_module(kernel, machine)):
            return None
        _write(kernel, code := machine.emit_object(module))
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
def _toolchain() -> int:
    """A checksum of the processor, the compiler and its settings, without importing numba."""
    numba = find_spec("numba")
    assert numba and numba.origin
    files = [Path(numba.origin).with_name("_version.py"), *Path().glob(".numba_config.yaml")]
    names = sorted(n for n in os.environ if n.startswith("NUMBA_") and n not in NEUTRAL_SETTINGS)
    setup = _processor(), llvmlite.__version__, [(name, os.environ[name]) for name in names]
    return zlib.crc32(b"".join(map(Path.read_bytes, files + COMPILER)) + ascii(setup).encode())


@cache
def _build_id(kernel: Kernel[..., Any]) -> str:
    """Changes with the toolchain, the kernel's file, and the helpers and numbers that it uses."""
    functions, numbers = [kernel.function], []
    for function in functions:
        named = [function.__globals__.get(name) for name in function.__code__.co_names]
        functions += [f for f in HELPERS if f not in functions and any(f is n for n in named)]
        numbers += [value for value in named if isinstance(value, int | float | np.number)]
    files = sorted({Path(function.__code__.co_filename) for function in functions})
    source = b"".join(map(Path.read_bytes, files)) + repr(numbers).encode()
    return f"{_toolchain():08x}{zlib.crc32(source):08x}"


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
