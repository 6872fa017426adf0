"""New rows on the map of a model."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from tsne_cli.analysis.companions import shared_novelty
from tsne_cli.analysis.placement import is_novel, novelty_warnings, spread_out
from tsne_cli.analysis.votes import elect
from tsne_cli.api.groups import CLUSTER
from tsne_cli.api.model import Model
from tsne_cli.api.result import Result
from tsne_cli.api.scenes import PageSource, colors_as_on_map, scene_of
from tsne_cli.data.columns.labels import plain_spelling
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.table import numbers_as_text
from tsne_cli.engine.prepare import compile_for
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings
from tsne_cli.threads import open_pool

NEAREST_LABEL, NEAREST_LABEL_TITLE = "nearest_label", "nearest label"


class Placed(Result):
    def __init__(
        self, model: Model, map_name: str, dataset: Dataset, settings: Settings, progress: Progress
    ) -> None:
        (self.features, metadata), self._map_name = dataset, map_name
        with open_pool(settings.running.threads) as pool:
            compile_for(len(model.reference.embedding), pool, progress)
            with progress.stage("place"):
                fitting = model.narrowed(dataset.features.shared, metadata.source)
                normalized = fitting.normalizer.apply(dataset.features.matrix, pool)
                placement = fitting.reference.place(normalized, pool)
                shared = shared_novelty(fitting.reference, placement, pool)
        self._nearest_old = placement.neighbors.indices
        novelty = np.maximum(placement.novelty, shared).round(3).astype(np.float32)
        findings = {"novelty": novelty}
        if model.labels is not None:
            labels, votes = elect(model.labels, placement.neighbors.indices, placement.affinities)
            # The least distant old rows may well agree, but say nothing of a row unlike them all.
            confidence = (votes * ~is_novel(novelty)).round(3).astype(np.float32)
            findings = {NEAREST_LABEL: labels, **findings, "label_confidence": confidence}
        if model.clusters is not None:
            nearest = elect(model.clusters, placement.neighbors.indices, placement.affinities)[0]
            findings = {CLUSTER: nearest, **findings}
        setup = model.setup(settings, metadata, pool.threads, progress.timings)
        setup = replace(setup, warnings=novelty_warnings(findings["novelty"]))
        super().__init__(setup, placement.points, findings, model)

    def quality(self) -> dict[str, Any]:
        metadata = self.setup.metadata
        quality: dict[str, Any] = {"novel_rows": int(is_novel(self.findings["novelty"]).sum())}
        if NEAREST_LABEL in self.findings and metadata.labels is not None:
            own = metadata.labels[metadata.placed]
            if (known := own != "").any():
                plainly = np.vectorize(cache(plain_spelling), otypes=[object])
                agrees = plainly(own) == plainly(self.findings[NEAREST_LABEL])
                quality["label_agreement"] = float(agrees[known].mean())
        return quality

    def page_source(self) -> PageSource:
        predicted = [NEAREST_LABEL_TITLE, *(self.findings.keys() & {CLUSTER})]
        source = super().page_source()
        return source._replace(neighbors=lambda: self._nearest_old, predicted=predicted)

    def scene(self) -> Scene:
        scene = scene_of(self.setup.metadata, self.embedding, {})
        labels = self.setup.metadata.labels
        if NEAREST_LABEL in self.findings and (labels is None or not any(labels)):
            scene = replace(scene, colors={NEAREST_LABEL_TITLE: self.findings[NEAREST_LABEL]})
        if CLUSTER in self.findings:
            scene = replace(
                scene, colors=scene.colors | {CLUSTER: numbers_as_text(self.findings[CLUSTER])}
            )
        title = f"{self.setup.metadata.title or 'New rows'} on {self._map_name}"
        backdrop, novel = self.model().reference.embedding, is_novel(self.findings["novelty"])
        points = spread_out(scene.points, backdrop)
        colors = colors_as_on_map(self.model().labels, scene)
        return replace(
            scene, points=points, title=title, backdrop=backdrop, novel=novel, class_colors=colors
        )
