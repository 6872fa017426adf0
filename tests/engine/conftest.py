from types import SimpleNamespace

import pytest

from tsne_cli.engine.conditioning import condition
from tsne_cli.engine.descent import Descent
from tsne_cli.engine.methods import build_objective
from tsne_cli.engine.plan import make_plan
from tsne_cli.engine.pool import open_pool
from tsne_cli.engine.schedule import schedule
from tsne_cli.engine.spaces import Coordinates, DistanceMatrix
from tsne_cli.settings import Tsne


@pytest.fixture
def pool():
    with open_pool(2) as pool:
        yield pool


@pytest.fixture
def prepare(pool):
    """The engine, up to its first step."""

    def run(data, **options):
        distances = options.get("metric") == "precomputed"
        matrix, unit = condition(data, pool, centre=not distances)
        space = (DistanceMatrix if distances else Coordinates)(matrix, unit, pool)
        plan = make_plan(Tsne(**options), len(data))
        objective = build_objective(space, plan, lambda rows: None)
        return SimpleNamespace(space=space, plan=plan, objective=objective)

    return run


@pytest.fixture
def embed(prepare):
    def run(data, **options):
        result = prepare(data, **options)
        descent = Descent(result.space, result.objective, result.plan)
        for step in schedule(result.plan):
            descent.take(step)
        result.map, result.kl = descent.embedding(), result.objective.kl(descent.points)
        return result

    return run
