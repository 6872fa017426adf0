"""Whether a map has settled, judged by its last moves."""

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.engine.optimize.optimizers import LONGEST_MOVE
from tsne_cli.engine.plan import Plan
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option

# Runs with the default steps end well under both. Past them, KL is several percent too high.
SETTLED_GROWTH, SETTLED_MOVE = 1.2e-3, 5e-3
# A few strays may still be on their way. This share of points at full speed is a blow-up.
MOST_FLYING = 0.1
# Enough to give a map's size and shape to a few percent.
SAMPLED_POINTS = 512


def check_settled(points: Array, moves: Array, plan: Plan) -> list[str]:
    """A warning for a map that is still moving, and an error for one that never will settle."""
    if np.mean(sum(axis * axis for axis in moves.T) > (0.99 * LONGEST_MOVE) ** 2) > MOST_FLYING:
        raise diverged(plan)
    sampled = sample_rows(len(points), SAMPLED_POINTS)
    points, moves = points[sampled].astype(np.float64), moves[sampled]
    points -= points.mean(axis=0)
    size = np.square(points).sum() + 1e-300
    moved = np.linalg.norm(moves, axis=1).mean() / np.sqrt(size / len(points))
    if (moves * points).sum() / size < SETTLED_GROWTH and moved < SETTLED_MOVE:
        return []
    more = option("iterations", max(2 * plan.iterations, 250))
    return [f"the map was still moving at the last step, so it is unfinished; try {more}"]


def diverged(plan: Plan) -> TsneError:
    other = f"a lower {option('early_exaggeration')}"
    if plan.exaggeration < 1:
        other = f"an {option('exaggeration')} of 1"
    return TsneError(
        "The optimisation diverged: the points fly about instead of settling",
        f"Use a {option('learning_rate')} below {plan.learning_rate:g}, or {other}.",
    )
