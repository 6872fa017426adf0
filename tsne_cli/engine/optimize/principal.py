"""The flat picture of a space that keeps its large distances best."""

import numpy as np

from tsne_cli.arrays import Matrix, sample_rows
from tsne_cli.engine.neighbors.spaces import Coordinates, Space
from tsne_cli.engine.preprocess.centering import winsor_limit, winsorized
from tsne_cli.engine.preprocess.pca import fit_components

# The leading components are plain to see in this many rows.
FITTED_ROWS = 5_000


def principal_coordinates(space: Space, dims: int) -> Matrix:
    """Up to `dims` of them."""
    if space.metric != "precomputed":
        sample = space.rows_at(sample_rows(space.rows, FITTED_ROWS))
        components = fit_components(sample, dims, FITTED_ROWS, space.pool)
        return winsorized(components.project(space.rows_at, space.rows, space.pool))
    # Classical scaling, from the distances to a few pivots.
    distances = space.to_pivots()
    products = np.minimum(distances, winsor_limit(distances)) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    scores = principal_coordinates(Coordinates(products, 1, space.pool), dims)
    # These scores grow with the variance along each axis, and coordinates with its root.
    return np.asarray(scores / np.sqrt(scores.std(axis=0) + 1e-30))
