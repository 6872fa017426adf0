from types import SimpleNamespace

import numpy as np
import pytest

from tsne_cli.engine import projection
from tsne_cli.engine.methods import build_objective
from tsne_cli.engine.plan import make_plan
from tsne_cli.engine.pool import open_pool
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.stages import optimize
from tsne_cli.settings import Tsne


def space_and_plan(data, pool, perplexity=(), pca=0, **options):
    space = projection.prepare(data, options.get("metric", "euclidean"), pca, pool).space
    scales = tuple(np.ravel(perplexity).tolist())
    return space, make_plan(Tsne(perplexity=scales, **options), data.shape[0])


@pytest.fixture
def pool():
    with open_pool(2) as pool:
        yield pool


@pytest.fixture
def prepare(pool):
    """The engine, up to its first step."""

    def run(data, **options):
        space, plan = space_and_plan(data, pool, **options)
        objective = build_objective(space, plan, lambda rows: None)
        return SimpleNamespace(space=space, plan=plan, objective=objective)

    return run


@pytest.fixture
def embed(pool):
    def run(data, start=None, **options):
        space, plan = space_and_plan(data, pool, **options)
        outcome = optimize(space, plan, Progress(), start)
        return SimpleNamespace(space=space, outcome=outcome, map=outcome.embedding, kl=outcome.kl())

    return run
