"""From the name of a method to its objective."""

from collections.abc import Callable

from tsne_cli.engine.exact import ExactObjective
from tsne_cli.engine.fast import FastObjective
from tsne_cli.engine.neighbors import Search
from tsne_cli.engine.objective import Objective
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.spaces import Space


def build_objective(
    space: Space, plan: Plan, advance: Callable[[int], None], search: Search | None = None
) -> Objective:
    """Work out the affinities. `advance` hears of the rows as they are done, from any thread."""
    if plan.method == "exact":
        return ExactObjective(space, plan, advance)
    return FastObjective(space, plan, advance, search)
