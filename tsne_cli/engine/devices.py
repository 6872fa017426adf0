"""The way to PyTorch, which is imported only once a device is named."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from tsne_cli.errors import missing_extra
from tsne_cli.mentions import option
from tsne_cli.settings import Tsne

if TYPE_CHECKING:
    from tsne_cli.engine.tensors import Device

# PyTorch is optional, so its types are unknown to the checker.
type Tensor = Any
type ArrayOrTensor = Any


@cache
def device_named(name: str) -> Device | None:
    """None stands for the compiled engine."""
    if name == Tsne.device:
        return None
    if not find_spec("torch"):
        raise missing_extra(option("device", name), "gpu")
    from tsne_cli.engine.tensors import Device

    return Device(name)


def namespace_of(array: ArrayOrTensor) -> Any:
    """NumPy, or its functions for tensors. Code that calls these serves both."""
    if isinstance(array, np.ndarray):
        return np
    from tsne_cli.engine.tensors import TORCH_AS_NUMPY

    return TORCH_AS_NUMPY
