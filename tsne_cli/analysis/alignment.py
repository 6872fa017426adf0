"""Making maps of the same rows lie alike."""

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.optimize.principal import FITTED_ROWS, principal_coordinates

COMPONENTS, ROWS_PER_COMPONENT = 50, 10


def following(space: Space, other_map: Array) -> Matrix:
    """The projection of these rows that is likest to another map, in which some may be NaN.

    As a start, that map itself would scatter each cluster that only these rows have.
    """
    known = np.flatnonzero(np.isfinite(other_map).all(axis=1))
    known = known[sample_rows(len(known), FITTED_ROWS)]
    count = min(max(len(known) // ROWS_PER_COMPONENT, other_map.shape[1]), COMPONENTS)
    scores = principal_coordinates(space, count)
    own, target = (each[known] - each[known].mean(axis=0) for each in (scores, other_map))
    return np.asarray(scores @ np.linalg.lstsq(own, target, rcond=1e-4)[0], np.float32)


def turned_to_match(embedding: Matrix, reference: Array) -> Matrix:
    """Rotated and flipped to lie as the reference does, where that is not NaN."""
    offsets = np.nan_to_num(reference - np.nanmean(reference, axis=0))
    left, _, right = np.linalg.svd(embedding.T.astype(np.float64) @ offsets)
    return np.asarray(embedding @ (left @ right), np.float32)
