"""Rows with many gaps take their missing values from the row that is most like them.

Filled with medians, such a row lies near the middle of the data. Among many columns that makes it
the nearest neighbour of almost every row, and the map is drawn around it.
"""

import numpy as np

from tsne_cli.arrays import Array, quantile, sample_rows, slices

MOST_DONORS = 2000
# A row turns into a hub at about four times √columns more gaps than the others have.
HUB_GAPS = 2


def fill_from_donors(matrix: Array, gaps: Array) -> int:
    """In place, in a matrix that has medians in its gaps. Gives the number of rows so filled."""
    counts = gaps.sum(axis=1)
    is_gappy = counts - quantile(counts) > HUB_GAPS * np.sqrt(matrix.shape[1])
    if not (gappy := np.flatnonzero(is_gappy)).size:
        return 0
    donors = np.flatnonzero(~is_gappy)
    donors = matrix[donors[sample_rows(len(donors), MOST_DONORS)]]
    origin, spreads = donors.mean(axis=0), donors.std(axis=0)
    spreads[spreads == 0] = np.inf
    scores = (donors - origin) / spreads
    for rows in (gappy[block] for block in slices(len(gappy), 512)):
        known = ~gaps[rows]
        own = (matrix[rows] - origin) / spreads * known
        distances = known.astype(scores.dtype) @ np.square(scores).T - 2 * own @ scores.T
        matrix[rows] = np.where(known, matrix[rows], donors[distances.argmin(axis=1)])
    return len(gappy)
