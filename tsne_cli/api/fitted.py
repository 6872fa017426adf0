"""A map of rows that are still at hand, so that it can be scored, explained and saved."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tsne_cli.analysis.clusters import find_clusters
from tsne_cli.analysis.clusters.verdicts import Borders
from tsne_cli.analysis.row_graph import KEPT_NEIGHBORS, RowGraph
from tsne_cli.analysis.scores import scores_of
from tsne_cli.api.groups import CLUSTER, MOST_GROUPS, Groups
from tsne_cli.api.model import Model
from tsne_cli.api.options import checked
from tsne_cli.api.pipeline import Prepared, fit_with_findings
from tsne_cli.api.result import Result
from tsne_cli.api.scenes import comparisons_of
from tsne_cli.arrays import Array, Matrix
from tsne_cli.data.load import with_genes
from tsne_cli.engine.fit import graph_of, without_repeats
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.threads import Pool, open_pool

if TYPE_CHECKING:
    from tsne_cli.api.explanation import Explanation


class Fitted(Result):
    """A new map or, with `given`, one that was made before."""

    def __init__(
        self, prepared: Prepared, progress: Progress, given: Matrix | None = None, **how: Any
    ) -> None:
        setup, self._plan, space, start, self.features = prepared
        wants_fidelity, analysis = setup.settings.writing.fidelity, setup.settings.analysis
        self._space, self._fit = space, None
        self._explanations: dict[tuple[Any, Any], Explanation] = {}
        if given is None:
            self._fit, findings = fit_with_findings(
                space, self._plan, progress, wants_fidelity, analysis, start=start, **how
            )
            setup, given = replace(setup, warnings=self._fit.warnings), self._fit.embedding
        super().__init__(setup, given, findings if self._fit else {}, None)
        if not self._fit:
            with progress.stage("affinities"):
                self.findings = (
                    {CLUSTER: self._clusters(analysis.resolution)}
                    if analysis.wants_clusters
                    else {}
                )
        if analysis.audit:
            from tsne_cli.api.auditing import audit_of

            with progress.stage("audit"):
                columns, audit = audit_of(self._graph, space, setup.metadata)
            self.setup, self.findings = replace(setup, audit=audit), self.findings | columns

    def quality(self) -> dict[str, Any]:
        with open_pool(self.setup.threads) as pool:
            return (
                scores_of(self._fit, self._space.on(pool), self.setup.settings.tsne.dof)
                if self._fit
                else {}
            )

    def model(self) -> Model:
        if self.features and not self._model:
            with open_pool(self.setup.threads) as pool:
                model = Model.of(self.setup, self.features, self._space.on(pool), self.embedding)
            self._model = replace(model, clusters=self.findings.get(CLUSTER))
        return super().model()

    def scene(self) -> Scene:
        if not (self.features and self.setup.settings.writing.compare):
            return super().scene()
        with open_pool(self.setup.threads) as pool:
            comparisons = comparisons_of(self.features, self._space.on(pool))
        return replace(super().scene(), comparisons=comparisons)

    def explain(self, by: str | None = None, resolution: float | None = None) -> "Explanation":
        from tsne_cli.api.explanation import Explanation

        check_grouping(by, resolution)
        assert self.features
        if (key := (by, resolution)) not in self._explanations:
            metadata, features = self.setup.metadata, self.features
            if by is not None:
                groups = Groups.by(checked("by", by), features, metadata)
            elif resolution is None and CLUSTER in self.findings:
                groups = Groups.of_clusters(self.findings[CLUSTER])
            else:
                groups = Groups.of_clusters(
                    self._clusters(
                        None if resolution is None else checked("resolution", resolution)
                    )
                )
            if len(groups.names) > MOST_GROUPS:
                raise TsneError(
                    f"{len(groups.names):,} clusters are too many. The limit is {MOST_GROUPS}",
                    f"Lower {option('resolution')}.",
                )
            with open_pool(self.setup.threads) as pool:
                borders, features = self._borders(groups, pool), with_genes(features, metadata)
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

    def _clusters(self, resolution: float | None) -> Array:
        return find_clusters(self._graph, resolution, self._plan.seed, self._space.copies)

    def _borders(self, groups: Groups, pool: Pool) -> "Borders":
        from tsne_cli.analysis.clusters.verdicts import borders_of

        return borders_of(
            self._space.on(pool), self._graph.neighbors(pool), groups.codes, len(groups.names)
        )


def check_grouping(by: str | None, resolution: float | None) -> None:
    if by is not None and resolution is not None:
        raise UsageError(
            f"{option('by')} and {option('resolution')} both choose the groups",
            "Drop one of the two.",
        )
