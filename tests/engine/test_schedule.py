from dataclasses import replace

import pytest

from tsne_cli.engine.optimize.schedule import schedule
from tsne_cli.engine.plan import make_plan
from tsne_cli.settings import Tsne


def steps(rows=1000, **options):
    return list(schedule(make_plan(Tsne(**options), rows)))


@pytest.mark.parametrize("total", [1, 10, 333, 5000])
def test_the_phases_scale_to_the_exact_total(total):
    taken = steps(iterations=total)
    assert len(taken) == total
    assert sum(step.exaggeration > 1 for step in taken) == pytest.approx(0.34 * total, abs=1)
    assert taken[0].exaggeration == 12


def test_a_typed_rate_holds_in_every_phase():
    assert {step.learning_rate for step in steps(learning_rate=200)} == {200}


def test_adam_follows_the_textbook_on_iris():
    taken = steps(150, optimizer="adam")
    assert [taken[i].learning_rate for i in (0, 19, 20, 40)] == pytest.approx(
        [0.1, 0.1, 0.095, 0.09025]
    )
    assert len(taken) == 1000
    assert {step.exaggeration for step in taken} == {1}


def test_a_crowded_map_settles_for_longer():
    plan = make_plan(Tsne(), 100_000)
    calm = [
        sum(
            step.momentum == 0.8 and step.exaggeration == 1
            for step in schedule(replace(plan, rows=rows))
        )
        for rows in (10**5, 10**6, 10**7)
    ]
    assert calm == [12, 12, 27]
