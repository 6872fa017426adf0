"""Whether the rows have any more structure than they would with each column shuffled."""

import numpy as np

from tsne_cli.arrays import Array, quantile, sample_rows
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.preprocess.centering import winsorized
from tsne_cli.matrices import excerpt_of, squared_lengths
from tsne_cli.settings import ANGULAR_METRICS

QUERIES = 200
# Few rows vary much from one shuffle to the next, and cost little.
SHUFFLES, SHUFFLES_OF_FEW, FEW_ROWS = 6, 30, 100
# The rows' nearest must be nearer than in the shuffles by this many standard deviations.
CLEARLY = 3.5
# Among categories, the very nearest is a copy with or without structure.
NEAREST = 5
# In many columns, the shortest row is everyone's nearest. Only directions then show structure.
MANY_COLUMNS = 20


def is_like_noise(space: Space) -> bool | None:
    """None where there are no columns to shuffle against each other."""
    if space.metric == "precomputed":
        return None
    sample = excerpt_of(space.matrix) if space.excerpt is None else space.excerpt
    columns = np.ascontiguousarray(winsorized(sample - quantile(sample)).T, np.float32)
    columns = columns[np.ptp(columns, axis=1) > 0]
    if len(columns) < 2:
        return None

    def nearness(seed: int) -> float:
        rows = (np.random.default_rng(seed).permuted(columns, axis=1) if seed else columns).T
        return _mean_nearest(
            rows, by_direction=len(columns) > MANY_COLUMNS or space.metric in ANGULAR_METRICS
        )

    shuffles = SHUFFLES_OF_FEW if space.rows <= FEW_ROWS else SHUFFLES
    own, *shuffled = space.pool.map(nearness, range(shuffles + 1))
    return bool(own >= np.mean(shuffled) - CLEARLY * np.std(shuffled, ddof=1))


def _mean_nearest(rows: Array, by_direction: bool) -> float:
    rows = rows - rows.mean(axis=0)
    if by_direction:
        rows /= np.sqrt(squared_lengths(rows))[:, None] + 1e-30
    asking, lengths = sample_rows(len(rows), QUERIES), squared_lengths(rows)
    distances = lengths - 2 * rows[asking] @ rows.T
    distances[np.arange(len(asking)), asking] = np.inf
    k = min(NEAREST, len(rows) // 6) or 1
    nearest = np.partition(distances, k - 1, axis=1)[:, :k] + lengths[asking, None]
    return float(np.sqrt(np.maximum(nearest, 0)).mean())
