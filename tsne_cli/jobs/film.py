"""Snapshots of a map as it is optimised."""

import numpy as np

from tsne_cli.engine.arrays import Matrix
from tsne_cli.engine.descent import Descent
from tsne_cli.engine.plan import Plan
from tsne_cli.sampling import sample_rows

FRAMES = 50
MOST_ROWS = 100_000


class Film:
    def __init__(self, plan: Plan) -> None:
        self.rows = sample_rows(plan.rows, MOST_ROWS)
        self.frames: list[tuple[str, Matrix]] = []
        self._total = plan.iterations
        self._wanted = set(np.linspace(1, plan.iterations, FRAMES).round().tolist())

    def __call__(self, step: int, descent: Descent) -> None:
        if step in self._wanted:
            self.frames.append((f"step {step} of {self._total}", descent.snapshot()[self.rows]))
