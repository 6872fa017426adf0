"""Where the points start: a small copy of a layout, by default the principal components."""

import numpy as np

from tsne_cli.arrays import Array, Matrix, sample_rows
from tsne_cli.engine.neighbors.spaces import Coordinates, SomeCoordinates, Space
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.preprocess.centering import center_and_scale, winsor_limit, winsorized
from tsne_cli.engine.preprocess.pca import fit_components

# Far below the kernel's width of 1, so that no point is held back by others in its way.
START_SPREAD = 1e-2
# Lets repeated rows part, and is a hundredth of the layout. A random start is this noise alone.
NOISE = 1e-4
# Two or three components are plain to see in this many rows.
START_ROWS = 5_000
# A layout this much thinner than long is straight. An even line gets two and a half waves.
STRAIGHT, WAVE = 0.02, 4.5


def starting_points(space: Space, plan: Plan, layout: Array | None) -> tuple[Matrix, Matrix]:
    """The points, and the noise in them."""
    rng = np.random.default_rng(plan.seed)
    noise = NOISE * rng.standard_normal((space.rows, plan.dims), np.float32)
    points = noise.copy()
    if layout is not None:
        layout = winsorized(center_and_scale(layout, space.pool).matrix)
    elif plan.init == "pca":
        layout = _with_slack(principal_coordinates(space, plan.dims), plan.dims)
    if layout is not None:
        spread = max(column.std() for column in layout.T)
        points[:, : layout.shape[1]] += layout * (START_SPREAD / max(spread, 1e-20))
    return points, noise


def _with_slack(layout: Matrix, dims: int) -> Matrix:
    """A straight start is bent into a wave. Pulled taut as the map spreads, it would tear."""
    along, spreads = layout[:, 0], layout.std(axis=0)
    if dims == 1 or spreads[1:].max(initial=0) >= STRAIGHT * spreads[0]:
        return layout
    layout = np.pad(layout, [(0, 0), (0, dims - layout.shape[1])])
    layout[:, 1] += spreads[0] * np.sin(WAVE * along / spreads[0])
    return layout


def principal_coordinates(space: Space, dims: int) -> Matrix:
    """The picture, of up to `dims` columns, that keeps the large distances best."""
    if isinstance(space, SomeCoordinates):
        sample = space.whole[space.taken[sample_rows(space.rows, START_ROWS)]]
        components = fit_components(sample, dims, START_ROWS, space.pool)
        return winsorized(components.project(space.whole, space.pool)[space.taken])
    if space.metric != "precomputed":
        components = fit_components(space.matrix, dims, START_ROWS, space.pool)
        return winsorized(components.project(space.matrix, space.pool))
    # Classical scaling, from the distances to a few pivots.
    distances = space.to_pivots()
    products = np.minimum(distances, winsor_limit(distances)) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    scores = principal_coordinates(Coordinates(products, 1, space.pool), dims)
    # These scores grow with the variance along each axis, and coordinates with its root.
    return np.asarray(scores / np.sqrt(scores.std(axis=0) + 1e-30))
