"""t-SNE from end to end: neighbours, then affinities, then the optimiser."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix, places_in
from tsne_cli.engine.affinities.dense import dense_affinities
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.sparse import COMPILED, HARMLESS_ERROR, calibrate_neighbors
from tsne_cli.engine.affinities.symmetric import Affinities
from tsne_cli.engine.devices import device_named
from tsne_cli.engine.neighbors.graph import NeighborGraph, RecordedSearch
from tsne_cli.engine.neighbors.search import Search
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.optimize.schedule import schedule
from tsne_cli.engine.optimize.start import Start, find_start
from tsne_cli.engine.optimize.step import CpuStepper, Stepper
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.preprocess.repeats import StandIns
from tsne_cli.progress import Progress
from tsne_cli.threads import Pool


class Fit(NamedTuple):
    embedding: Matrix
    affinities: Array | AffinitySample
    """Enough of P to give the map's KL."""
    graph: NeighborGraph | None
    warnings: list[str]
    stand_ins: StandIns | None = None
    """Where rows are repeated, those that P and the graph are of."""

    @property
    def fitted_points(self) -> Matrix:
        return self.embedding[self.stand_ins.rows] if self.stand_ins else self.embedding


def without_repeats(space: Space, plan: Plan) -> tuple[Space, Plan, StandIns | None]:
    if space.copies is None:
        return space, plan, None
    stand_ins = StandIns.of(space.copies, plan.neighbors + 1)
    if (rows := len(stand_ins.rows)) == space.rows:
        return space, plan, stand_ins
    rate = plan.learning_rate * (rows / plan.rows if plan.rate_follows_exaggeration else 1)
    fewer = space.among(stand_ins.rows)
    assert fewer
    return fewer, replace(plan, rows=rows, learning_rate=rate), stand_ins


def fit(
    space: Space,
    plan: Plan,
    progress: Progress,
    start: Array | None = None,
    known: NeighborGraph | None = None,
    keep: int = 0,
    meanwhile: Callable[[NeighborGraph, StandIns | None], object] | None = None,
    watch: Callable[[int, Callable[[], Matrix]], None] | None = None,
) -> Fit:
    """`known` saves the search. `keep` asks for the graph of that many neighbours of each row.

    `meanwhile` gets that graph on another thread, while the points move.
    """
    space, plan, stand_ins = without_repeats(space, plan)
    keep = min(keep, space.most_neighbors)
    if stand_ins and start is not None:
        start = start[stand_ins.rows]

    def in_row_order(points: Array) -> Matrix:
        places = places_in(p.order)
        places = places[stand_ins.places] if stand_ins else places
        axes = space.pool.map(lambda axis: axis.take(places), points.T)
        return np.column_stack([axis - np.float32(axis.mean(dtype=np.float64)) for axis in axes])

    def descend(descent: Stepper) -> tuple[Array, list[str]]:
        for number, step in enumerate(schedule(plan), 1):
            descent.take(step)
            progress.advance(1)
            if watch:
                watch(number, lambda: in_row_order(descent.state()[0]))
            if progress.wants_kl():
                progress.show_kl(descent.running_kl())
        return descent.state()[0], descent.finish()

    with progress.stage("affinities", plan.rows):
        started = space.pool.start(partial(find_start, space, plan), [start])
        p, graph = find_affinities(space, plan, progress, known, keep)
        if keep and not graph:  # There was no search, or it was for fewer.
            graph = graph_of(space, plan, keep)
    finish = (
        space.pool.start(lambda g: meanwhile(g, stand_ins), [graph])
        if meanwhile and graph
        else list
    )
    with progress.stage("optimize", plan.iterations):
        points, warnings = descend(stepper_for(p, started()[0], plan, space.pool))
    finish()
    return Fit(in_row_order(points), p.unthinned, graph, p.warnings + warnings, stand_ins)


def graph_of(space: Space, plan: Plan, keep: int) -> NeighborGraph:
    """The graph that `fit` keeps. A search finds the nearest of what it looks for best."""
    keep = min(keep, space.most_neighbors)
    searched = plan.neighbors if keep <= plan.neighbors else min(2 * keep, space.most_neighbors)
    search = search_for(space, plan, searched)
    return NeighborGraph.of(search, keep, space.pool, tolerance=HARMLESS_ERROR)


def find_affinities(
    space: Space, plan: Plan, progress: Progress, known: NeighborGraph | None = None, keep: int = 0
) -> tuple[Affinities, NeighborGraph | None]:
    if plan.method == "exact":
        return dense_affinities(space, plan, progress.advance), None
    search: Search = known or search_for(space, plan, plan.neighbors)
    graph = None
    if 0 < keep <= plan.neighbors:
        search = RecordedSearch(search, keep)
        graph = search.graph
    calibrated = COMPILED
    if device := device_named(plan.device):
        from tsne_cli.engine.device.search import calibrate_on

        calibrated = partial(calibrate_on, device)
    conditional = calibrate_neighbors(search, plan, space.pool, progress.advance, calibrated)
    del search  # Its codes are a second copy of the data.
    return conditional.joint(space.pool), graph


def search_for(space: Space, plan: Plan, k: int) -> Search:
    if not (device := device_named(plan.device)):
        return space.search(k)
    from tsne_cli.engine.device.search import search_on

    return search_on(device, space, k)


def stepper_for(p: Affinities, start: Start, plan: Plan, pool: Pool) -> Stepper:
    if not (device := device_named(plan.device)):
        return CpuStepper(p, start, plan, pool)
    from tsne_cli.engine.device.step import DeviceStepper

    return DeviceStepper(p, start, plan, pool, device)
