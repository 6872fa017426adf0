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


class Setting(NamedTuple):
    """As a user would type them. None stands for one that is not swept."""

    perplexity: str | None
    learning_rate: str | None
    global_weight: str | None

    def spelled(self, *prefixes: str) -> list[str]:
        return [prefix + typed for prefix, typed in zip(prefixes, self, strict=True) if typed]

    def as_line(self) -> dict[str, str | None]:
        weight = {"global_weight": self.global_weight} if self.global_weight else {}
        return {
            "perplexity": self.perplexity,
            "learning_rate": self.learning_rate or "auto",
        } | weight


@dataclass
class Run:
    plan: Plan
    setting: Setting
    outcome: Outcome | None = None
    error: TsneError | None = None

    @property
    def name(self) -> str:
        return "-".join([*self.setting.spelled("p", "lr", "w"), f"seed{self.plan.seed}"])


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
    rates, weights = sweeping.learning_rates, sweeping.global_weights
    for perplexity, rate, weight, later in product(scales, rates, weights, range(sweeping.seeds)):
        init = "random" if later else first.init
        options = replace(
            first,
            perplexity=perplexity,
            learning_rate=rate,
            global_weight=weight,
            seed=first.seed + later,
        )
        setting = Setting(
            "+".join(f"{each:.12g}" for each in perplexity) or None,
            None if rates == (None,) else "auto" if rate is None else f"{rate:.12g}",
            None if weights == (0,) else f"{weight:.12g}",
        )
        runs.append(Run(make_plan(replace(options, init=init), rows, listed=listed), setting))
    return runs
