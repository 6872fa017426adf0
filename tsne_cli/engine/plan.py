"""Every parameter of a run with `auto` resolved, after checking that the data can support it."""

import math
from dataclasses import dataclass

from tsne_cli.engine.devices import device_named
from tsne_cli.errors import SAMPLE_HINT, TsneError, UsageError
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option
from tsne_cli.settings import DEFAULT_PERPLEXITY, Method, OptimizerName, Tsne

# A Gaussian has next to no weight left past this many neighbours for each unit of perplexity.
NEIGHBORS_PER_PERPLEXITY = 3
# The fewest that allow a perplexity of 1.
FEWEST_ROWS = 4
# With more, an entry of P would have under six bits left for its weight.
MOST_ROWS = 2**26
# Up to here, all pairs take less time than loading the kernels does.
MOST_ROWS_FOR_EXACT = 250
# 12 is the field's usual. Adam follows the textbook, which has none, and takes 1,000 steps.
EARLY_EXAGGERATION, ADAM_STEPS = {"momentum": 12.0, "adam": 1.0}, 1000
# A map that follows another is exaggerated less, down to this, if it has fewer rows than these. In
# its many steps it would forget its start.
FOLLOWING_EXAGGERATION, FOLLOWING_ROWS = 2.0, 100_000
# A small map's steps cost little, so it gets openTSNE's 750. The power joins that, at 1,000 rows,
# to the 150 that match openTSNE's quality at 70,000.
MOST_STEPS, SMALL_ROWS, STEP_POWER, FEWEST_STEPS = 750, 1000, 0.38, 150
# Gradients shrink as 1 / rows, so the rate grows with them (Belkina and others, 2019). This is
# three times openTSNE's, which the optimiser's cap on each point's step makes safe.
RATE_PER_ROW = 0.8
# The textbook's rate suits its 150 rows. A map's width grows with the root of its rows.
ADAM_RATE, ADAM_ROWS = 0.1, 150
EXACT_BYTES_PER_PAIR = 16
# Measured at a million rows and at ten million: P, and the points with their forces.
FAST_BYTES_PER_NEIGHBOR, FAST_BYTES_PER_ROW = 5, 100
# From the sizes of the tensors: P while it is unpacked, and the points with their splines.
DEVICE_BYTES_PER_NEIGHBOR, DEVICE_BYTES_PER_ROW = 12, 600
# A device has no tree, so in 3-D each of its steps takes all pairs.
MOST_DEVICE_ROWS_IN_3D = 50_000
NEIGHBORS_HINT = f"Use a lower {option('perplexity')}, or fewer rows with {option('sample')}."


@dataclass(frozen=True)
class Plan:
    rows: int
    method: Method
    perplexities: tuple[float, ...]
    sigma: float | None
    optimizer: OptimizerName
    iterations: int
    learning_rate: float
    # An automatic rate is divided by the exaggeration. A typed one holds in every phase.
    rate_follows_exaggeration: bool
    early_exaggeration: float
    exaggeration: float
    dof: float
    global_weight: float
    dims: int
    init: str
    seed: int
    device: str
    notes: list[str]

    @property
    def neighbors(self) -> int:
        wanted = round(NEIGHBORS_PER_PERPLEXITY * max(self.perplexities, default=0))
        return min(max(wanted, 1), self.rows - 1)


def check_options(options: Tsne) -> None:
    """Refuse what no data could make work."""
    if options.sigma is not None and options.method == "fast":
        raise UsageError(
            f"{option('sigma')} works with {option('method', 'exact')} only", "Drop one of the two."
        )
    if options.sigma is not None and options.perplexity:
        raise UsageError(
            f"{option('sigma')} and {option('perplexity')} both set the bandwidth",
            "Drop one of the two.",
        )
    device_named(options.device)


def make_plan(
    options: Tsne, rows: int, lenient: bool = False, listed: int | None = None, values: int = 0
) -> Plan:
    """`lenient` has scikit-learn's limits: two rows, and any perplexity below the row count.

    `listed` is how many neighbours a row has, if the input is a graph of them. `values` is how many
    numbers the rows hold, which stay in memory beside P.
    """
    if rows < FEWEST_ROWS and not lenient:
        raise TsneError(f"Too few rows: t-SNE needs at least {FEWEST_ROWS}, and there are {rows}")
    exact_is_best = options.sigma is not None or rows <= MOST_ROWS_FOR_EXACT
    adam = options.optimizer == "adam"
    adam_rate = ADAM_RATE * math.sqrt(max(rows / ADAM_ROWS, 1))
    largest = math.nextafter(rows, 0) if lenient else largest_perplexity(rows, listed)
    limit = f"{listed:,} neighbours a row" if listed else f"{rows:,} rows"
    if max(options.perplexity, default=0) > largest:
        raise TsneError(
            f"A perplexity of {max(options.perplexity):g} is too large for {limit}",
            f"The largest that fits is {option('perplexity', math.floor(largest * 100) / 100)}.",
        )
    usual = min(DEFAULT_PERPLEXITY, largest_perplexity(rows, listed))
    perplexities = () if options.sigma else options.perplexity or (usual,)
    notes = []
    if perplexities and not options.perplexity and perplexities[0] < DEFAULT_PERPLEXITY:
        notes.append(
            f"the perplexity is lowered to {perplexities[0]:.4g}, the most that {limit} allow"
        )
    early = EARLY_EXAGGERATION[options.optimizer]
    if options.follows_init:
        early = min(early, max(early * math.sqrt(rows / FOLLOWING_ROWS), FOLLOWING_EXAGGERATION))
    early = max(early, options.exaggeration)
    plan = Plan(
        rows=rows,
        method=options.method or ("exact" if exact_is_best else "fast"),
        perplexities=perplexities,
        sigma=options.sigma,
        optimizer=options.optimizer,
        iterations=options.iterations or _iterations(options, rows),
        learning_rate=options.learning_rate or (adam_rate if adam else RATE_PER_ROW * rows),
        rate_follows_exaggeration=options.learning_rate is None and not adam,
        early_exaggeration=options.early_exaggeration or early,
        exaggeration=options.exaggeration,
        dof=options.dof,
        global_weight=options.global_weight,
        dims=options.dims,
        init=str(options.init),
        seed=options.seed,
        device=options.device,
        notes=notes,
    )
    _check_device(plan)
    _check_memory(plan, 4 * values)
    return plan


def largest_perplexity(rows: int, listed: int | None = None) -> float:
    return max((listed or rows - 1) / NEIGHBORS_PER_PERPLEXITY, 1)


def _iterations(options: Tsne, rows: int) -> int:
    if options.optimizer == "adam":
        return ADAM_STEPS
    if options.init == "random":
        return MOST_STEPS  # With fewer, the pieces of a cluster have no time to find each other.
    steps = round(MOST_STEPS * (SMALL_ROWS / rows) ** STEP_POWER, -1)
    return int(min(max(steps, FEWEST_STEPS), MOST_STEPS))


def _check_device(plan: Plan) -> None:
    if not (device := device_named(plan.device)):
        return
    if plan.dims > 2 and plan.rows > MOST_DEVICE_ROWS_IN_3D:
        raise TsneError(
            f"{option('dims', plan.dims)} on {option('device', plan.device)} takes up to "
            f"{MOST_DEVICE_ROWS_IN_3D:,} rows, and there are {plan.rows:,}",
            f"Use {option('device', 'cpu')}, or {option('dims', 2)}.",
        )
    p = 4 * plan.rows if plan.method == "exact" else DEVICE_BYTES_PER_NEIGHBOR * plan.neighbors
    job = f"{option('method', plan.method)} on {plan.rows:,} rows"
    device.require_memory((p + DEVICE_BYTES_PER_ROW) * plan.rows, job)


def _check_memory(plan: Plan, held: int) -> None:
    job = f"{option('method', plan.method)} on {plan.rows:,} rows"
    if plan.rows > MOST_ROWS:
        raise TsneError(
            f"A map can hold {MOST_ROWS:,} rows, and there are {plan.rows:,}", SAMPLE_HINT
        )
    if plan.method == "exact":
        sigma = f", without {option('sigma')}" if plan.sigma else ""
        hint = f"Use {option('method', 'fast')}{sigma}."
        require_memory(EXACT_BYTES_PER_PAIR * plan.rows**2, job, hint)
    else:
        per_row = FAST_BYTES_PER_NEIGHBOR * plan.neighbors + FAST_BYTES_PER_ROW
        require_memory(held + per_row * plan.rows, job, NEIGHBORS_HINT)
