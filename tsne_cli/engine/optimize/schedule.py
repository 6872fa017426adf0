"""What each step does: gather the clusters, let go of them, spread the map, and settle it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tsne_cli.engine.plan import Plan

# Shares of the steps. A third is exaggerated, as in openTSNE, and the end of that third lets go.
# The last twelfth damps the swinging that a high momentum leaves, and its end needs precise forces.
GATHERING, EXAGGERATED, SETTLING, PRECISE_END = 0.23, 0.34, 0.085, 0.04
# On a very crowded map, even a slight swing mixes neighbours. So each tenfold of rows past a
# million adds this share to the settling.
CROWDED_ROWS, CROWDED_SETTLING = 10**6, 0.1
# Until here a coarse P does as well. Any later, the fine one has too few steps to sort the rows.
COARSE = 0.42
# From a laid-out start, clusters gather in this many steps. More do best to let go of them slowly.
MOST_GATHERING_STEPS = 60
# van der Maaten's momentum, which does not overshoot.
CALM_MOMENTUM = 0.8
# The fewer the steps, the longer the map must keep its speed. With many it would overshoot.
# So while it spreads, the friction is steps / 6,800: 2.2% at 150 steps, and 4% from 272 on.
SPREADING_MOMENTA, FRICTION_STEPS = (0.96, 0.98), 6800
# Every move is cut to the limit long before this. A larger rate would only overflow.
LARGEST_RATE = 1e15
# Adam's steps do not shrink with the gradient, so its rate must fall for the map to settle.
ADAM_DECAY, ADAM_DECAY_STEPS = 0.95, 20
# The global term changes slowly, so its force serves for this many steps. Above a weight of 1 it
# serves for fewer, or its lag would set the points swinging.
STRESS_STEPS = 5


class Step(NamedTuple):
    exaggeration: float = 1.0
    learning_rate: float = 0.0
    momentum: float = 0.0
    # Rough forces spread a map as well as precise ones. Only the last steps need those.
    precise: bool = True
    coarse: bool = False
    renews_stress: bool = True


def schedule(plan: Plan) -> Iterator[Step]:
    least, most = SPREADING_MOMENTA
    spreading = min(max(1 - plan.iterations / FRICTION_STEPS, least), most)
    enough = 1 if plan.init == "random" else MOST_GATHERING_STEPS / plan.iterations
    releasing = EXAGGERATED - min(GATHERING, enough)
    settling = SETTLING + CROWDED_SETTLING * max(math.log10(plan.rows / CROWDED_ROWS), 0)
    renewal = max(int(STRESS_STEPS / max(plan.global_weight, 1)), 1)
    for step in range(plan.iterations):
        done = step / plan.iterations
        held = min(max((EXAGGERATED - done) / releasing, 0), 1)
        exaggeration = plan.early_exaggeration**held * plan.exaggeration ** (1 - held)
        rate = min(plan.learning_rate, LARGEST_RATE)
        if plan.rate_follows_exaggeration:
            rate /= exaggeration
        if plan.optimizer == "adam":
            rate *= ADAM_DECAY ** (step // ADAM_DECAY_STEPS)
        momentum = CALM_MOMENTUM if held or done >= 1 - settling else spreading
        precise, coarse = done >= 1 - PRECISE_END, done < COARSE
        yield Step(exaggeration, rate, momentum, precise, coarse, step % renewal == 0)
