"""The nearest points on a map, by sweeping along its longest axis until none nearer can follow."""

import numpy as np

from tsne_cli.arrays import IndexMatrix, Indices, Matrix, places_in, sample_rows, slices
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.neighbors.spaces import MOST_ROWS_WITHOUT_KERNELS, Coordinates
from tsne_cli.threads import Pool


def nearest_on_map(embedding: Matrix, rows: Indices, k: int, pool: Pool) -> IndexMatrix:
    if len(embedding) <= MOST_ROWS_WITHOUT_KERNELS or embedding.shape[1] > 3:
        return Coordinates(embedding, 1, pool).neighbors(rows, k).indices
    longest_first = np.argsort(-embedding[sample_rows(len(embedding), 1000)].std(axis=0))
    order = np.argsort(embedding[:, longest_first[0]]).astype(np.uint32)
    axes = np.zeros((3, len(order)), np.float32)
    for axis, column in zip(axes, longest_first, strict=False):
        axis[:] = embedding[:, column][order]
    places, found = places_in(order), np.empty((len(rows), k), np.uint32)

    def search(block: slice) -> None:
        scan_axis(axes, places[rows[block]], np.empty((1, k), np.float32), found[block])

    pool.map(search, slices(len(rows), 500))
    return np.asarray(order[found])


@Kernel
def scan_axis(axes: Matrix, places: Indices, best: Matrix, found: IndexMatrix) -> None:
    """`axes` holds all the x, ascending, then all the y, then all the z."""
    last = found.shape[1] - 1
    for query in range(len(places)):
        own = np.int64(places[query])
        x, y, z = axes[0, own], axes[1, own], axes[2, own]
        for slot in range(last + 1):
            best[0, slot], found[query, slot] = 3e38, own
        for side in range(2):
            other, end = own, side * (axes.shape[1] - 1)
            while other != end:
                other += 2 * side - 1
                at = np.uint64(other)
                dx, dy, dz = axes[0, at] - x, axes[1, at] - y, axes[2, at] - z
                if dx * dx >= best[0, last]:
                    break
                distance = dx * dx + dy * dy + dz * dz
                if distance < best[0, last]:
                    slot = last
                    while slot and best[0, slot - 1] > distance:
                        best[0, slot], found[query, slot] = (
                            best[0, slot - 1],
                            found[query, slot - 1],
                        )
                        slot -= 1
                    best[0, slot], found[query, slot] = distance, other
