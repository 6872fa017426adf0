"""A map of rows that are still at hand, so that it can be scored, explained and saved."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tsne_cli.analysis.agreement import turned_to_match
from tsne_cli.analysis.clusters import find_clusters
from tsne_cli.analysis.clusters.verdicts import Borders, borders_of
from tsne_cli.analysis.mixing import mixing_of
from tsne_cli.analysis.row_graph import KEPT_NEIGHBORS, RowGraph
from tsne_cli.analysis.scores import scores_of
from tsne_cli.api.groups import CLUSTER, MOST_GROUPS, Groups
from tsne_cli.api.model import Model
from tsne_cli.api.options import checked
from tsne_cli.api.pipeline import Prepared, fit_with_findings
from tsne_cli.api.result import Result
from tsne_cli.api.scenes import PageSource, comparisons_of
from tsne_cli.arrays import Array, Matrix
from tsne_cli.data.columns.batches import likeliest_batches
from tsne_cli.data.dataset import Features
from tsne_cli.data.load import with_genes
from tsne_cli.engine.fit import Fit, graph_of, without_repeats
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.threads import Pool, open_pool

if TYPE_CHECKING:
    from tsne_cli.api.abundance import Abundance
    from tsne_cli.api.explanation import Explanation


class Fitted(Result):
    """A new map or, with `given`, one that was made before."""

    def __init__(
        self, prepared: Prepared, progress: Progress, given: Matrix | None = None, **how: Any
    ) -> None:
        setup, self._plan, self._space, start, self.features = prepared
        writing, analysis = setup.settings.writing, setup.settings.analysis
        self._explanations: dict[tuple[Any, Any], Explanation] = {}
        self._fit: Fit | None = None
        findings: dict[str, Array] = {}
        self._earlier = start if setup.settings.tsne.follows_init else None
        if self._earlier is not None:  # Rows that the earlier map lacks start in its middle.
            start = np.nan_to_num(self._earlier - np.nanmean(self._earlier, axis=0))
        if given is None:
            self._fit, findings = fit_with_findings(
                self._space,
                self._plan,
                progress,
                writing.fidelity,
                analysis,
                writing.is_page,
                start=start,
                **how,
            )
            setup, given = replace(setup, warnings=self._fit.warnings), self._fit.embedding
        given = given if self._earlier is None else turned_to_match(given, self._earlier)
        super().__init__(setup, given, findings, None)
        if analysis.wants_clusters and CLUSTER not in findings:
            with progress.stage("affinities"):
                findings[CLUSTER] = self._clusters(analysis.resolution)
        if analysis.audit:
            from tsne_cli.api.auditing import audit_of

            with progress.stage("audit"):
                columns, audit = audit_of(self._graph, self._space, setup.metadata)
            self.setup, self.findings = replace(setup, audit=audit), findings | columns

    def quality(self) -> dict[str, Any]:
        dof, batches = self.setup.settings.tsne.dof, likeliest_batches(self.setup.metadata)
        with open_pool(self.setup.threads) as pool:
            scores = scores_of(self._fit, self._space.on(pool), dof) if self._fit else {}
            if batches and len(batches.names) > 1:
                mixing = mixing_of(self.embedding, batches.codes, pool)
                scores["mixing"] = {"column": batches.column, **mixing}
        return scores

    def abundance(self) -> "Abundance":
        from tsne_cli.api.abundance import abundance_of

        assert self.features
        reference = ReferenceMap(self.setup.projection, self._space.matrix, self.embedding)
        with open_pool(self.setup.threads) as pool:
            return abundance_of(self.setup, self.features, reference, self.findings[CLUSTER], pool)

    def model(self) -> Model:
        if self.features and not self._model:
            with open_pool(self.setup.threads) as pool:
                model = Model.of(self.setup, self.features, self._space.on(pool), self.embedding)
            self._model = replace(model, clusters=self.findings.get(CLUSTER))
        return super().model()

    def scene(self) -> Scene:
        scene = replace(super().scene(), earlier=self._earlier)
        if not (self.features and self.setup.settings.writing.compare):
            return scene
        with open_pool(self.setup.threads) as pool:
            comparisons = comparisons_of(self.features, self._space.on(pool))
        return replace(scene, comparisons=comparisons)

    def page_source(self) -> PageSource:
        def neighbors() -> Array:
            with open_pool(self.setup.threads) as pool:
                return self._graph.neighbors(pool)

        return super().page_source()._replace(neighbors=neighbors)

    def explain(self, by: str | None = None, resolution: float | None = None) -> "Explanation":
        from tsne_cli.api.explanation import Explanation

        assert self.features
        if (key := (by, resolution)) not in self._explanations:
            groups, metadata = self._groups(self.features, by, resolution), self.setup.metadata
            with open_pool(self.setup.threads) as pool:
                borders, features = self._borders(groups, pool), with_genes(self.features, metadata)
                self._explanations[key] = Explanation(groups, borders, features, metadata, pool)
        return self._explanations[key]

    def cluster_lines(self) -> list[dict[str, Any]]:
        """They have names only if the features were kept."""
        if CLUSTER not in self.findings or self.findings[CLUSTER].max() > MOST_GROUPS:
            return []
        if self.features:
            return self.explain().lines
        with open_pool(self.setup.threads) as pool:
            groups = Groups.of_clusters(self.findings[CLUSTER])
            return groups.lines(self._borders(groups, pool), self.setup.metadata)

    @cached_property
    def _graph(self) -> RowGraph:
        if self._fit and self._fit.graph:
            return RowGraph(self._fit.graph, self._fit.stand_ins)
        with open_pool(self.setup.threads) as pool:
            space, plan, stand_ins = without_repeats(self._space.on(pool), self._plan)
            return RowGraph(graph_of(space, plan, KEPT_NEIGHBORS), stand_ins)

    def _groups(self, features: Features, by: str | None, resolution: float | None) -> Groups:
        check_grouping(by, resolution)
        if by is not None:
            return Groups.by(checked("by", by), features, self.setup.metadata)
        clusters = self.findings.get(CLUSTER)
        if resolution is not None:
            clusters = self._clusters(checked("resolution", resolution))
        groups = Groups.of_clusters(self._clusters(None) if clusters is None else clusters)
        if len(groups.names) > MOST_GROUPS:
            raise TsneError(
                f"{len(groups.names):,} clusters are too many. The limit is {MOST_GROUPS}",
                f"Lower {option('resolution')}.",
            )
        return groups

    def _clusters(self, resolution: float | None) -> Array:
        return find_clusters(self._graph, resolution, self._plan.seed, self._space.copies)

    def _borders(self, groups: Groups, pool: Pool) -> Borders:
        return borders_of(
            self._space.on(pool), self._graph.neighbors(pool), groups.codes, len(groups.names)
        )


def check_grouping(by: str | None, resolution: float | None) -> None:
    if by is not None and resolution is not None:
        raise UsageError(
            f"{option('by')} and {option('resolution')} both choose the groups",
            "Drop one of the two.",
        )
