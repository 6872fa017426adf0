"""Snapshots of a map as it is optimised."""

from collections.abc import Callable

import numpy as np

from tsne_cli.arrays import Matrix, sample_rows
from tsne_cli.engine.plan import Plan
from tsne_cli.plots.scene import MOST_ANIMATED

FRAMES = 50


class Snapshots:
    def __init__(self, plan: Plan) -> None:
        self.rows = sample_rows(plan.rows, MOST_ANIMATED)
        self.frames: list[tuple[str, Matrix]] = []
        self._total = plan.iterations
        self._wanted = set(np.linspace(1, plan.iterations, FRAMES).round().tolist())

    def __call__(self, step: int, points: Callable[[], Matrix]) -> None:
        if step in self._wanted:
            self.frames.append((f"step {step} of {self._total}", points()[self.rows]))
