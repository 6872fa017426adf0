"""Powers for kernels. The C library's would not vectorise, and stored code cannot call them."""

from typing import Any

import numpy as np

from tsne_cli.engine.native import helper

# 2 atanh(s) / ln 2 in powers of s², and 2^f in powers of f, highest first.
LOG_SERIES = tuple(np.float32(2 / np.log(2) / odd) for odd in (9, 7, 5, 3, 1))
EXP_SERIES = tuple(np.float32(np.log(2) ** n / np.prod(range(1, n + 1))) for n in range(6, -1, -1))


@helper
def power(base: Any, exponent: Any) -> Any:
    """For a base from 1 and a negative exponent."""
    bits = np.float32(base).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    logarithm = np.float32(np.int32(bits >> 23) - 127) + ratio * _series(LOG_SERIES, ratio * ratio)
    return power_of_two(exponent * logarithm)


@helper
def power_of_two(exponent: Any) -> Any:
    """For an exponent up to 0. Below −60 it gives 2^−60, so that no product of two is subnormal."""
    exponent = max(exponent, np.float32(-60))
    whole = np.int32(exponent - np.float32(0.5))
    scale = np.int32((whole + 127) << 23).view(np.float32)
    return scale * _series(EXP_SERIES, exponent - np.float32(whole))


@helper
def _series(coefficients: Any, x: Any) -> Any:
    total = np.float32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
