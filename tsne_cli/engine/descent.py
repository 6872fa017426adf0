"""The map as it is optimised. The caller takes the steps, so it can show progress between them."""

import numpy as np

from tsne_cli.engine.arrays import Matrix, slices
from tsne_cli.engine.objective import Objective
from tsne_cli.engine.optimizers import LONGEST_MOVE, OPTIMIZERS
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError

START_SPREAD = 1e-2
NOISE = 1e-4
MOVED_ROWS = 20_000


def starting_points(space: Space, plan: Plan) -> Matrix:
    """Noise, which also lets repeated rows part, and by default the principal components."""
    points = NOISE * np.random.default_rng(plan.seed).standard_normal((space.rows, 2), np.float32)
    if plan.init == "pca":
        scores = space.principal_coordinates()
        points[:, : scores.shape[1]] += scores * (START_SPREAD / max(scores[:, 0].std(), 1e-20))
    return points


class Descent:
    def __init__(self, space: Space, objective: Objective, plan: Plan) -> None:
        self.points = starting_points(space, plan)[objective.order]
        self._objective, self._plan, self._pool = objective, plan, space.pool
        self._optimizers = [
            (rows, OPTIMIZERS[plan.optimizer](self.points[rows]))
            for rows in slices(space.rows, MOVED_ROWS)
        ]

    def take(self, step: Step) -> None:
        forces = self._objective.forces(self.points, step)

        def move(block: int) -> Matrix:
            rows, optimizer = self._optimizers[block]
            with np.errstate(over="ignore", invalid="ignore"):
                moves = optimizer.move(forces.gradient(step.exaggeration, rows), step)
            if np.isnan(moves.max()):
                raise self._diverged()
            self.points[rows] += moves
            return moves

        self._moves = self._pool.map(move, range(len(self._optimizers)))

    def embedding(self) -> Matrix:
        """The finished map, centred, in the order of the data's rows."""
        flying = sum(np.count_nonzero(abs(moves) == LONGEST_MOVE) for moves in self._moves)
        if flying > 0.1 * self.points.size:
            raise self._diverged()
        embedding = np.empty_like(self.points)
        embedding[self._objective.order] = self.points - self.points.mean(axis=0, dtype=np.float64)
        return embedding

    def _diverged(self) -> TsneError:
        return TsneError(
            "The optimisation diverged: the points fly about instead of settling",
            f"Use a --learning-rate below {self._plan.learning_rate:g}, "
            "or a lower --early-exaggeration.",
        )
