"""A device of PyTorch's: finding it, moving arrays to and from it, and what it has room for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import torch

from tsne_cli.arrays import Array, slices
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.memory import memory_limit
from tsne_cli.mentions import option

ALIKE = "amax amin arange clip count_nonzero exp float32 full_like log sqrt where zeros"
TORCH_AS_NUMPY = SimpleNamespace(
    **{name: getattr(torch, name) for name in ALIKE.split()},
    maximum=torch.clamp_min,
    minimum=torch.clamp_max,
    vecdot=torch.linalg.vecdot,
    partition=lambda values, rank, axis: values.sort(axis).values,
    asfortranarray=lambda columns: columns.T.contiguous().T,
)
# The values in one operation. A GPU wants many for each launch, and a processor what its cache
# holds. The work on a block takes up to this many bytes for each value.
GPU_BLOCK, CPU_BLOCK, BLOCK_BYTES, BLOCK_SHARE = 2**28, 2**20, 32, 0.2
MEMORY_HINT = f"Use fewer rows with {option('sample')}, or {option('device', 'cpu')}."


class Device:
    def __init__(self, name: str) -> None:
        self.name, self._lock = name, threading.RLock()
        try:
            self.place = torch.device(name)
            backend = torch.get_device_module(self.place)
            is_present = backend.is_available() and (self.place.index or 0) < backend.device_count()
        except RuntimeError:
            is_present = False
        if not is_present:
            raise UsageError(
                f"{option('device', name)} is not a device that PyTorch {torch.__version__} finds",
                f"Check the name (cuda, cuda:1, mps), the driver and PyTorch's build, or use "
                f"{option('device', 'cpu')}.",
            )
        if self.place.type == "cpu":
            self.memory, most = memory_limit(), CPU_BLOCK
        elif self.place.type == "mps":
            self.memory, most = torch.mps.recommended_max_memory(), GPU_BLOCK
        else:
            self.memory, most = backend.get_device_properties(self.place).total_memory, GPU_BLOCK
        self.block = min(int(BLOCK_SHARE * self.memory / BLOCK_BYTES), most)

    def put(self, array: Array) -> torch.Tensor:
        """A copy in 32 bits, as `mps` has no float64. Unsigned words keep their bits."""
        narrow = np.asarray(array, np.float32 if array.dtype.kind == "f" else np.int32)
        return torch.tensor(narrow, device=self.place)

    def read(self, tensor: torch.Tensor) -> Array:
        """Waits for all the work that the device has been given."""
        return np.asarray(tensor.to("cpu", copy=True).numpy())

    def blocks(self, count: int, values_each: int) -> list[slice]:
        return slices(count, max(self.block // values_each, 1))

    def require_memory(self, held: float, purpose: str) -> None:
        if (needed := held + BLOCK_BYTES * self.block) > self.memory:
            raise TsneError(
                f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, "
                f"and {option('device', self.name)} has {self.memory / 1e9:,.1f} GB",
                MEMORY_HINT,
            )

    @contextmanager
    def working(self) -> Iterator[None]:
        """For one thread at a time, as there is room for one block."""
        with self._lock:
            try:
                yield
            except torch.OutOfMemoryError as error:
                raise TsneError(
                    f"{option('device', self.name)} ran out of memory", MEMORY_HINT
                ) from error
