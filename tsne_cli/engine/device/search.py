"""The search in cells and the calibration. The host makes the cells, and the device scans them."""

import numpy as np
import torch

from tsne_cli.arrays import Array, IndexMatrix, Indices, Matrix, sample_rows, slices
from tsne_cli.engine.affinities.calibration import Calibration, calibrate
from tsne_cli.engine.device.checks import CHECKED_ROWS, ROUNDING, check_close
from tsne_cli.engine.devices import Tensor
from tsne_cli.engine.neighbors.cells.index import CellIndex
from tsne_cli.engine.neighbors.cells.scan import JITTER, TINY
from tsne_cli.engine.neighbors.distances import as_squared, squared_offsets
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.search import MOST_EXACT_ROWS, CellSearch, Search
from tsne_cli.engine.neighbors.spaces import Coordinates, Space
from tsne_cli.engine.neighbors.sparse_rows import SparseRows
from tsne_cli.engine.tensors import Device
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option

# Queries that share one product with a cell's rows.
TOGETHER = 64
# The host thins one block's neighbours while the device finds the next one's.
BLOCK_NEIGHBORS = 2**22
# The host picks its cells by estimates, so the two may differ in the last few that they probe.
MOST_MISSED = 0.05


def search_on(device: Device, space: Space, k: int) -> Search:
    """Given distances need no search, and a few thousand rows are not worth sending."""
    if isinstance(space, SparseRows) and space.rows > MOST_EXACT_ROWS:
        raise TsneError(
            f"{option('device', device.name)} cannot search sparse rows",
            f"Reduce them with {option('pca', 50)}, or use {option('device', 'cpu')}.",
        )
    if isinstance(space, Coordinates):
        size = space.rows * space.rows_at(slice(1)).nbytes
        device.require_memory(size, f"Searching {space.rows:,} rows")
    search = space.search(k)
    return DeviceSearch(search, device) if isinstance(search, CellSearch) else search


class DeviceSearch(CellSearch):
    """Takes over a search's cells, probes and strays."""

    def __init__(self, host: CellSearch, device: Device) -> None:
        vars(self).update(vars(host))
        self._host_index, self._device = self._index, device
        with device.working():
            self._index = DeviceIndex(self._index, device)
        rows = len(self.order)
        self.blocks = slices(rows, -(-rows // (rows * self._k // BLOCK_NEIGHBORS + 1)))

    def _nearest(self, queries: Matrix, places: Indices, tolerance: float) -> Neighbors:
        with self._device.working():
            found = self._index.nearest(queries, places, self._k, self._probes)
        some = sample_rows(len(places), CHECKED_ROWS)
        self._check(places[some], found.at(some))
        return found

    def _check(self, places: Indices, found: Neighbors) -> None:
        index, indices = self._host_index, found.indices.astype(np.int64)
        rows = index.rows_at(places)
        true = squared_offsets(index.rows_at(found.indices) - rows[:, None], self._metric)
        unit = true.max(axis=1, keepdims=True) + TINY
        check_close(self._device, "distances", found.distances / unit, true / unit, ROUNDING)
        furthest = index.nearest(rows, places, self._k, self._probes).distances.max(axis=1)
        is_right = (true <= furthest[:, None] * (1 + ROUNDING)) & (indices != places[:, None])
        is_right &= np.diff(indices, prepend=-1) > 0
        check_close(self._device, "neighbours", is_right.mean(), np.ones(1), MOST_MISSED)


class DeviceIndex(CellIndex):
    """Holds the rows on the device, cell by cell. Its queries are tensors."""

    def __init__(self, host: CellIndex, device: Device) -> None:
        vars(self).update(vars(host))
        self._of_centres = host._of_centres and DeviceIndex(host._of_centres, device)
        self._device, self._centres = device, device.put(host.codes.centres)
        self._rows = self._centres.new_empty(len(self.order), self._centres.shape[1])
        for block in device.blocks(len(self.order), 16 * self._rows.shape[1]):
            self._rows[block] = device.put(host.rows_at(block))
        # Every cell is padded to the size of the largest, with rows that are infinitely far.
        places = self.edges[:-1, None] + np.arange(np.diff(self.edges).max())
        self._padding = device.put(np.where(places < self.edges[1:, None], 0, np.inf))
        self._places = device.put(np.minimum(places, len(self.order) - 1))
        self._jitter = device.put(
            np.random.default_rng(0).choice(JITTER, (TOGETHER, len(places.T)))
        )

    def rows_at(self, places: slice | Indices) -> Tensor:
        return self._rows[places]

    def _batch_rows(self, k: int, probes: int) -> int:
        """Each query has a line of distances, then its neighbours' offsets."""
        widest = max(min(probes, self.cells) * self._places.shape[1], k * self._rows.shape[1])
        return max(self._device.block // widest, 16 * TOGETHER)

    def _search(
        self,
        queries: Tensor,
        own_places: Indices,
        k: int,
        cells: IndexMatrix,
        tolerance: float | None,
    ) -> tuple[Neighbors, Array, Array]:
        device, slots = self._device, self._places.shape[1]
        if cells.shape[1] * slots <= k:
            none = np.zeros(len(queries))
            return Neighbors.empty(len(queries), k), none, none
        probed = device.put(cells)
        estimates, at = self._scan(queries, probed, tolerance is None).topk(k + 1, largest=False)
        places = self._places[probed.gather(1, at // slots), at % slots]
        estimates.masked_fill_(places == device.put(own_places)[:, None], torch.inf)
        estimates, at = estimates.topk(k, largest=False)
        places, at = places.gather(1, at).sort()
        sums = torch.empty_like(estimates)
        for some in device.blocks(len(queries), k * queries.shape[1]):
            offsets = self._rows[places[some]].sub_(queries[some, None])
            sums[some] = (offsets.abs_() if self._metric == "manhattan" else offsets.square_()).sum(
                2
            )
        errors = (estimates.gather(1, at) - sums).abs().amax(1) / sums.amax(1)
        found = device.read(places).view(np.uint32), as_squared(device.read(sums), self._metric)
        return Neighbors(*found), device.read(estimates[:, -1].isfinite()), device.read(errors)

    def _scan(self, queries: Tensor, probed: Tensor, by_subtracting: bool) -> Tensor:
        """For each query, the sums of its offsets to the rows of each of its cells."""
        visits, (_, slots), width = probed.numel(), self._places.shape, queries.shape[1]
        sums = queries.new_empty(visits + 1, slots)
        groups = _in_groups(probed.flatten())
        for block in self._device.blocks(len(groups), max(slots, TOGETHER) * max(width, TOGETHER)):
            cells = probed.flatten()[groups[block, 0]]
            asking = queries[groups[block].clamp_max(visits - 1) // probed.shape[1]]
            rows, padding = self._rows[self._places[cells]], self._padding[cells]
            if by_subtracting:
                power = 1 if self._metric == "manhattan" else 2
                part = torch.cdist(asking, rows, power, "donot_use_mm_for_euclid_dist").pow_(power)
                part += padding[:, None]
            else:  # From the cell's centre, float32 is precise enough.
                asking, rows = (each.sub_(self._centres[cells, None]) for each in (asking, rows))
                part = asking.square().sum(2)[..., None] + (rows.square().sum(2) + padding)[:, None]
                part.baddbmm_(asking, rows.mT, alpha=-2)
            sums[groups[block]] = part.clamp_min_(TINY).mul_(self._jitter)
        return sums[:-1].view(len(queries), -1)


def _in_groups(cells: Tensor) -> Tensor:
    """The visits' numbers, in lines that go to one cell each. The next number fills the gaps."""
    cells, visits = cells.sort(stable=True)
    turns = torch.arange(len(cells), device=cells.device) - torch.searchsorted(cells, cells)
    lines = (turns % TOGETHER == 0).cumsum(0) - 1
    groups = visits.new_full((int(lines[-1]) + 1, TOGETHER), len(visits))
    groups[lines, turns % TOGETHER] = visits
    return groups


def calibrate_on(device: Device, distances: Matrix, perplexity: float) -> Calibration:
    with device.working():
        found = Calibration(*map(device.read, calibrate(device.put(distances), perplexity)))
    some = sample_rows(len(distances), CHECKED_ROWS)
    true = calibrate(distances[some], perplexity).affinities
    check_close(device, "affinities", found.affinities[some], true, ROUNDING)
    return found
