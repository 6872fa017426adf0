"""Where the points start: a small copy of a layout, by default the principal components."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.optimize.landmarks import Landmarks, find_landmarks
from tsne_cli.engine.optimize.principal import principal_coordinates
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.preprocess.centering import center_and_scale, winsorized

# Far below the kernel's width of 1, so that no point is held back by others in its way.
START_SPREAD = 1e-2
# Lets repeated rows part, and is a hundredth of the layout. A random start is this noise alone.
NOISE = 1e-4
# A layout this much thinner than long is straight. An even line gets two and a half waves.
STRAIGHT, WAVE = 0.02, 4.5


class Start(NamedTuple):
    points: Matrix
    noise: Matrix
    """The part of the points that is chance."""
    landmarks: Landmarks | None
    """For the global term, if it has any weight."""


def find_start(space: Space, plan: Plan, layout: Array | None) -> Start:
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
    return Start(points, noise, find_landmarks(space) if plan.global_weight else None)


def _with_slack(layout: Matrix, dims: int) -> Matrix:
    """A straight start is bent into a wave. Pulled taut as the map spreads, it would tear."""
    along, spreads = layout[:, 0], layout.std(axis=0)
    if dims == 1 or spreads[1:].max(initial=0) >= STRAIGHT * spreads[0]:
        return layout
    layout = np.pad(layout, [(0, 0), (0, dims - layout.shape[1])])
    layout[:, 1] += spreads[0] * np.sin(WAVE * along / spreads[0])
    return layout
