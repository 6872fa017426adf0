"""How many principal components the rows' nearest neighbours need."""

from typing import Any

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows, slices
from tsne_cli.engine.neighbors.spaces import Coordinates
from tsne_cli.engine.neighbors.sparse_rows import space_of
from tsne_cli.matrices import squared_lengths
from tsne_cli.threads import Pool

# From the field's usual 50 up.
WIDTHS = (50, 64, 96, 128, 160, 192, 224, 256)
# PCA that keeps more of the columns than this saves the search less time than it takes.
WORTHWHILE_SHARE = 0.6
# A large map loses about a twentieth of the neighbours that PCA loses, and a small one a tenth.
WANTED_OVERLAP, WANTED_WHEN_LARGE, LARGE_VALUES = 0.93, 0.91, 3e7
# 2,000 neighbours give the overlap to about 0.01. They are sought among each row's candidates.
TESTED_ROWS, COMPARED_NEIGHBORS, CANDIDATES = 200, 10, 60
# The rows that PCA describes worst, and how many of a row's nearest it must lose among them.
WORST_ROWS, FEWEST_LOST = 300, 4


def worthwhile_widths(columns: int) -> list[int]:
    return [width for width in WIDTHS if width <= WORTHWHILE_SHARE * columns]


def harmless_width(matrix: Any, scores: Matrix, mean: Array, pool: Pool) -> int | None:
    """The first width that keeps enough of the rows' nearest, and hides no small group."""
    bands = slices(len(scores), 1024)
    lengths = np.hstack(
        pool.map(lambda b: squared_lengths(matrix[b]) - 2 * (matrix[b] @ mean), bands)
    )
    lengths += mean @ mean
    widths = worthwhile_widths(matrix.shape[1])
    wanted = WANTED_WHEN_LARGE if np.prod(matrix.shape) >= LARGE_VALUES else WANTED_OVERLAP
    overlaps = _overlaps(matrix, scores, lengths, widths, pool)
    for width in (width for width, kept in zip(widths, overlaps, strict=True) if kept >= wanted):
        if not _hides_a_group(matrix, np.ascontiguousarray(scores[:, :width]), lengths, pool):
            return width
    return None


def _overlaps(matrix: Any, scores: Matrix, lengths: Array, widths: list[int], pool: Pool) -> Array:
    """At each width, the share of their ten nearest that some rows keep.

    They are sought among all rows: the denser the data, the more the small components decide.
    """
    tested, original = sample_rows(len(scores), TESTED_ROWS), space_of(matrix, 1, pool)
    near = Coordinates(scores, 1, pool).neighbors(tested, min(CANDIDATES, len(scores) - 1)).indices
    k, lasts = min(COMPARED_NEIGHBORS, near.shape[1]), np.minimum(widths, scores.shape[1]) - 1

    def overlaps(place: int) -> Array:
        row, others = tested[place], near[place]
        true = original.between(tested[place : place + 1], others[None])[0]
        # A neighbour that wins only by its small residual is near to many. No map keeps it.
        residuals = lengths[others, None] - np.square(scores[others]).cumsum(axis=1)[:, lasts]
        reduced = np.square(scores[others] - scores[row]).cumsum(axis=1)[:, lasts]
        bound = np.sort(true)[k - 1]
        kept = [
            (true[each.argsort(axis=0)[:k]] <= bound).mean(axis=0)
            for each in (reduced, reduced + residuals)
        ]
        return np.asarray(np.maximum(*kept))

    return np.asarray(np.mean(pool.map(overlaps, range(len(tested))), axis=0))


def _hides_a_group(matrix: Any, scores: Matrix, lengths: Array, pool: Pool) -> bool:
    """Whether the rows that PCA describes worst are each other's nearest, and it parts them.

    A group of a dozen rows is too small to earn a component, or to be among the tested rows.
    """
    worst = np.argsort(squared_lengths(scores) - lengths)[:WORST_ROWS].astype(np.uint32)
    original, reduced = space_of(matrix, 1, pool), Coordinates(scores, 1, pool)
    found = reduced.neighbors(worst, min(COMPARED_NEIGHBORS, len(scores) - 1))
    nearest_found = np.sort(original.between(worst, found.indices))[:, 1:2]
    true, seen = (
        space_of(each[worst], 1, pool).squared_distances(slice(None)) for each in (matrix, scores)
    )
    are_lost = (true < nearest_found) & (seen > found.distances[:, -1:])
    return bool((are_lost.sum(axis=1) >= FEWEST_LOST).any())
