"""A device or its driver can be wrong, so every run compares its sums with the host's."""

import math

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.tensors import Device
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option

CHECKED_ROWS = 64
# Far more than float32 loses in any order of adding, and too little to show in a map.
ROUNDING = 0.01


def relative_error(found: Array, true: Array) -> float:
    error, size = (np.square(each, dtype=np.float64).sum() for each in (found - true, true))
    return math.sqrt(float(error) / max(float(size), 1e-300))


def check_close(device: Device, what: str, found: Array, true: Array, tolerance: float) -> None:
    if not (error := relative_error(found, true)) <= tolerance:
        raise TsneError(
            f"{option('device', device.name)} gives wrong {what}: they are "
            f"{error:.1%} off those on the host, so the map would be wrong",
            f"Use {option('device', 'cpu')}, or another version of PyTorch or of the driver.",
        )
