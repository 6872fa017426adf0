"""The map as it is optimised. The caller takes the steps, so it can show progress between them."""

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix, slices
from tsne_cli.engine.objective import Objective
from tsne_cli.engine.optimizers import LONGEST_MOVE, OPTIMIZERS
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.schedule import Step
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError
from tsne_cli.sampling import sample_rows

START_SPREAD = 1e-2
NOISE = 1e-4
THINNEST = 1e-3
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
        self._sampled = sample_rows(space.rows, 512)
        self._optimizers = [
            (rows, OPTIMIZERS[plan.optimizer](rows.stop - rows.start))
            for rows in slices(space.rows, MOVED_ROWS)
        ]

    def take(self, step: Step) -> None:
        if step.exaggeration > 1:
            self._keep_open()
        forces = self._objective.forces(self.points, step)

        def move(block: int) -> Array:
            rows, optimizer = self._optimizers[block]
            with np.errstate(all="ignore"):
                gradient = forces.gradient(step.exaggeration, rows).view(np.complex64).ravel()
                stiffness = 4 * step.exaggeration * forces.stiffness[rows]
                moves = optimizer.move(gradient, stiffness, step)
            if np.isnan(moves.view(np.float32).max()):
                raise self._diverged()
            self.points[rows] += moves.view(np.float32).reshape(-1, 2)
            return moves

        self._moves = self._pool.map(move, range(len(self._optimizers)))

    def _keep_open(self) -> None:
        """Exaggeration shrinks data without clusters to a line or a point. Stretch it back."""
        sample = self.points[self._sampled].astype(np.float64)
        centre = sample.sum(axis=0) / len(sample)
        sample -= centre
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        if variances[0] < THINNEST**2:
            stretch = np.clip(2 * THINNEST / np.sqrt(np.maximum(variances, 1e-30)), 1, 100)
            self.points[:] = (self.points - centre) @ (axes * stretch @ axes.T)

    def embedding(self) -> Matrix:
        """The finished map, centred, in the order of the data's rows."""
        if np.mean(abs(np.hstack(self._moves)) > 0.99 * LONGEST_MOVE) > 0.1:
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
