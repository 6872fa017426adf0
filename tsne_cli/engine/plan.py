"""Every parameter of a run with `auto` resolved, after checking that the data can support it."""

import math
from dataclasses import dataclass

from tsne_cli.errors import TsneError, UsageError
from tsne_cli.memory import require_memory
from tsne_cli.settings import DEFAULT_PERPLEXITY, Method, OptimizerName, Tsne

FEWEST_ROWS = 4
MOST_ROWS_FOR_EXACT = 250
EARLY_EXAGGERATION = {"momentum": 12.0, "adam": 1.0}
FEWEST_STEPS, MOST_STEPS, ADAM_STEPS = 150, 750, 1000
EXACT_BYTES_PER_PAIR = 16
FAST_BYTES_PER_NEIGHBOR = 12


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
    dims: int
    init: str
    seed: int
    notes: list[str]

    @property
    def neighbors(self) -> int:
        return min(max(round(3 * max(self.perplexities, default=0)), 1), self.rows - 1)


def check_options(options: Tsne) -> None:
    """Refuse what no data could make work."""
    if options.sigma is not None and options.method == "fast":
        raise UsageError("--sigma works with --method exact only", "Drop one of the two.")
    if options.sigma is not None and options.perplexity:
        raise UsageError("--sigma and --perplexity both set the bandwidth", "Drop one of the two.")


def make_plan(options: Tsne, rows: int, largest: float | None = None) -> Plan:
    """`largest` allows a typed perplexity above the usual limit."""
    if rows < FEWEST_ROWS:
        raise TsneError(f"Too few rows: t-SNE needs at least {FEWEST_ROWS}, and there are {rows}")
    exact_is_best = options.sigma is not None or rows <= MOST_ROWS_FOR_EXACT
    adam = options.optimizer == "adam"
    perplexities = () if options.sigma else _perplexities(options.perplexity, rows, largest)
    notes = []
    if perplexities and not options.perplexity and perplexities[0] < DEFAULT_PERPLEXITY:
        notes.append(
            f"the perplexity is lowered to {perplexities[0]:.4g}, the most that {rows} rows allow"
        )
    early = max(EARLY_EXAGGERATION[options.optimizer], options.exaggeration)
    plan = Plan(
        rows=rows,
        method=options.method or ("exact" if exact_is_best else "fast"),
        perplexities=perplexities,
        sigma=options.sigma,
        optimizer=options.optimizer,
        iterations=options.iterations or _iterations(options, rows),
        learning_rate=options.learning_rate or (_adam_rate(rows) if adam else 0.8 * rows),
        rate_follows_exaggeration=options.learning_rate is None and not adam,
        early_exaggeration=options.early_exaggeration or early,
        exaggeration=options.exaggeration,
        dof=options.dof,
        dims=options.dims,
        init=options.init,
        seed=options.seed,
        notes=notes,
    )
    _check_memory(plan)
    return plan


def largest_perplexity(rows: int) -> float:
    return (rows - 1) / 3


def _perplexities(typed: tuple[float, ...], rows: int, largest: float | None) -> tuple[float, ...]:
    largest = largest or largest_perplexity(rows)
    if typed and max(typed) > largest:
        raise TsneError(
            f"A perplexity of {max(typed):g} is too large for {rows:,} rows",
            f"The largest that fits is --perplexity {math.floor(largest * 100) / 100:.10g}.",
        )
    return typed or (min(DEFAULT_PERPLEXITY, largest_perplexity(rows)),)


def _iterations(options: Tsne, rows: int) -> int:
    if options.optimizer == "adam":
        return ADAM_STEPS
    if options.init == "random":
        return MOST_STEPS  # With fewer, the pieces of a cluster have no time to find each other.
    # A small map's steps cost little, so it gets enough of them to converge in full.
    return int(min(max(round(MOST_STEPS * (1000 / rows) ** 0.38, -1), FEWEST_STEPS), MOST_STEPS))


def _adam_rate(rows: int) -> float:
    """A map's width grows with the root of its rows, and Adam's steps must cover it."""
    return 0.1 * math.sqrt(max(rows / 150, 1))


def _check_memory(plan: Plan) -> None:
    job = f"--method {plan.method} on {plan.rows:,} rows"
    if plan.method == "exact":
        hint = "Use --method fast" + (", without --sigma." if plan.sigma else ".")
        require_memory(EXACT_BYTES_PER_PAIR * plan.rows**2, job, hint)
    else:
        needed = FAST_BYTES_PER_NEIGHBOR * plan.rows * plan.neighbors
        require_memory(needed, job, "Use a lower --perplexity, or fewer rows with --sample.")
