"""The forces. A map is held as `axes`, with a row for each axis and a column for each point."""

from functools import lru_cache, partial

import numpy as np
import torch

from tsne_cli.arrays import Array, offsets_of
from tsne_cli.engine.affinities.entries import column_bits, weight_of
from tsne_cli.engine.affinities.symmetric import SparseP
from tsne_cli.engine.affinities.tiles import TILE, Tiles
from tsne_cli.engine.devices import ArrayOrTensor, Tensor
from tsne_cli.engine.forces.fft import MOST_GRIDS, Mesh, kernel_spectrum
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.forces.repulsion import PRECISE, ROUGH, spacing_scale
from tsne_cli.engine.forces.splines import CUBIC
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.tensors import Device

# A row's entries are summed this many at a time, so that few sums compete for its total.
RUN = 8
# A node of the grid, with its padding and its transforms, costs about this many pairs.
PAIRS_PER_NODE = 16
# For the copies of a small grid. Millions of charges on one node would queue, and round badly.
COPIED_NODES = 2**20


def pull(offsets: ArrayOrTensor, weights: ArrayOrTensor, dof: float, axis: int) -> ArrayOrTensor:
    """Σ w (yᵢ−yⱼ) / u and Σ w / u along an axis of the weights. Overwrites the offsets."""
    pulls = weights / _bases(offsets, dof)
    offsets *= pulls
    return offsets.sum(axis + 1), pulls.sum(axis)


def push(axes: ArrayOrTensor, rows: ArrayOrTensor, dof: float) -> ArrayOrTensor:
    """Σ k (yᵢ−yⱼ) / u and Σ k for some rows, over all others."""
    offsets = axes[:, rows, None] - axes[:, None]
    kernel = (bases := _bases(offsets, dof)) ** -dof
    offsets *= kernel / bases
    return offsets.sum(2), kernel.sum(1) - 1


def _bases(offsets: ArrayOrTensor, dof: float) -> ArrayOrTensor:
    squares = (offsets * offsets).sum(0)
    squares /= dof
    squares += 1
    return squares


class DeviceForces:
    def __init__(self, weights: Array | SparseP, plan: Plan, device: Device) -> None:
        self._plan, self._device = plan, device
        self._grid = DeviceGrid(plan.dof, device)
        self._fine: FullP | TiledP
        self._coarse: FullP | TiledP
        if isinstance(weights, SparseP):
            self._fine = self._coarse = TiledP(weights.fine, plan.rows, device)
            if weights.coarse[0] is not weights.fine[0]:
                self._coarse = TiledP(weights.coarse, plan.rows, device)
        else:
            self._fine = self._coarse = FullP(weights, device)

    def on(self, axes: Tensor, box: Array, precise: bool, coarse: bool) -> Forces:
        """`box` has the lowest coordinates, then the highest. Z stays on the device."""
        dof, rows = self._plan.dof, self._plan.rows
        attraction, stiffness = (self._coarse if coarse else self._fine).attract(axes, dof)
        if mesh := self.mesh(box, precise):
            repulsion, z = self._grid(axes, mesh)
        else:
            parts = (push(axes, block, dof) for block in self._device.blocks(rows, axes.numel()))
            repulsion, closeness = _joined(parts, -1)
            z = closeness.sum()
        return Forces(attraction.T, repulsion.T, stiffness, z)

    def mesh(self, box: Array, precise: bool) -> Mesh | None:
        """A tree does not suit tensors. So a sparse map gets a fine grid, or else all pairs."""
        plan = self._plan
        if plan.method == "exact" or plan.dims > 2:
            return None
        box, scale = np.pad(box, [(0, 0), (0, 2 - plan.dims)]), spacing_scale(plan.dims, plan.dof)
        rough, fine = (Mesh.over(box, scale * each.spacing) for each in (ROUGH, PRECISE))
        if not precise and rough.has_at_most(ROUGH.nodes_per_row * plan.rows):
            return rough
        return fine if fine.has_at_most(plan.rows**2 / PAIRS_PER_NODE) else None


def _joined(parts: Tensor, axis: int) -> list[Tensor]:
    return [torch.cat(each, axis) for each in zip(*parts, strict=True)]


class FullP:
    def __init__(self, joint: Array, device: Device) -> None:
        self._joint, self._device = device.put(joint), device

    def attract(self, axes: Tensor, dof: float) -> list[Tensor]:
        blocks = self._device.blocks(len(self._joint), axes.numel())
        parts = (pull(axes[:, b, None] - axes[:, None], self._joint[b], dof, 1) for b in blocks)
        return _joined(parts, -1)


class TiledP:
    """The host's tiles, cut into runs of one length, so that all are one tensor."""

    def __init__(self, parts: list[Tiles], rows: int, device: Device) -> None:
        self._device, bits = device, column_bits(rows)
        lines = np.hstack([np.diff(part.offsets) for part in parts]) // TILE
        firsts, runs = offsets_of(lines), -(-lines // RUN)
        tiles = np.arange(len(lines)).repeat(runs)
        starts = firsts[tiles] + RUN * (np.arange(len(tiles)) - offsets_of(runs)[tiles])
        picked = starts + np.arange(RUN)[:, None]
        picked[picked >= firsts[tiles + 1]] = firsts[-1]  # A line of zeros follows the last.
        words = [*(part.entries for part in parts), np.zeros(TILE, np.uint32)]
        entries = torch.cat([device.put(each) for each in words]).view(-1, TILE)[device.put(picked)]
        self._columns = entries & (1 << bits) - 1
        levels = entries.bitwise_right_shift_(bits).bitwise_and_((1 << 32 - bits) - 1)
        self._weights = levels.float().square_().mul_(weight_of(1 << bits, bits) / (2 * rows))
        owners, slots = np.hstack([part.rows for part in parts]), np.empty(rows, np.int32)
        slots[owners] = np.arange(len(owners))
        self._owners = device.put(owners.reshape(-1, TILE))
        self._tiles, self._slots = device.put(tiles), device.put(slots)

    def attract(self, axes: Tensor, dof: float) -> tuple[Tensor, Tensor]:
        own = _at(axes, self._owners)
        sums = axes.new_zeros(len(axes) + 1, *self._owners.shape)
        for runs in self._device.blocks(len(self._tiles), len(axes) * RUN * TILE):
            offsets = _at(axes, self._columns[:, runs]).sub_(own[:, None, self._tiles[runs]])
            towards, stiffness = pull(offsets, self._weights[:, runs], dof, 0)
            sums.index_add_(1, self._tiles[runs], torch.cat([-towards, stiffness[None]]))
        sums = _at(sums.flatten(1), self._slots)
        return sums[:-1], sums[-1]


def _at(axes: Tensor, points: Tensor) -> Tensor:
    """Unlike `axes[:, points]`, this takes indices of 32 bits as they are."""
    return axes.index_select(1, points.flatten()).view(len(axes), *points.shape)


class DeviceGrid:
    """As `FftRepulsion`."""

    def __init__(self, dof: float, device: Device) -> None:
        self._cubic, self._steps = device.put(CUBIC[..., None]), device.put(np.arange(4)[:, None])
        self._spectrum = lru_cache(2)(partial(_spectrum_on, device, dof))

    def __call__(self, axes: Tensor, mesh: Mesh) -> tuple[Tensor, Tensor]:
        (dims, rows), (_, spacing, height, width) = axes.shape, mesh
        places = torch.constant_pad_nd(axes - axes.amin(1, True), (0, 0, 0, 2 - dims)) / spacing
        corners, t, (a, b, c, d) = places.int()[:, None], places.frac()[:, None], self._cubic
        (down, across), slopes = a + t * (b + t * (c + t * d)), b + t * (2 * c + t * (3 * d))
        nodes = width * (corners[0] + self._steps)[:, None] + (corners[1] + self._steps)

        copies = min(COPIED_NODES // (height * width) + 1, MOST_GRIDS)
        grids = torch.arange(rows, dtype=torch.int32, device=axes.device) % copies * height * width
        charges = axes.new_zeros(copies * height * width)
        charges.index_add_(0, (nodes + grids).flatten(), (down[:, None] * across).flatten())
        charges = charges.view(copies, height, width).sum(0)

        kernel, baseline = self._spectrum(*mesh.padded, spacing)
        field = torch.fft.irfft2(torch.fft.rfft2(charges, mesh.padded) * kernel, mesh.padded)
        field = field[:height, :width].contiguous()
        values = _at(field.view(1, -1), nodes)[0]
        slopes[0] *= (values * across).sum(1)
        slopes[1] *= (values * down[:, None]).sum(0)
        z = (charges * field).sum() + (baseline * rows**2 - rows)
        return slopes[:dims].sum(1) * (-0.5 / spacing), z


def _spectrum_on(
    device: Device, dof: float, height: int, width: int, spacing: float
) -> tuple[Tensor, float]:
    spectrum, baseline = kernel_spectrum(height, width, spacing, dof)
    return device.put(spectrum), baseline
