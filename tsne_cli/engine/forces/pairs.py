"""Repulsion pair by pair. With u = 1 + d²/α, a source adds u^−α to Z and pushes by u^−α−1."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Matrix
from tsne_cli.engine.native import helper
from tsne_cli.engine.native.elementary import power

ONE = np.float32(1)


@helper
def push(place: Any, sources: Matrix, count: Any, dof: Any) -> Any:
    """The kernel's sum and the force at a place. `sources` has rows of x, y, z and mass."""
    # A loop for each case, since within one loop both would be computed.
    if dof == 1:
        return _add_up(place, sources, count, ONE, False)
    return _add_up(place, sources, count, dof, True)


@helper
def _add_up(place: Any, sources: Matrix, count: Any, dof: Any, raised: bool) -> Any:
    x, y, z = place
    closeness = force_x = force_y = force_z = np.float32(0)
    for source in range(count):
        dx, dy, dz = x - sources[0, source], y - sources[1, source], z - sources[2, source]
        base = ONE + (dx * dx + dy * dy + dz * dz) * (ONE / dof)
        inverse = ONE / base
        kernel = sources[3, source] * (power(base, -dof) if raised else inverse)
        closeness += kernel
        force_x += kernel * inverse * dx
        force_y += kernel * inverse * dy
        force_z += kernel * inverse * dz
    return closeness, force_x, force_y, force_z
