"""Repulsion from one field: with φ(y) = Σⱼ 1 / (1+‖y−yⱼ‖²), the force is −½∇φ and Z = Σφ(yᵢ) − n.

Unit charges are spread on a grid with cubic B-splines, convolved with the kernel by FFT, and read
back through the splines and their derivatives.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from tsne_cli.engine.arrays import Array, Floats, Matrix, slices
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.pool import Pool

FEWEST_CELLS = 64
MOST_CELLS = 2048
SPLINE_MARGIN = 5
GATHERED_ROWS = 8192
# Lengths whose double has only small prime factors, so that the FFT is quick.
FFT_SIZES = sorted(odd << shift for odd in (8, 9, 10, 12, 15) for shift in range(1, 10))


class Grid:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def repel(self, points: Matrix, box: Matrix, spacing: float, forces: Matrix) -> float:
        """Fill `forces` for the points within `box`, and return Z."""
        extent = box[1].astype(np.float64) - box[0]
        spacing = _fit_spacing(spacing, float(extent.max()))
        height, width = (int(length / spacing) + SPLINE_MARGIN for length in extent)
        frame = np.array([*box[0], 1 / spacing], np.float32)

        charges = np.zeros((height, width), np.float32)
        # A cell adds its points in row order whichever strip holds it, so any cut gives one result.
        strips = slices(height, math.ceil(height / max(self._pool.threads // 2, 1)))
        self._pool.map(lambda strip: spread(points, frame, strip.start, charges[strip]), strips)
        padded = tuple(2 * next(n for n in FFT_SIZES if n >= size) for size in charges.shape)
        kernel, baseline = _kernel_spectrum(*padded, spacing)
        field = self._convolve(charges, kernel)
        blocks = slices(len(points), GATHERED_ROWS)
        totals = self._pool.map(lambda b: gather(points[b], frame, field, forces[b]), blocks)
        return sum(totals) + baseline * len(points) ** 2 - len(points)

    def _convolve(self, charges: Matrix, kernel: Array) -> Matrix:
        """Padded twofold against wrapping round, but the padding's rows are never transformed."""
        height, width = len(kernel), 2 * (kernel.shape[1] - 1)
        spectrum = np.empty((len(charges), width // 2 + 1), np.complex64)
        field = np.empty((len(charges), width), np.float32)

        def forward(rows: slice) -> None:
            padded = field[rows]
            padded[:, : charges.shape[1]], padded[:, charges.shape[1] :] = charges[rows], 0
            np.fft.rfft(padded, out=spectrum[rows], norm="ortho")

        def multiply(columns: slice) -> None:
            padded = np.zeros((height, columns.stop - columns.start), np.complex64)
            padded[: len(charges)] = spectrum[:, columns]
            np.fft.fft(padded, axis=0, out=padded, norm="ortho")
            padded *= kernel[:, columns]
            np.fft.ifft(padded, axis=0, out=padded, norm="ortho")
            spectrum[:, columns] = padded[: len(charges)]

        def backward(rows: slice) -> None:
            np.fft.irfft(spectrum[rows], out=field[rows], norm="ortho")

        self._pool.map(forward, slices(len(charges), 64))
        self._pool.map(multiply, slices(spectrum.shape[1], 48))
        self._pool.map(backward, slices(len(charges), 64))
        return field


def bounding_box(points: Matrix) -> Matrix:
    """The lowest x and y, then the highest."""
    coordinates = np.ascontiguousarray(points.T)
    return np.array([coordinates.min(axis=1), coordinates.max(axis=1)])


def _fit_spacing(wanted: float, extent: float) -> float:
    """Finer for a small map and coarser for a vast one, in steps, so that spectra are reused."""
    extent = max(extent, 1e-6)
    if extent < wanted * FEWEST_CELLS:
        return float(2 ** (math.floor(2 * math.log2(extent / FEWEST_CELLS)) / 2))
    return max(wanted, float(2 ** (math.ceil(2 * math.log2(extent / MOST_CELLS)) / 2)))


@lru_cache(maxsize=4)
def _kernel_spectrum(height: int, width: int, spacing: float) -> tuple[Array, float]:
    """Of the kernel less a baseline, divided by the splines' spectrum for spreading and gathering.

    Across a tiny map the kernel is all but 1, and float32 would lose what it varies by.
    """
    y, x = (np.fft.fftfreq(n, 1 / (n * spacing))[: n // 2 + 1] for n in (height, width))
    quadrant = 1 / (1 + y[:, None] ** 2 + x**2)
    baseline = float(quadrant.min())
    # The kernel is even, so its transform is the inverse real one of a quadrant.
    spectrum = np.fft.irfft((quadrant - baseline).astype(np.complex64))[:, : len(x)]
    spectrum = np.fft.irfft(spectrum.astype(np.complex64), axis=0) * (height * width)
    down, across = ((2 + np.cos(2 * np.pi * np.arange(n) / n)) / 3 for n in (height, width))
    return np.asarray(spectrum / np.outer(down, across[: len(x)]) ** 2, np.complex64), baseline


@Kernel
def spread(points: Matrix, frame: Floats, first_row: int, charges: Matrix) -> None:
    """Add the points' charges to a strip of the grid that starts at `first_row`."""
    for point in range(len(points)):
        top, down = _locate(points[point, 0], frame[0], frame[2])
        top -= first_row
        if -4 < top < len(charges):
            left, across = _locate(points[point, 1], frame[1], frame[2])
            row_weights, weights = _spline(down), _spline(across)
            for row in range(4):
                if 0 <= top + row < len(charges):
                    for column in range(4):
                        charges[np.uint64(top + row), np.uint64(left + column)] += (
                            row_weights[row] * weights[column]
                        )


@Kernel
def gather(points: Matrix, frame: Floats, field: Matrix, forces: Matrix) -> float:
    """Fill `forces` with −½∇φ, and return the sum of φ over the points."""
    total = 0.0
    for point in range(len(points)):
        top, down = _locate(points[point, 0], frame[0], frame[2])
        left, across = _locate(points[point, 1], frame[1], frame[2])
        row_weights, row_slopes = _spline(down), _spline_slope(down)
        weights, slopes = _spline(across), _spline_slope(across)
        value = slope_down = slope_across = np.float32(0)
        for column in range(4):
            blend = blend_slope = np.float32(0)
            for row in range(4):
                node = field[np.uint64(top + row), np.uint64(left + column)]
                blend += row_weights[row] * node
                blend_slope += row_slopes[row] * node
            value += weights[column] * blend
            slope_down += weights[column] * blend_slope
            slope_across += slopes[column] * blend
        scale = np.float32(-0.5) * frame[2]
        forces[point, 0], forces[point, 1] = scale * slope_down, scale * slope_across
        total += float(value)
    return total


@helper
def _locate(coordinate: Any, start: Any, cells_per_unit: Any) -> tuple[Any, Any]:
    """The first of the four nodes around a coordinate, and how far past the second it lies."""
    position = (coordinate - start) * cells_per_unit
    node = np.int32(position)
    return np.int64(node), position - np.float32(node)


@helper
def _spline(t: Any) -> tuple[Any, Any, Any, Any]:
    s, sixth, half = np.float32(1) - t, np.float32(1 / 6), np.float32(0.5)
    return (
        sixth * s * s * s,
        np.float32(2 / 3) + t * t * (half * t - np.float32(1)),
        np.float32(2 / 3) + s * s * (half * s - np.float32(1)),
        sixth * t * t * t,
    )


@helper
def _spline_slope(t: Any) -> tuple[Any, Any, Any, Any]:
    s, half, two = np.float32(1) - t, np.float32(0.5), np.float32(2)
    return (
        -half * s * s,
        t * (np.float32(1.5) * t - two),
        s * (two - np.float32(1.5) * s),
        half * t * t,
    )
