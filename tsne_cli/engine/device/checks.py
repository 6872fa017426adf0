"""A device or its driver can be wrong, so every run compares its sums with the host's."""

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.engine.tensors import Device
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option

CHECKED_ROWS = 64
# Far more than float32 loses in any order of adding. The grid is meant to be within 1% or 2%.
ROUNDING, GRID_ERROR = 1e-3, 0.05


def check_close(device: Device, what: str, found: Array, true: Array, tolerance: float) -> None:
    """Stop unless what the device found is within this share of the truth, taken as a whole."""
    error, size = (np.linalg.norm(np.asarray(each, np.float64)) for each in (found - true, true))
    if not error <= tolerance * size:
        raise TsneError(
            f"{option('device', device.name)} gives wrong {what}: they are "
            f"{error / max(size, 1e-300):.1%} off those on the host, so the map would be wrong",
            f"Use {option('device', 'cpu')}, or another version of PyTorch or of the driver.",
        )
