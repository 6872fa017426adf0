"""What each step of the optimisation does."""

from collections.abc import Iterator
from typing import NamedTuple

from tsne_cli.engine.plan import Plan

T = dict(
    early=60 / 360,
    release=40 / 360,
    settle=20 / 360,
    fine=60 / 360,
    m0=0.8,
    m1=0.95,
    m2=0.5,
    coarse=0.7,
    finest=0.5,
    reuse=2,
    rate=1.0,
    m01=0.8,
    reuse0=1,
    reuse2=1,
    late=1.0,
)


class Step(NamedTuple):
    exaggeration: float = 1.0
    learning_rate: float = 0.0
    momentum: float = 0.0
    # Of the fast method's grid. None keeps the last step's repulsion.
    spacing: float | None = 0.5


def schedule(plan: Plan) -> Iterator[Step]:
    total = plan.iterations
    early, release = round(T["early"] * total), round(T["release"] * total)
    for step in range(total):
        left = total - step
        held = min(max((early + release - step) / (release + 1), 0), 1)
        exaggeration = plan.early_exaggeration**held
        rate = plan.learning_rate / (exaggeration if plan.rate_follows_exaggeration else 1)
        if plan.optimizer == "adam":
            rate *= 0.95 ** (step // 20)
        if not held:
            rate *= T["rate"]
        momentum = (
            T["m0"]
            if held == 1
            else T["m01"]
            if held
            else T["m2"]
            if left <= T["settle"] * total
            else T["m1"]
        )
        if left <= T["fine"] * total:
            spacing = None if step % T["reuse2"] else T["finest"]
        else:
            spacing = None if step % T["reuse0" if held else "reuse"] else T["coarse"]
        yield Step(exaggeration, rate, momentum, spacing)
