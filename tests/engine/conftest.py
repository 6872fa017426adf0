from types import SimpleNamespace

import numpy as np
import pytest

from tsne_cli.analysis.scores import kl_divergence
from tsne_cli.engine.fit import Fit, find_affinities, fit
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.optimize.step import forces_on
from tsne_cli.engine.plan import make_plan
from tsne_cli.engine.prepare import prepare_space
from tsne_cli.progress import Progress
from tsne_cli.settings import Tsne
from tsne_cli.threads import open_pool


def space_and_plan(data, pool, perplexity=(), pca=0, **options):
    space = prepare_space(data, options.get("metric", "euclidean"), pca, pool)[0]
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
        p = find_affinities(space, plan, Progress())[0]

        def kl(points):
            return kl_divergence(Fit(points, p.unthinned, None, []), plan.dof, pool)

        def forces(points):
            attraction, repulsion, *rest = forces_on(points, p, plan, pool)[1].now()
            return Forces(attraction[:, : plan.dims], repulsion[:, : plan.dims], *rest)

        return SimpleNamespace(**p._asdict(), forces=forces, kl=kl)

    return run


@pytest.fixture
def embed(pool):
    def run(data, start=None, how=None, **options):
        space, plan = space_and_plan(data, pool, **options)
        outcome = fit(space, plan, Progress(), start, **how or {})
        kl = kl_divergence(outcome, plan.dof, pool)
        return SimpleNamespace(space=space, outcome=outcome, map=outcome.embedding, kl=kl)

    return run
