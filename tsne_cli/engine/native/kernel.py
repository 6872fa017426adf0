"""Declaring a kernel, and calling its machine code with NumPy arrays."""

import ctypes
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from tsne_cli.arrays import ArrayType

Need = Literal["always", "cells", "seldom"]

SCALARS = {int: ArrayType("int64", 0), float: ArrayType("float32", 0)}
KERNELS: list[Kernel[..., Any]] = []
HELPERS: list[Callable[..., Any]] = []
_LOADING = threading.Lock()


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this function. It stays plain Python for every other caller."""
    HELPERS.append(function)
    return function


class Kernel[**Arguments, Returned]:
    """Decorates a function of `int`, `float` and the annotated arrays. Calls release the GIL."""

    def __init__(self, function: Callable[Arguments, Returned]) -> None:
        hints = dict(function.__annotations__)
        self.function = function
        self.name = function.__name__
        self.result = SCALARS.get(hints.pop("return"))
        self.parameters = [SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values()]
        self._layouts = [(np.dtype(dtype), rank) for dtype, rank in self.parameters]
        self._machine_code: Callable[..., Returned] | None = None
        self.need: Need = "always"
        KERNELS.append(self)

    @staticmethod
    def on_demand(function: Callable[Arguments, Returned]) -> Kernel[Arguments, Returned]:
        """A kernel that few runs need, so that the first run does not wait for it."""
        kernel = Kernel(function)
        kernel.need = "seldom"
        return kernel

    @staticmethod
    def for_cells(function: Callable[Arguments, Returned]) -> Kernel[Arguments, Returned]:
        """One of the search in cells, which a small first run does not wait for."""
        kernel = Kernel(function)
        kernel.need = "cells"
        return kernel

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        return self.load()(*self._words(arguments), **named)

    def bind(self, *arguments: Any) -> Callable[..., Returned]:
        """Check the leading arguments once, for a call that is made many times."""
        bound = partial(self.load(), *self._words(arguments))
        # The words are bare addresses, so the closure must hold the arrays themselves.
        return lambda *rest: bound(*self._words(rest, len(arguments)))

    def _words(self, arguments: tuple[Any, ...], first: int = 0) -> list[Any]:
        """The C arguments: each scalar itself, each array as its address and its shape."""
        words = []
        for value, (dtype, rank) in zip(arguments, self._layouts[first:], strict=False):
            if not rank:
                words.append(value)
            elif value.dtype == dtype and value.ndim == rank and value.flags.c_contiguous:
                words += (_address(value), *value.shape)
            else:
                raise TypeError(
                    f"{self.name} takes a contiguous {dtype} of rank {rank}, not {value!r}"
                )
        return words

    @property
    def is_loaded(self) -> bool:
        return self._machine_code is not None

    def load(self) -> Callable[..., Returned]:
        if self._machine_code:
            return self._machine_code
        with _LOADING:
            if self._machine_code is None:
                from tsne_cli.engine.native.store import address_of

                types = [word for layout in self.parameters for word in _c_types(layout)]
                result = self.result and _c_types(self.result)[0]
                self._machine_code = ctypes.CFUNCTYPE(result, *types)(address_of(self))
            return self._machine_code


def _address(array: Any) -> int:
    """Other threads wait while this runs, and NumPy's own way takes four times as long."""
    if array.flags.writeable and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return int(array.ctypes.data)


def _c_types(layout: ArrayType) -> list[Any]:
    if layout.rank:
        return [ctypes.c_void_p] + [ctypes.c_int64] * layout.rank
    return [ctypes.c_float if layout.dtype == "float32" else ctypes.c_int64]
