"""Repulsion from one field: with φ(y) = Σⱼ k(y−yⱼ), the force is −½∇φ and Z = Σφ(yᵢ) − n.

Unit charges are spread on a grid with cubic B-splines, convolved with the kernel by FFT, and read
back through the splines and their derivatives.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix, slices
from tsne_cli.engine.forces.splines import bound, gather, spread
from tsne_cli.threads import Pool

# Along a map's longer side. Fewer would blur a young map, and more make the FFT dearer than a tree.
FEWEST_NODES, MOST_NODES = 64, 4096
# A cubic spline covers four nodes, and rounding may add one.
SPLINE_MARGIN = 5
BLOCK_ROWS = 2**15
# Clearing and adding up the blocks' grids should cost little beside spreading the points.
NODES_PER_SPREAD_ROW, MOST_GRIDS = 2, 128
# Lengths whose double has only small prime factors, so that the FFT is quick.
FFT_SIZES = sorted(odd << shift for odd in (8, 9, 10, 12, 15) for shift in range(1, 10))


class Mesh(NamedTuple):
    """Where the nodes lie. `corner` is the points' lowest x and y."""

    corner: Array
    spacing: float
    height: int
    width: int

    @staticmethod
    def around(points: Matrix, spacing: float, pool: Pool) -> Mesh:
        blocks = slices(len(points), 4 * BLOCK_ROWS)
        corners, box = np.empty((len(blocks), 2, 2), np.float32), np.empty((2, 2), np.float32)
        pool.map(lambda block: bound(points[blocks[block]], corners[block]), range(len(blocks)))
        bound(corners.reshape(-1, 2), box)
        return Mesh.over(box, spacing)

    @staticmethod
    def over(box: Array, spacing: float) -> Mesh:
        extent = box[1].astype(np.float64) - box[0]
        # Finer for a small map, in steps, so that spectra are reused.
        finer = max(float(extent.max()), 1e-6) / FEWEST_NODES
        if finer < spacing:
            spacing = 2 ** (math.floor(2 * math.log2(finer)) / 2)
        return Mesh(box[0], spacing, *(int(length / spacing) + SPLINE_MARGIN for length in extent))

    def has_at_most(self, nodes: float) -> bool:
        return self.height * self.width <= nodes and max(self.height, self.width) <= MOST_NODES

    @property
    def padded(self) -> tuple[int, ...]:
        """The shape of the FFT."""
        return tuple(
            2 * next(n for n in FFT_SIZES if n >= size) for size in (self.height, self.width)
        )


class FftRepulsion:
    def __init__(self, dof: float, pool: Pool) -> None:
        self._dof, self._pool = dof, pool

    def __call__(self, points: Matrix, mesh: Mesh, forces: Matrix) -> float:
        """Fill `forces` and return Z."""
        corner, spacing, height, width = mesh
        frame = np.array([*corner, 1 / spacing], np.float32)
        charges = self._spread(points, frame, height, width)
        kernel, baseline = kernel_spectrum(*mesh.padded, spacing, self._dof)
        field = self._convolve(charges, kernel)
        blocks = slices(len(points), BLOCK_ROWS)
        self._pool.map(lambda b: gather(points[b], frame, field, forces[b]), blocks)
        # Spreading and gathering share their weights, so Σφ(yᵢ) is a sum over the nodes.
        potential = np.vecdot(charges, field[:, :width]).sum(dtype=np.float64)
        return float(potential) + baseline * len(points) ** 2 - len(points)

    def _spread(self, points: Matrix, frame: Array, height: int, width: int) -> Matrix:
        """Each block of points has a grid of its own, so that no two threads add to one node."""

        def of_block(block: slice) -> Matrix:
            charges = np.zeros((height, width), np.float32)
            spread(points[block], frame, charges)
            return charges

        size = max(
            BLOCK_ROWS, height * width // NODES_PER_SPREAD_ROW, -(-len(points) // MOST_GRIDS)
        )
        total, *others = self._pool.map(of_block, slices(len(points), size))

        def add_up(strip: slice) -> None:
            for other in others:
                total[strip] += other[strip]

        self._pool.map(add_up, slices(height, max(2**16 // width, 1)) if others else [])
        return total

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


@lru_cache(maxsize=2)
def kernel_spectrum(height: int, width: int, spacing: float, dof: float) -> tuple[Array, float]:
    """Of the kernel less a baseline, divided by the splines' spectrum for spreading and gathering.

    Across a tiny map the kernel is all but 1, and float32 would lose what it varies by.
    """
    y, x = (np.fft.fftfreq(n, 1 / (n * spacing))[: n // 2 + 1] for n in (height, width))
    quadrant = (1 + (y[:, None] ** 2 + x**2) / dof) ** -dof
    baseline = float(quadrant.min())
    # The kernel is even, so its transform is the inverse real one of a quadrant.
    spectrum = np.fft.irfft((quadrant - baseline).astype(np.complex64))[:, : len(x)]
    spectrum = np.fft.irfft(spectrum.astype(np.complex64), axis=0)
    down, across = (
        np.float32(n) / np.square((2 + np.cos(2 * np.pi * np.arange(n) / n)) / 3, dtype=np.float32)
        for n in (height, width)
    )
    spectrum *= down[:, None]
    spectrum *= across[: len(x)]
    return spectrum, baseline
