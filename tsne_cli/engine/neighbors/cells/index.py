"""Finding any query's nearest rows, among those of the cells whose centres are nearest to it.

Those centres are found in the same way, by an index of the centres. So a query is never compared
with all of either.
"""

from collections.abc import Callable

import numpy as np

from tsne_cli.arrays import Array, IndexMatrix, Indices, Matrix, aligned_zeros, slices
from tsne_cli.engine.neighbors.cells.codes import LANES, SQUARED_LENGTH, TILE, encode, scratch_for
from tsne_cli.engine.neighbors.cells.kmeans import (
    LARGEST_CELL,
    Cells,
    grouped_by,
    split_into_cells,
    split_regions,
)
from tsne_cli.engine.neighbors.cells.scan import (
    MOST_QUERIES,
    QUERY_BITS,
    TOGETHER,
    scan_codes,
    scan_rows,
)
from tsne_cli.engine.neighbors.cells.shortlists import Shortlists, choose, measure, safe_reach
from tsne_cli.engine.neighbors.distances import PANEL, as_squared
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.neighbors.top_k import FAR
from tsne_cli.matrices import squared_lengths
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool

# The place of a query that is none of the rows.
OUTSIDE = np.uint32(2**32 - 1)
# An estimate that is off by this share of a query's furthest distance may have hidden a neighbour,
# as happens in a tight group that is far from its cell's centre.
LARGEST_ERROR = 0.25
# Queries go in batches that share the cells they read, but whose shortlists fit in cache.
LISTED_NEIGHBORS, SHARED_PROBES = 2**17, 40
# Centres are fewer than rows, and only the nearest matter much, so fewer probes find them.
CENTRE_SHARE, CENTRE_EXTRA, HOME_PROBES = 0.35, 5, 12


def batch_rows(k: int, probes: int) -> int:
    listed = LISTED_NEIGHBORS * max(probes, SHARED_PROBES) // SHARED_PROBES
    return min(max(listed // k, 16), MOST_QUERIES)


class CellIndex:
    """Rows are numbered by their place in `order`."""

    def __init__(
        self, matrix: Matrix, cells: Cells, pool: Pool, metric: Metric = "euclidean"
    ) -> None:
        self.order, self.edges = cells
        self.cells, self._matrix, self._metric = len(cells.edges) - 1, matrix, metric
        self.codes = encode(matrix, cells, pool)
        lengths = self.codes.terms.reshape(-1, 3, TILE)[:, SQUARED_LENGTH]
        # About each row's squared distance from its cell's centre.
        self.reaches = lengths[lengths < FAR]
        self._numbers = np.arange(len(self.order) + LANES, dtype=np.uint32)
        centres, self._of_centres = self.codes.centres, None
        if self.cells > 1:
            self._of_centres = CellIndex(centres, split_into_cells(centres, pool), pool)

    def rows_at(self, places: slice | Indices) -> Matrix:
        return self._matrix.take(self.order[places], axis=0)

    def nearest(
        self,
        queries: Matrix,
        own_places: Indices,
        k: int,
        probes: int,
        tolerance: float = 0,
    ) -> Neighbors:
        """Among the rows of `probes` cells, ascending. No query's result depends on another's.

        Distances may be estimates, if those err by less than `tolerance` of the furthest.
        """
        if len(queries) > (most := self._batch_rows(k, probes)):
            batches = slices(len(queries), most)
            return Neighbors.stack(
                self.nearest(queries[b], own_places[b], k, probes, tolerance) for b in batches
            )
        cells = self.cells_near(queries, probes, int(CENTRE_SHARE * probes) + CENTRE_EXTRA)
        estimated = None if self._metric == "manhattan" else tolerance
        found, counts, errors = self._search(queries, own_places, k, cells, estimated)
        if (lost := np.flatnonzero((errors > LARGEST_ERROR) & (counts > 0))).size:
            found.put(lost, self._search(queries[lost], own_places[lost], k, cells[lost], None)[0])
        if (short := np.flatnonzero(counts == 0)).size:
            found.put(
                short, self.nearest(queries[short], own_places[short], k, 4 * probes, tolerance)
            )
        return found

    def homes(self, queries: Matrix) -> Indices:
        """The cell whose centre is nearest to each."""
        return self.cells_near(queries, 1)[:, 0]

    def regrouped(self, pool: Pool) -> CellIndex:
        """After a step of k-means over all cells at once. They were made region by region."""
        blocks = slices(len(self.order), MOST_QUERIES)
        homes = np.hstack(pool.map(lambda b: self.homes(self.rows_at(b)), blocks))
        cells = split_regions(self._matrix, grouped_by(self.order, homes), pool)
        return CellIndex(self._matrix, cells, pool, self._metric)

    def probes_needed(self, queries: Matrix, wanted: IndexMatrix, pool: Pool) -> Array:
        """For each query to find each of its wanted rows, which are numbered as in the matrix."""
        cell_of = np.empty(len(self._matrix), np.uint32)
        cell_of[self.order] = self._numbers[: self.cells].repeat(np.diff(self.edges))

        def ranks(query: int) -> Array:
            distances = squared_lengths(self.codes.centres - queries[query])
            return np.asarray(
                np.sort(distances).searchsorted(distances[cell_of[wanted[query]]], "right")
            )

        return np.hstack(pool.map(ranks, range(len(queries))))

    def cells_near(self, queries: Matrix, count: int, probes: int = HOME_PROBES) -> IndexMatrix:
        if count >= self.cells or not (index := self._of_centres):
            return np.broadcast_to(self._numbers[: self.cells], (len(queries), self.cells))
        found = index.nearest(queries, np.full(len(queries), OUTSIDE), count, probes, LARGEST_ERROR)
        return index.order[found.indices]

    def _batch_rows(self, k: int, probes: int) -> int:
        return batch_rows(k, probes)

    def _search(
        self,
        queries: Matrix,
        own_places: Indices,
        k: int,
        cells: IndexMatrix,
        tolerance: float | None,
    ) -> tuple[Neighbors, Array, Array]:
        """With how many were found, which is 0 if there are too few, and the estimates' errors.

        With no `tolerance`, it reads the rows themselves and not their codes.
        """
        visits = (cells << QUERY_BITS | np.arange(len(queries), dtype=np.uint32)[:, None]).ravel()
        visits.sort()
        lists, found = Shortlists.empty(len(queries), k), Neighbors.empty(len(queries), k)
        scanned = queries, visits, self.edges, self._numbers, *lists
        squares = self._metric != "manhattan"
        if tolerance is None:
            panel = np.zeros((queries.shape[1], PANEL), np.float32)
            rows = self._for_kernel(lambda: self._places_in(np.unique(cells)))
            scan_rows.bind(*scanned, *rows)(own_places, squares, panel, np.empty(PANEL, np.float32))
        else:
            products = aligned_zeros((TOGETHER, LARGEST_CELL), np.uint32)
            terms = np.empty((TOGETHER, 2), np.float32)
            scan_codes.bind(*scanned, *self.codes)(*scratch_for(queries, TOGETHER), products, terms)
        choose(*lists, own_places, found.indices)
        errors = np.empty(len(queries), np.float32)
        chosen = found.indices, lists.estimates

        def doubtful() -> Indices:
            """With a margin, as the kernel may round otherwise."""
            safe = safe_reach(tolerance or 0, 0.99 * lists.estimates[:, :k].max(axis=1))
            return np.unique(found.indices[self.reaches[found.indices] >= safe[:, None]])

        rows = self._for_kernel(doubtful)
        measure(
            queries, *rows, self.reaches, *chosen, squares, tolerance or 0, found.distances, errors
        )
        found = found._replace(distances=as_squared(found.distances, self._metric))
        return found, lists.counts, errors

    def _for_kernel(self, read: Callable[[], Indices]) -> tuple[Matrix, Indices]:
        """A float32 matrix, and the row in it of each place that a kernel will read."""
        if isinstance(self._matrix, np.ndarray):
            return self._matrix, self.order
        places, rows = read(), np.zeros(len(self.order), np.uint32)
        rows[places] = self._numbers[: len(places)]
        return self.rows_at(places), rows

    def _places_in(self, cells: Indices) -> Indices:
        return np.hstack([self._numbers[self.edges[c] : self.edges[c + 1]] for c in cells])
