import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors


@pytest.mark.parametrize(("rows", "perplexity"), [(200, 30), (3000, 30), (3000, 2)])
def test_the_fit_hands_back_its_neighbours_and_the_same_map(embed, blobs, rows, perplexity):
    data = blobs(rows)[0]
    plain, kept = (embed(data, perplexity=perplexity, how={"keep": k}) for k in (0, 15))
    assert plain.outcome.graph is None
    np.testing.assert_array_equal(plain.map, kept.map)
    graph = kept.outcome.graph
    truth = NearestNeighbors(n_neighbors=15).fit(data).kneighbors()[1]
    assert np.mean(graph.order[graph.found.indices] == truth[graph.order]) > 0.999


def test_another_stepper_can_take_the_steps(monkeypatch, embed, blobs):
    class Still:
        """Knows nothing but the seam, and leaves the points at their start."""

        def __init__(self, p, start, plan, pool):
            self.points = start.points[p.order]

        def take(self, step):
            steps.append(step)

        def finish(self):
            return []

        def state(self):
            return self.points, 0 * self.points

    steps, data = [], blobs(400)[0]
    monkeypatch.setattr("tsne_cli.engine.fit.stepper_for", Still)
    result = embed(data, start=data[:, :2], iterations=7)
    assert len(steps) == 7
    assert np.corrcoef(result.map[:, 0], data[:, 0])[0, 1] > 0.999
