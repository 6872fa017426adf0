"""The map as it is optimised. The caller takes the steps, so it can show progress between them."""

import numpy as np

from tsne_cli.engine.arrays import Array, Matrix, slices
from tsne_cli.engine.conditioning import condition, tamed
from tsne_cli.engine.islands import Anchors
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
# On fewer, NumPy's calls are so short that the threads only queue for the interpreter.
MOVED_ROWS = 100_000
# Runs with the default steps end well under both. Past them, KL is several percent too high.
SETTLED_GROWTH, SETTLED_MOVE = 1.2e-3, 5e-3


def starting_points(space: Space, plan: Plan, layout: Array | None, noise: Matrix) -> Matrix:
    """Noise, which lets repeated rows part, over a layout: by default the principal components."""
    points = noise.copy()
    if layout is not None:
        layout = tamed(condition(layout, space.pool).matrix)
    elif plan.init == "pca":
        layout = space.principal_coordinates(plan.dims)
    if layout is not None:
        spread = max(column.std() for column in layout.T)
        points[:, : layout.shape[1]] += layout * (START_SPREAD / max(spread, 1e-20))
    return points


class Descent:
    def __init__(
        self, space: Space, objective: Objective, plan: Plan, layout: Array | None = None
    ) -> None:
        rng = np.random.default_rng(plan.seed)
        noise = NOISE * rng.standard_normal((space.rows, plan.dims), np.float32)
        start = starting_points(space, plan, layout, noise)[objective.order]
        self.points, self._noise = np.asfortranarray(start), np.asfortranarray(noise)
        self._objective, self._plan, self._pool = objective, plan, space.pool
        self._anchors = Anchors(objective.islands, self.points)
        self._sampled = sample_rows(space.rows, 512)
        self._optimizers = [
            (rows, OPTIMIZERS[plan.optimizer](rows.stop - rows.start, plan.dims))
            for rows in slices(space.rows, MOVED_ROWS)
        ]

    def take(self, step: Step) -> None:
        if step.exaggeration > 1:
            self._keep_open()
        if 1 < step.exaggeration < self._plan.early_exaggeration:
            # Rounding fuses repeated rows into heavy lumps, which would throw each other about.
            self.points += self._noise
        forces = self._objective.forces(self.points, step)
        if forces.z <= 0:
            raise self._diverged()
        if step.anchored:
            self._anchors.pull(self.points, forces.repulsion)

        def move(block: int) -> Array:
            rows, optimizer = self._optimizers[block]
            with np.errstate(all="ignore"):
                gradient = forces.gradient(step.exaggeration, rows)
                moves = optimizer.move(gradient, forces.curvature(step.exaggeration, rows), step)
            if np.isnan(moves.max()):
                raise self._diverged()
            self.points[rows] += moves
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

    def snapshot(self) -> Matrix:
        """The map as it is now, centred, in the order of the data's rows."""
        embedding = np.empty(self.points.shape, np.float32)
        embedding[self._objective.order] = self.points - self.points.mean(axis=0, dtype=np.float64)
        return embedding

    def embedding(self) -> Matrix:
        """The finished map."""
        if np.mean(np.linalg.norm(np.vstack(self._moves), axis=1) > 0.99 * LONGEST_MOVE) > 0.1:
            raise self._diverged()
        return self.snapshot()

    def motion(self) -> tuple[float, float]:
        """The last step's growth of the map and mean move, as shares of the map's radius."""
        points = self.points[self._sampled].astype(np.float64)
        points -= points.mean(axis=0)
        moves, size = np.vstack(self._moves)[self._sampled], np.square(points).sum() + 1e-300
        moved = np.linalg.norm(moves, axis=1).mean() / np.sqrt(size / len(points))
        return float((moves * points).sum() / size), float(moved)

    def warnings(self) -> list[str]:
        growth, moved = self.motion()
        if growth < SETTLED_GROWTH and moved < SETTLED_MOVE:
            return []
        more = f"-n {max(2 * self._plan.iterations, 250)}"
        return [f"the map was still moving at the last step, so it is unfinished; try {more}"]

    def _diverged(self) -> TsneError:
        is_loose = self._plan.exaggeration < 1
        other = "an --exaggeration of 1" if is_loose else "a lower --early-exaggeration"
        return TsneError(
            "The optimisation diverged: the points fly about instead of settling",
            f"Use a --learning-rate below {self._plan.learning_rate:g}, or {other}.",
        )
