"""The maps that a sweep is to make."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from tsne_cli.arrays import Array, Matrix
from tsne_cli.engine.plan import Plan, largest_perplexity, make_plan
from tsne_cli.errors import TsneError
from tsne_cli.settings import DEFAULT_PERPLEXITY, Settings, Sweeping


class Outcome(NamedTuple):
    embedding: Matrix
    findings: dict[str, Array]
    quality: dict[str, float | None]
    warnings: list[str]
    seconds: float


@dataclass
class Run:
    plan: Plan
    setting: tuple[str | None, str | None]
    """The perplexity, and the learning rate if rates are swept, as a user would type them."""
    outcome: Outcome | None = None
    error: TsneError | None = None

    @property
    def name(self) -> str:
        perplexity, rate = self.setting
        parts = perplexity and f"p{perplexity}", rate and f"lr{rate}", f"seed{self.plan.seed}"
        return "-".join(filter(None, parts))


def suitable_perplexities(rows: int, listed: int | None = None) -> list[float]:
    """From fine to coarse: 5, the default, and a scale that grows with the rows."""
    coarse = min(max(round(rows / 100, -1), 100), 300)
    wanted = (5, DEFAULT_PERPLEXITY, coarse) if rows > 120 else (2, 5, 15, DEFAULT_PERPLEXITY)
    largest = max(math.floor(largest_perplexity(rows, listed)), 1)
    return sorted({float(min(perplexity, largest)) for perplexity in wanted})


def plan_runs(settings: Settings, sweeping: Sweeping, rows: int, listed: int | None) -> list[Run]:
    first, scales = settings.tsne, list(sweeping.perplexities)
    scales = scales or (
        [()] if first.sigma else [(each,) for each in suitable_perplexities(rows, listed)]
    )
    runs = []
    for perplexity, rate, later in product(scales, sweeping.learning_rates, range(sweeping.seeds)):
        init = "random" if later else first.init
        options = replace(first, perplexity=perplexity, learning_rate=rate, seed=first.seed + later)
        typed_rate = "auto" if rate is None else f"{rate:.12g}"
        setting = (
            "+".join(f"{each:.12g}" for each in perplexity) or None,
            None if sweeping.learning_rates == (None,) else typed_rate,
        )
        runs.append(Run(make_plan(replace(options, init=init), rows, listed=listed), setting))
    return runs
