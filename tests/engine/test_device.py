"""The path through PyTorch, on its CPU device and on every GPU that is present."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

pytest.importorskip("torch")

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import tsne_cli
from tsne_cli.engine.affinities import sparse as sparse_p
from tsne_cli.engine.affinities.calibration import calibrate
from tsne_cli.engine.device import forces, search
from tsne_cli.engine.device.checks import relative_error
from tsne_cli.engine.device.step import DeviceStepper
from tsne_cli.engine.devices import device_named
from tsne_cli.engine.fit import find_affinities, fit, search_for
from tsne_cli.engine.neighbors.knn import Neighbors
from tsne_cli.engine.optimize.schedule import schedule
from tsne_cli.engine.optimize.start import find_start
from tsne_cli.engine.plan import check_options, make_plan
from tsne_cli.engine.prepare import prepare_space
from tsne_cli.engine.tensors import TORCH_AS_NUMPY, Device
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.progress import Progress
from tsne_cli.settings import Tsne
from tsne_cli.threads import ONE_THREAD

torch.set_num_threads(1)  # The tests themselves run side by side.
GPU = torch.accelerator.current_accelerator(check_available=True)
GPUS = [f"{GPU.type}:{index}" for index in range(torch.accelerator.device_count())] if GPU else []
# Just enough for a search in cells.
MANY = 6100


@pytest.fixture(params=["cpu:0", *GPUS])
def device(request):
    return device_named(request.param)


def planned(data, device, **options):
    space = prepare_space(data, options.get("metric", "euclidean"), 0, ONE_THREAD)[0]
    return space, make_plan(Tsne(device=device.name, **options), data.shape[0])


def awkward_rows(kind):
    rng = np.random.default_rng(0)
    noise, groups = rng.normal(size=(MANY, 6)), np.arange(MANY) % 150
    return {
        "plain": noise,
        "far islands": noise + 1e4 * rng.normal(size=(3, 6))[groups % 3],
        "tight groups": 1e-4 * noise + rng.normal(size=(150, 6))[groups],
        "ties": rng.integers(2, size=(MANY, 4)).astype(float),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        *((kind, "euclidean") for kind in ("far islands", "tight groups", "ties")),
        *(("plain", metric) for metric in ("cosine", "manhattan")),
    ],
)
def test_the_search_finds_the_nearest_rows(device, kind, metric):
    space, plan = planned(awkward_rows(kind), device, metric=metric)
    found_by = search_for(space, plan, 20)
    assert isinstance(found_by, search.DeviceSearch)
    found = Neighbors.stack(map(found_by.neighbors, found_by.blocks))
    rows, others = found_by.order[::9].copy(), found_by.order[found.indices[::9]]
    distances = space.between(rows, others)
    np.testing.assert_allclose(found.distances[::9], distances, rtol=1e-4)
    assert np.mean(distances <= 1.0001 * space.neighbors(rows, 20).distances[:, -1:]) > 0.98
    assert (np.diff(found.indices.astype(int)) > 0).all()
    assert (found.indices != np.arange(MANY)[:, None]).all()
    assert np.bincount(found.indices.ravel()).max() < 4 * 20  # Ties make no hubs.


def test_a_row_among_small_cells_still_gets_all_its_neighbours(device):
    index = search_for(*planned(awkward_rows("plain"), device), 20)._index
    found = index.nearest(index.rows_at(slice(50)), np.arange(50, dtype=np.uint32), 600, 1)
    assert (np.diff(found.indices.astype(int)) > 0).all()
    assert (found.indices != np.arange(50)[:, None]).all()


def test_calibration_matches_the_hosts(device):
    distances = np.random.default_rng(0).gamma(3, size=(500, 90)).astype(np.float32)
    distances[:50, :40] = 0
    distances *= np.logspace(-8, 8, 500, dtype=np.float32)[:, None]
    found = search.calibrate_on(device, distances, 30)
    np.testing.assert_allclose(found.affinities, calibrate(distances, 30).affinities, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "dims", "dof", "size", "is_grid"),
    [
        ("fast", 2, 1, 3, True),
        ("fast", 2, 0.5, 3, True),
        ("fast", 2, 1, 0.01, True),
        ("fast", 1, 1, 10, True),
        ("fast", 2, 1, 100, False),
        ("fast", 3, 2, 3, False),
        ("exact", 2, 1, 3, False),
    ],
)
def test_forces_match_the_hosts(
    device, prepare, blobs, monkeypatch, method, dims, dof, size, is_grid
):
    monkeypatch.setattr(device, "block", 2**14)
    options = {"method": method, "dims": dims, "dof": dof}
    host = prepare(blobs(603)[0], **options)
    points = size * np.random.default_rng(0).standard_normal((603, dims), np.float32)
    box = np.array([points.min(axis=0), points.max(axis=0)])
    twin = forces.DeviceForces(host.weights, make_plan(Tsne(**options), 603), device)
    assert bool(twin.mesh(box, True)) == is_grid
    found = map(device.read, twin.on(device.put(points).T.contiguous(), box, True, False))
    (attraction, repulsion, stiffness, z), true = found, host.forces(points)
    assert relative_error(attraction, true.attraction) < 1e-5
    assert relative_error(stiffness, true.stiffness) < 1e-5
    inverse = 1 / (1 + cdist(points, points, "sqeuclidean") / dof) - np.eye(603)
    pushes = inverse ** (dof + 1)
    exact = pushes.sum(axis=1)[:, None] * points - pushes @ points
    assert relative_error(repulsion, exact) < (0.01 if is_grid else 1e-5)
    assert z == pytest.approx((inverse**dof).sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (1797, {"iterations": 150}),
        (150, {"method": "exact"}),
        (300, {"global_weight": 1, "dims": 3, "iterations": 300}),
        (100, {"optimizer": "adam"}),
    ],
    ids=["fast", "exact", "global", "adam"],
)
def test_whole_maps_pass_the_quality_gate(device, embed, digits, same_label, rows, options):
    """With the margins of `benchmarks/scoring.py`."""
    data, labels = (each[:rows] for each in digits)
    host, twin = (embed(data, device=name, **options) for name in ("cpu", device.name))

    def nearest(points):
        return NearestNeighbors(n_neighbors=10).fit(points).kneighbors_graph()

    def scores(points):
        distances = cdist(data, data[:50]).ravel(), cdist(points, points[:50]).ravel()
        kept = nearest(data).multiply(nearest(points)).sum() / (10 * rows)
        return np.array([kept, same_label(points, labels), np.corrcoef(distances)[0, 1]])

    assert twin.kl < 1.005 * host.kl
    np.testing.assert_array_less(scores(host.map) - scores(twin.map), [0.003, 0.01, 0.05])


def test_a_map_without_clusters_is_kept_open(device, embed):
    noise = np.random.default_rng(0).normal(size=(200, 100))
    spreads = []
    watch = {"watch": lambda _, points: spreads.append(np.linalg.svdvals(points()).min())}
    embed(noise, how=watch, device=device.name, iterations=200)
    assert min(spreads) / 200**0.5 > 5e-4  # Left alone, it thins to under 1e-4.


def test_divergence_is_not_blamed_on_the_device(device, embed, blobs):
    with pytest.raises(TsneError, match="diverged"):
        embed(blobs(100)[0], device=device.name, learning_rate=1e9, iterations=30)


def spoil(monkeypatch, owner, name, change, after=0):
    """From a certain call on, the device's result goes through `change`."""
    right, calls = getattr(owner, name), Counter()

    def wrong(*arguments, **named):
        calls[name] += 1
        result = right(*arguments, **named)
        return change(result) if calls[name] > after else result

    monkeypatch.setattr(owner, name, wrong)


@pytest.mark.parametrize(
    ("what", "owner", "name", "change", "after"),
    [
        ("neighbours", torch.Tensor, "baddbmm_", lambda sums: sums[..., ::5].add_(1e9), 0),
        ("distances", torch.Tensor, "square_", lambda squares: 1.03 * squares, 0),
        ("affinities", TORCH_AS_NUMPY, "log", lambda logs: 1.03 * logs, 0),
        ("pulls", torch.Tensor, "index_add_", lambda sums: sums[..., ::7].zero_(), 0),
        ("pushes", torch.fft, "irfft2", lambda field: 1.03 * field, 0),
        ("pushes", torch.fft, "irfft2", lambda field: 1.03 * field, 3),
        ("pushes", torch.fft, "irfft2", lambda field: field * torch.nan, 0),
        ("sums for Z", torch.fft, "irfft2", lambda field: field + 100, 3),
        ("moves", torch.Tensor, "rsqrt", lambda roots: 1e-6 * roots, 0),
    ],
)
def test_a_wrong_device_is_stopped(device, embed, monkeypatch, what, owner, name, change, after):
    spoil(monkeypatch, owner, name, change, after)
    data = awkward_rows("plain")[: MANY if what in ("neighbours", "distances") else 800]
    with pytest.raises(TsneError, match=f"gives wrong {what}"):
        embed(data, device=device.name, perplexity=10, iterations=5)


class Strict(TorchFunctionMode):
    """Refuses what the CPU allows and a GPU does not: float64, and mixing devices or NumPy in."""

    calls = 0

    def __torch_function__(self, function, types, arguments=(), named=None):
        result = function(*arguments, **named or {})
        values = tree_leaves([arguments, named, result])
        tensors = [value for value in values if torch.is_tensor(value)]
        assert not {each.dtype for each in tensors} & {torch.float64, torch.complex128}, function
        if function.__name__ not in ("tensor", "to", "numpy", "__getitem__"):
            assert len({each.device for each in tensors}) <= 1, function
            assert not any(isinstance(value, np.ndarray) for value in values), function
        self.calls += torch.is_tensor(result)
        return result


def test_a_whole_run_keeps_its_tensors_on_the_device_in_32_bits(device, monkeypatch):
    monkeypatch.setattr(sparse_p, "FEWEST_COARSE_ROWS", 0)
    space, plan = planned(awkward_rows("tight groups"), device, iterations=6, global_weight=1)
    # A tensor that is made without naming its device now lands on one that has no values.
    with torch.device("meta"), Strict() as strict:
        assert np.isfinite(fit(space, plan, Progress(), keep=15).embedding).all()
    assert strict.calls > 1000


@pytest.mark.parametrize(
    "options", [{}, {"global_weight": 1}, {"dims": 3, "optimizer": "adam"}, {"method": "exact"}]
)
def test_a_step_reads_once_and_takes_few_operations(blobs, monkeypatch, options):
    """Meta tensors have no values, so any read but the one that is answered here would fail."""
    device, reads = Device("cpu:0"), []
    device.place, device.block = torch.device("meta"), 2**28
    space, plan = planned(blobs(800)[0], device, **options)
    p, start = find_affinities(space, plan, Progress())[0], find_start(space, plan, None)

    def read(tensor):
        reads.append(tensor)
        news = np.random.default_rng(0).random(tensor.shape, np.float32) / 1e4
        news[:, :2] = 0, 1
        return news

    monkeypatch.setattr(device, "read", read)
    monkeypatch.setattr(DeviceStepper, "_check", lambda self, coarse: None)
    stepper = DeviceStepper(p, start, plan, ONE_THREAD, device)
    for count, step in enumerate(list(schedule(plan))[:: plan.iterations // 4], 1):
        with Strict() as strict:
            stepper.take(step)
        assert len(reads) == count
        assert strict.calls < 250


@pytest.mark.parametrize("name", ["cuda:99", "cpu:1", "gpu", "meta", ""])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(UsageError, match="is not a device"):
        check_options(Tsne(device=name))


def test_what_a_device_lacks_is_refused_by_name(device, embed):
    with pytest.raises(TsneError, match=r"dims=3` on `device=.* 50,000 rows"):
        make_plan(Tsne(device=device.name, dims=3), 50_001)
    rows = sparse.random_array((MANY, 300), density=0.03, format="csr", dtype=np.float32, rng=0)
    with pytest.raises(TsneError, match=r"sparse rows.*pca=50"):
        embed(rows, device=device.name)


def test_too_little_memory_is_a_clear_error(device, embed, blobs, monkeypatch):
    def run_out(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch.fft, "rfft2", run_out)
    with pytest.raises(TsneError, match="ran out of memory"):
        embed(blobs(800)[0], device=device.name)
    monkeypatch.setattr(device, "memory", 10**9)
    with pytest.raises(TsneError, match=r"needs about .* has 1\.0 GB"):
        make_plan(Tsne(device=device.name), 10**6)


def test_the_estimator_and_the_result_work_from_a_device(device, blobs, same_label):
    data, labels = blobs(150)
    estimator = tsne_cli.TSNE(device=device.name, max_iter=250).fit(data)
    assert same_label(estimator.transform(data + 0.01), labels) > 0.99
    options = {"clusters": True, "audit": True, "fidelity": True, "iterations": 250}
    result = tsne_cli.embed(data, device=device.name, **options)
    assert same_label(result.points, result.table["cluster"]) > 0.95


def test_a_sweep_runs_on_a_device(device, tsne):
    options = "--device", device.name, "-p", "5,10", "--method", "fast", "-n", 30, "--no-plot"
    report = json.loads(tsne("sweep", "iris.csv", *options, "--report", "-").stdout)
    assert report["settings"]["device"] == device.name
    assert [line["error"] for line in report["maps"]] == [None, None]
