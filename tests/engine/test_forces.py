import numpy as np
import pytest
from scipy.spatial.distance import cdist, squareform
from sklearn.manifold._t_sne import _joint_probabilities_nn, _kl_divergence
from sklearn.neighbors import kneighbors_graph

from tsne_cli.engine.affinities import sample, sparse
from tsne_cli.engine.affinities.entries import column_bits, column_of, pack, weight_of
from tsne_cli.engine.affinities.tiles import TILE
from tsne_cli.engine.forces import fast
from tsne_cli.engine.forces.barnes_hut import BarnesHut
from tsne_cli.engine.forces.fast import padded
from tsne_cli.engine.forces.fft import FftRepulsion, Mesh
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.forces.repulsion import PRECISE, ROUGH, SCORED, Repulsion
from tsne_cli.engine.optimize.moves import MomentumMover, Mover
from tsne_cli.engine.optimize.schedule import Step
from tsne_cli.engine.plan import make_plan
from tsne_cli.settings import Tsne


def error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def clustered_map(rows, dims=2):
    rng = np.random.default_rng(0)
    centres = rng.uniform(-40, 40, (12, dims)) * [1, 0.5, 0.7][:dims]
    return (centres[np.arange(rows) % 12] + 3 * rng.normal(size=(rows, dims))).astype(np.float32)


def true_repulsion(points, dof=1):
    inverse = 1 / (1 + cdist(points, points, "sqeuclidean") / dof)
    np.fill_diagonal(inverse, 0)
    pushes = inverse ** (dof + 1)
    return pushes.sum(axis=1)[:, None] * points - pushes @ points, (inverse**dof).sum()


def sparse_affinities(data):
    distances = kneighbors_graph(data, 90, mode="distance").power(2)
    return _joint_probabilities_nn(distances, 30, 0).toarray()


@pytest.mark.parametrize(("dims", "dof"), [(2, 1), (1, 1), (3, 1), (2, 0.4), (3, 7)])
def test_the_gradient_matches_finite_differences(prepare, blobs, dims, dof):
    objective = prepare(blobs(40)[0], method="exact", dims=dims, dof=dof)
    points = np.random.default_rng(0).normal(size=(40, dims))
    nudges = 1e-5 * np.eye(40 * dims).reshape(-1, 40, dims)
    slopes = [(objective.kl(points + n) - objective.kl(points - n)) / 2e-5 for n in nudges]
    np.testing.assert_allclose(objective.forces(points).gradient().ravel(), slopes, atol=1e-8)


def test_exact_kl_and_gradient_match_scikit_learn(prepare, digits):
    objective = prepare(digits[0][:400], method="exact")
    points = clustered_map(400).astype(float)
    kl, gradient = _kl_divergence(points.ravel(), squareform(objective.weights), 1, 400, 2)
    assert objective.kl(points) == pytest.approx(kl, rel=1e-8)
    np.testing.assert_allclose(objective.forces(points).gradient().ravel(), gradient, atol=1e-12)


@pytest.mark.parametrize(("scored_rows", "tolerance"), [(10_000, 1e-3), (1_000, 1e-2)])
def test_fast_kl_is_against_scikit_learns_unthinned_affinities(
    embed, blobs, monkeypatch, scored_rows, tolerance
):
    monkeypatch.setattr(sample, "MOST_SAMPLED", scored_rows)
    data = blobs(2000)[0]
    result = embed(data, method="fast")
    affinities = squareform(sparse_affinities(data))
    kl, _ = _kl_divergence(result.map.astype(float).ravel(), affinities, 1, 2000, 2)
    assert result.kl == pytest.approx(kl, rel=tolerance)


def fast_affinities(objective, which="fine"):
    order = objective.order
    affinities = np.zeros((len(order), len(order)))
    bits = column_bits(len(order))
    for rows, offsets, entries in getattr(objective.weights, which):
        columns, weights = column_of(entries, bits), weight_of(entries, bits) / (2 * len(order))
        owners = rows.reshape(-1, TILE).repeat(np.diff(offsets) // TILE, axis=0).ravel()
        real = weights > 0
        affinities[order[owners[real]], order[columns[real]]] = weights[real]
    return affinities


def test_unthinned_fast_affinities_match_scikit_learn(prepare, blobs, monkeypatch):
    monkeypatch.setattr(sparse, "THINNING", 1e-12)
    data = blobs(1000)[0]
    ours = fast_affinities(prepare(data, method="fast"))
    np.testing.assert_allclose(ours, sparse_affinities(data), rtol=2e-3, atol=1e-9)


def test_thinning_halves_the_entries_and_keeps_their_expected_weight(prepare, blobs, monkeypatch):
    monkeypatch.setattr(sparse, "FULLY_THINNED_ROWS", 1)
    data = blobs(600)[0]
    whole = sparse_affinities(data)
    draws = [fast_affinities(prepare(data, method="fast", seed=s)) for s in range(64)]
    assert np.count_nonzero(draws[0]) < 0.6 * np.count_nonzero(whole)
    np.testing.assert_array_equal(draws[0], draws[0].T)
    assert error(np.mean(draws, axis=0), whole) < error(draws[0], whole) / 6


@pytest.mark.parametrize(("dims", "dof"), [(2, 1), (1, 1), (3, 1), (2, 0.4), (1, 30), (3, 0.4)])
def test_fast_forces_match_exact_ones(prepare, blobs, monkeypatch, dims, dof):
    monkeypatch.setattr(fast, "PRECISE", PRECISE._replace(angle=0, nodes_per_row=0))
    monkeypatch.setattr(sparse, "THINNING", 1e-12)
    # With this perplexity every other row is a neighbour, so both methods have the same P.
    data, points = blobs(301)[0], clustered_map(301, dims)
    options = {"perplexity": 100, "dims": dims, "dof": dof}
    exact, quick = (prepare(data, method=m, **options) for m in ("exact", "fast"))
    truth, estimate = exact.forces(points), quick.forces(points[quick.order])
    assert error(estimate.gradient(), truth.gradient()[quick.order]) < 1e-4
    assert error(estimate.stiffness, truth.stiffness[quick.order]) < 1e-4
    assert estimate.z == pytest.approx(truth.z, rel=1e-5)


@pytest.mark.parametrize(
    ("scale", "spacing", "tolerance"),
    [(1, 0.35, 0.01), (1, 0.7, 0.08), (1, 1.0, 0.2), (0.1, 1.0, 0.005), (1e-6, 1.0, 0.005)],
)
def test_grid_repulsion_matches_all_pairs(pool, scale, spacing, tolerance):
    points = clustered_map(4000) * np.float32(scale)
    forces = np.empty_like(points)
    z = FftRepulsion(1, pool)(points, Mesh.around(points, spacing, pool), forces)
    true_forces, true_z = true_repulsion(points.astype(float))
    assert error(forces, true_forces) < tolerance
    assert z == pytest.approx(true_z, rel=5e-3)


def test_strays_cost_no_accuracy(pool):
    points = clustered_map(4000)
    points[[5, 77, 78]] = [[1e6, 0], [-3000, 200], [-3000, 201]]
    forces = np.empty_like(points)
    z = Repulsion(4000, 2, 1, pool)(points, SCORED, forces)
    true_forces, true_z = true_repulsion(points.astype(float))
    assert error(forces, true_forces) < 0.01
    np.testing.assert_allclose(forces[77, 1], -0.25, rtol=1e-3)
    assert z == pytest.approx(true_z, rel=1e-3)


@pytest.mark.parametrize("dof", [0.3, 5])
def test_grid_repulsion_follows_the_tails(pool, dof):
    points = clustered_map(4000)
    forces = np.empty_like(points)
    z = FftRepulsion(dof, pool)(
        points, Mesh.around(points, 0.35 * min(dof, 1) ** 0.5, pool), forces
    )
    true_forces, true_z = true_repulsion(points.astype(float), dof)
    assert error(forces, true_forces) < 0.01
    assert z == pytest.approx(true_z, rel=5e-3)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    ("scale", "angle", "tolerance"),
    [(1, 0.5, 0.01), (1, 1.0, 0.05), (0.02, 0.5, 0.02), (1e-6, 1, 1e-3)],
)
def test_tree_repulsion_matches_all_pairs(pool, dims, scale, angle, tolerance):
    points = np.pad(clustered_map(4000, dims) * np.float32(scale), [(0, 0), (0, dims - 2)])
    points[:300] = points[0]
    forces = np.empty_like(points)
    z = BarnesHut(4000, 1, pool)(points, angle, forces)
    true_forces, true_z = true_repulsion(points.astype(float))
    assert error(forces, true_forces) < tolerance
    assert z == pytest.approx(true_z, rel=tolerance)


def test_even_rough_forces_are_true_on_a_sparse_map(pool):
    points = 5 * clustered_map(4000)
    forces = np.empty_like(points)
    Repulsion(4000, 2, 1, pool)(points, ROUGH, forces)
    assert error(forces, true_repulsion(points.astype(float))[0]) < 0.02


def test_the_kl_of_a_map_too_wide_for_a_grid_is_still_right(prepare, blobs):
    data, points = blobs(3200)[0], 40 * clustered_map(3200)
    objective = prepare(data)
    kl, _ = _kl_divergence(
        points.astype(float).ravel(), squareform(sparse_affinities(data)), 1, 3200, 2
    )
    assert objective.kl(points) == pytest.approx(kl, rel=2e-3)


def test_the_coarse_affinities_are_fewer_and_pull_as_hard(prepare, blobs, monkeypatch):
    monkeypatch.setattr(sparse, "FEWEST_COARSE_ROWS", 1)
    objective = prepare(blobs(3000)[0])
    fine, coarse = (fast_affinities(objective, which) for which in ("fine", "coarse"))
    assert np.count_nonzero(coarse) < 0.4 * np.count_nonzero(fine)
    assert coarse.sum() == pytest.approx(fine.sum(), rel=0.02)
    assert coarse.any(axis=1).all()
    assert not coarse[fine == 0].any()
    np.testing.assert_array_equal(coarse, coarse.T)


@pytest.mark.parametrize(("rows", "tolerance"), [(10**6, 0.003), (3 * 10**7, 0.1), (2**26, 0.2)])
def test_an_entry_holds_any_column_and_nearly_its_weight(rows, tolerance):
    bits = column_bits(rows)
    for weight in np.geomspace(0.014, 2, 50):
        entry = pack(np.int64(rows - 1), weight, np.int64(bits))
        assert column_of(entry, bits) == rows - 1
        assert weight_of(entry, bits) == pytest.approx(weight, rel=tolerance)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_compiled_step_is_numpys(dims):
    rng, plan = np.random.default_rng(0), make_plan(Tsne(dims=dims), 500)
    start = padded(rng.normal(size=(500, dims)))
    movers = [mover(start.copy(), plan) for mover in (Mover, MomentumMover)]
    for _ in range(8):
        pulls, pushes = (padded(rng.normal(size=(500, dims)) / 100) for _ in range(2))
        for mover in movers:
            mover.move(Forces(pulls, pushes, np.full(500, 1e-3, np.float32), 3.0), Step(2, 90, 0.8))
    np.testing.assert_allclose(movers[1].points, movers[0].points, atol=1e-3)
