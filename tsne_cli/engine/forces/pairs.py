"""Repulsion pair by pair. With u = 1 + d²/α, a source adds u^−α to Z and pushes by u^−α−1."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Matrix
from tsne_cli.engine.native import helper

ONE = np.float32(1)
# 2 atanh(s) / ln 2 in powers of s², and 2^f in powers of f, highest first.
LOG_SERIES = tuple(np.float32(2 / np.log(2) / odd) for odd in (9, 7, 5, 3, 1))
EXP_SERIES = tuple(np.float32(np.log(2) ** n / np.prod(range(1, n + 1))) for n in range(6, -1, -1))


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
        kernel = sources[3, source] * (_power(base, -dof) if raised else inverse)
        closeness += kernel
        force_x += kernel * inverse * dx
        force_y += kernel * inverse * dy
        force_z += kernel * inverse * dz
    return closeness, force_x, force_y, force_z


@helper
def _power(base: Any, exponent: Any) -> Any:
    """For a base from 1 and a negative exponent. The C library's `pow` would not vectorise."""
    bits = np.float32(base).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    logarithm = np.float32(np.int32(bits >> 23) - 127) + ratio * _series(LOG_SERIES, ratio * ratio)
    doublings = max(exponent * logarithm, np.float32(-60))
    whole = np.int32(doublings - np.float32(0.5))
    scale = np.int32((whole + 127) << 23).view(np.float32)
    return scale * _series(EXP_SERIES, doublings - np.float32(whole))


@helper
def _series(coefficients: Any, x: Any) -> Any:
    total = np.float32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
