"""The stages between a dataset and its map, which every front end shares."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.analysis.clusters import find_clusters
from tsne_cli.analysis.influence import Influence, influence_of
from tsne_cli.analysis.row_graph import KEPT_NEIGHBORS, RowGraph
from tsne_cli.analysis.scores import fidelity
from tsne_cli.api.groups import CLUSTER
from tsne_cli.api.report import Report
from tsne_cli.api.scenes import MOST_ROWS_WITH_NEIGHBORS
from tsne_cli.arrays import Array
from tsne_cli.data.columns.batches import Batches, batches_to_integrate
from tsne_cli.data.combine.maps import coordinates_for, read_map
from tsne_cli.data.dataset import Dataset, Features, Metadata
from tsne_cli.data.normalize.counts import COMPONENTS
from tsne_cli.data.normalize.normalizer import Normalizer, fit_normalizer
from tsne_cli.engine.fit import Fit, fit
from tsne_cli.engine.neighbors.graph import NeighborGraph
from tsne_cli.engine.neighbors.listed import usual_degree
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.neighbors.sparse_rows import SparseRows
from tsne_cli.engine.plan import FEWEST_ROWS, Plan, check_options, make_plan
from tsne_cli.engine.prepare import Judged, check_pca, compile_for, integrated, prepare_space
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.engine.preprocess.repeats import StandIns
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.matrices import AnyMatrix, dense, is_mapped, values_of, widened
from tsne_cli.mentions import option
from tsne_cli.progress import Progress
from tsne_cli.settings import Analysis, Metric, Preparing, Settings, Tsne
from tsne_cli.text import counted
from tsne_cli.threads import Pool

NO_ANALYSIS = Analysis()


class Prepared(NamedTuple):
    setup: Report
    plan: Plan
    space: Space
    start: Array | None
    features: Features | None


def check_settings(settings: Settings) -> None:
    """Refuse what no data could make work."""
    check_options(settings.tsne)
    check_pca(settings.tsne.metric, settings.preparing.pca)


def plan_for(features: Features, options: Tsne) -> Plan:
    rows, values = features.matrix.shape[0], values_of(features.matrix).size
    return make_plan(options, rows, listed=listed_neighbors(features), values=values)


def listed_neighbors(features: Features) -> int | None:
    """How many each row has, if the input is a graph of them."""
    is_graph = features.metric == "precomputed" and not isinstance(features.matrix, np.ndarray)
    return usual_degree(features.matrix) if is_graph else None


def prepare(
    dataset: Dataset,
    settings: Settings,
    pool: Pool,
    progress: Progress,
    plan: Plan | None = None,
    keep_features: bool = True,
    is_scored: bool = True,
) -> Prepared:
    """All that comes before the fit. The features can be most of a run's memory.

    So unless they are to be kept, they are centred in place, and must not be used again.
    """
    features, metadata = dataset
    if keep_features and is_mapped(features.matrix) and metadata.title:
        # The file may be written again long before a result is done with them.
        features = replace(features, matrix=features.matrix.copy())
    plan = plan or plan_for(features, settings.tsne)
    start = _read_start(metadata, settings.tsne)
    if plan.method == "fast" and not settings.running.dry_run:
        compile_for(plan.rows, pool, progress)
    batches = batches_to_integrate(metadata) if metadata.batches else None
    normalizer, projection, space, influence = preprocess(
        features, settings.preparing, pool, progress, is_scored, not keep_features, batches
    )
    width = len(features.names)
    width = len(np.unique(normalizer.owners(width))) if normalizer.counts else width
    notes = [*metadata.notes, *normalizer.notes, *plan.notes]
    if batches:
        notes.append(
            f"removed the differences between the {len(batches.names):,} values of "
            f"{batches.column}; the scores judge the map after that"
        )
    elif normalizer.components and projection.components:
        notes.append("the scores judge the map after PCA, which here removes noise")
    if isinstance(space, SparseRows) and settings.preparing.pca is None:
        notes.append(
            f"PCA would lose neighbours, so all columns are searched; {option('pca', 50)} is faster"
        )
    threads, timings = pool.threads, progress.timings
    setup = Report(
        settings, metadata, width, normalizer, projection, threads, timings, notes, plan, influence
    )
    return Prepared(setup, plan, space, start, features if keep_features else None)


def preprocess(
    features: Features,
    preparing: Preparing,
    pool: Pool,
    progress: Progress,
    is_scored: bool = False,
    may_overwrite: bool = False,
    batches: Batches | None = None,
) -> tuple[Normalizer, Projection, Space, list[Influence]]:
    with progress.stage("prepare"):
        normalizer = fit_normalizer(features, preparing, pool)
        components = normalizer.components if preparing.pca is None else preparing.pca
        normalized = normalizer.apply(features.matrix, pool)
        if batches:
            normalized, components = _integrable(normalized, features.metric, components)
        # Where PCA is the convention, it is there to remove noise.
        judged: Judged = "after PCA" if normalizer.components or batches else "before PCA"
        influence = []
        if is_scored:
            owners = normalizer.owners(len(features.names))
            influence = influence_of(normalized, owners, features.names, features.metric, pool)
        may_overwrite |= not np.may_share_memory(values_of(normalized), values_of(features.matrix))
        space, projection = prepare_space(
            normalized,
            features.metric,
            components,
            pool,
            judged if is_scored else "never",
            may_overwrite,
        )
        if batches:
            space, projection = integrated(space, projection, batches.codes)
    return normalizer, projection, space, influence


def _integrable(
    rows: AnyMatrix, metric: Metric, components: int | None
) -> tuple[AnyMatrix, int | None]:
    """Corrected rows have no zeros left, so sparse ones are reduced or filled first."""
    if metric == "precomputed":
        raise UsageError(
            f"{option('integrate')} moves rows, and a distance matrix has no coordinates for them",
            "Embed the features that the distances came from.",
        )
    components = (
        COMPONENTS
        if components is None and metric != "manhattan" and not isinstance(rows, np.ndarray)
        else components
    )
    is_reduced = 0 < (components or 0) < rows.shape[1]
    return rows if is_reduced else dense(widened(rows)), components


def fit_with_findings(
    space: Space,
    plan: Plan,
    progress: Progress,
    wants_fidelity: bool,
    analysis: Analysis = NO_ANALYSIS,
    has_page: bool = False,
    **how: Any,
) -> tuple[Fit, dict[str, Array]]:
    """The map, and what is to be written beside each point."""
    findings = {}

    def cluster(graph: NeighborGraph, stand_ins: StandIns | None) -> None:
        findings[CLUSTER] = find_clusters(
            RowGraph(graph, stand_ins), analysis.resolution, plan.seed, space.copies
        )

    shows_neighbors = has_page and space.rows <= MOST_ROWS_WITH_NEIGHBORS
    keep = KEPT_NEIGHBORS if wants_fidelity or shows_neighbors or analysis != NO_ANALYSIS else 0
    fitted = fit(
        space,
        plan,
        progress,
        keep=keep,
        meanwhile=cluster if analysis.wants_clusters else None,
        **how,
    )
    if wants_fidelity:
        with progress.stage("fidelity"):
            findings["fidelity"] = fidelity(fitted, space)
    return fitted, findings


def _read_start(metadata: Metadata, options: Tsne) -> Array | None:
    """The layout of a given map, in the order of the dataset's rows."""
    if (given := options.start_map) is None:
        return None
    layout = coordinates_for(metadata, read_map(given))[0]
    if options.follows_init and np.isfinite(layout).all(axis=1).sum() >= FEWEST_ROWS:
        return layout
    if (dims := layout.shape[1]) > options.dims:
        raise TsneError(
            f"{given} has {dims} coordinates, and {option('dims')} is {options.dims}",
            f"Add {option('dims', dims)}, or give a start with fewer.",
        )
    if absent := int((~np.isfinite(layout).all(axis=1)).sum()):
        raise TsneError(
            f"{given} has no place for {counted(absent, 'row')} of the input",
            f"{option('init')} needs one for every row that is embedded.",
        )
    if not np.ptp(layout, axis=0).any():
        raise TsneError(
            f"{given} puts every row at one point",
            f"Use {option('init', 'pca')} or {option('init', 'random')}.",
        )
    return layout
