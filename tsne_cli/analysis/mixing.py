"""How far a map keeps the rows of each batch to themselves."""

import numpy as np

from tsne_cli.analysis.map_neighbors import nearest_on_map
from tsne_cli.analysis.scores import NEIGHBOR_ROWS, NEIGHBORS
from tsne_cli.arrays import Array, Matrix, sample_rows
from tsne_cli.threads import Pool


def mixing_of(embedding: Matrix, batches: Array, pool: Pool) -> dict[str, float]:
    """The share of a row's nearest on the map that are of its own batch, and that by chance."""
    count, sizes = len(batches), np.bincount(batches).astype(np.float64)
    rows = sample_rows(count, NEIGHBOR_ROWS)
    near = nearest_on_map(embedding, rows, min(NEIGHBORS, count - 1), pool)
    return {
        "observed": float((batches[near] == batches[rows, None]).mean()),
        "expected": float(sizes @ (sizes - 1) / (count * (count - 1))),
    }
