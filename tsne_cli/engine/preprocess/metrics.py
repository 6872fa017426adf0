"""Rows on a unit sphere, where the cosine distance is half the squared Euclidean one.

PCA and the neighbour search then see ordinary coordinates, and cannot change what the metric means.
"""

import numpy as np

from tsne_cli.arrays import slices
from tsne_cli.engine.preprocess.centering import BLOCK_VALUES
from tsne_cli.matrices import AnyMatrix, dense, squared_lengths, unit_rows
from tsne_cli.mentions import option
from tsne_cli.settings import ANGULAR_METRICS, Metric
from tsne_cli.threads import Pool

SPARSE_HINT = f"Use {option('metric', 'cosine')}."


def as_metric_sees(rows: AnyMatrix, metric: Metric, pool: Pool) -> AnyMatrix:
    """A row with no direction gets an added axis: 1 away from all others, and 0 from its like."""
    if metric not in ANGULAR_METRICS:
        return rows
    if metric == "correlation":
        rows = dense(rows, "Correlation of sparse rows", SPARSE_HINT)
    if not isinstance(rows, np.ndarray):
        from scipy import sparse

        directions = sparse.csr_array(unit_rows(rows))
        is_aimless = squared_lengths(directions) == 0
        added = sparse.csr_array(is_aimless[:, None].astype(np.float64))
        return sparse.csr_array(sparse.hstack([directions, added]))

    sphere = np.empty((len(rows), rows.shape[1] + 1), np.result_type(rows.dtype, np.float32))

    def convert(block: slice) -> None:
        values = rows[block].astype(np.float64)
        if metric == "correlation":
            values -= values[:, :1].copy()  # So that a constant row ends at exactly zero.
            values -= values.mean(axis=1, keepdims=True)
        sphere[block, :-1], sphere[block, -1] = unit_rows(values), ~values.any(axis=1)

    pool.map(convert, slices(len(rows), max(BLOCK_VALUES // rows.shape[1], 1)))
    return sphere
