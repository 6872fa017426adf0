"""A finished map. What the map itself does not need is worked out when first asked for."""

import os
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tsne_cli.analysis.companions import shared_novelty
from tsne_cli.analysis.placement import is_novel, nearest_labels, novelty_warnings, spread_out
from tsne_cli.analysis.scores import scores_of
from tsne_cli.api.model import Model
from tsne_cli.api.model_file import model_bytes
from tsne_cli.api.options import as_data, checked, progress_for, settings_of, warn_of
from tsne_cli.api.pipeline import Prepared, fit_with_findings
from tsne_cli.api.report import Report
from tsne_cli.api.scenes import check_panels, colors_as_on_map, comparisons_of, scene_of
from tsne_cli.arrays import Array, Matrix
from tsne_cli.data.columns.labels import plain_spelling
from tsne_cli.data.columns.selection import find_columns
from tsne_cli.data.combine.annotations import values_to_show
from tsne_cli.data.dataset import Dataset, Features
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column
from tsne_cli.data.write.output import Output
from tsne_cli.data.write.tables import output_columns
from tsne_cli.engine.native.first_run import compile_kernels
from tsne_cli.plots.panels import sheet_of
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import PLACING_KEYWORDS, PictureSize, Settings
from tsne_cli.text import counted
from tsne_cli.threads import open_pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEAREST_LABEL = "nearest_label"
NOTEBOOK_DPI = 100


class Result:
    """A map, with its table, report and picture. A notebook shows it as that picture."""

    features: Features | None = None

    def __init__(
        self, setup: Report, embedding: Matrix, findings: dict[str, Array], model: Model | None
    ) -> None:
        self.setup, self.embedding, self.findings, self._model = setup, embedding, findings, model

    @cached_property
    def points(self) -> Matrix:
        """float32, with a row for each row of `table`. One that has no place is NaN."""
        return self.setup.metadata.on_every_line(self.embedding)

    @cached_property
    def table(self) -> Any:
        """A pandas DataFrame of what the command writes, with the input's index if it has one."""
        from tsne_cli.data.write.typed import as_frame

        metadata = self.setup.metadata
        frame = as_frame(output_columns(metadata, self.embedding, self.findings))
        if metadata.index is None:
            return frame
        index = metadata.index if metadata.chosen is None else metadata.index[metadata.chosen]
        # The index may be a column too, and pandas refuses a name that means both.
        return frame.set_axis(index.set_names([None] * index.nlevels))

    @cached_property
    def report(self) -> dict[str, Any]:
        """What was read and chosen, and the map's scores."""
        return replace(self.setup, quality=self.quality()).as_dict()

    def plot(
        self,
        color: Any = None,
        title: str | None = None,
        size: Any = (),
        dpi: int = PictureSize.dpi,
    ) -> "Figure":
        """A matplotlib Figure. `color` names features or other columns, and each gets a panel."""
        from tsne_cli.plots.figure import figure_to_keep

        scene = self.scene()
        colors = scene.colors if color is None else self._colors(color)
        scene = replace(scene, colors=colors, title=scene.title if title is None else title)
        picture_size = PictureSize(checked("size", size), checked("dpi", dpi))
        figure, problems = figure_to_keep(sheet_of(scene), picture_size)
        warn_of(problems)
        return figure

    def transform(self, data: Any, **options: Any) -> "Result":
        """New rows on this map, which does not move. The keywords are those of `tsne transform`."""
        model, settings = self.model(), settings_of(options, PLACING_KEYWORDS, data)
        with progress_for(settings) as progress:
            with progress.stage("read"):
                dataset, settings = model.read(as_data("data", data), settings)
            placed = Placed(model, "the map", dataset, settings, progress)
        warn_of(placed.setup.warnings)
        return placed

    def save(self, path: str | os.PathLike[str]) -> None:
        """The model, for `tsne_cli.load` or `tsne transform`. It holds the rows of the data."""
        Output(os.fspath(path), "path").write(model_bytes(self.model()))

    def quality(self) -> dict[str, Any]:
        return {}

    def model(self) -> Model:
        assert self._model
        return self._model

    def scene(self) -> Scene:
        return scene_of(self.setup.metadata, self.embedding, self.findings)

    def _colors(self, color: Any) -> dict[str, Array]:
        metadata, features = self.setup.metadata, self.features
        names = features.names if features else ()
        columns = [Column(name, slot=slot) for slot, name in enumerate(names)]
        columns += output_columns(metadata, self.embedding, self.findings)
        chosen = find_columns(columns, checked("columns", color), "color")
        check_panels(len(chosen))

        def values(column: Column) -> Array:
            if features and column.slot is not None:
                return features.values(column.slot)
            return np.asarray(values_to_show(column, Notation())[metadata.placed])

        return {column.name: values(column) for column in chosen}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.points, dtype, copy=copy)

    def __repr__(self) -> str:
        rows, dims = self.points.shape
        return f"<t-SNE map of {counted(rows, 'row')} in {counted(dims, 'dimension')}>"

    def _repr_png_(self) -> bytes:
        from tsne_cli.plots.figure import draw_sheet

        return draw_sheet(sheet_of(self.scene()), "png", PictureSize(dpi=NOTEBOOK_DPI)).content


class Fitted(Result):
    """A new map."""

    def __init__(self, prepared: Prepared, progress: Progress, **how: Any) -> None:
        setup, plan, space, start, self.features = prepared
        wants_fidelity = setup.settings.writing.fidelity
        fit, findings = fit_with_findings(space, plan, progress, wants_fidelity, start=start, **how)
        self._fit, self._space = fit, space
        super().__init__(replace(setup, warnings=fit.warnings), fit.embedding, findings, None)

    def quality(self) -> dict[str, Any]:
        with open_pool(self.setup.threads) as pool:
            return scores_of(self._fit, self._space.on(pool), self.setup.settings.tsne.dof)

    def model(self) -> Model:
        if self.features and not self._model:
            with open_pool(self.setup.threads) as pool:
                space = self._space.on(pool)
                self._model = Model.of(self.setup, self.features, space, self.embedding)
        return super().model()

    def scene(self) -> Scene:
        if not (self.features and self.setup.settings.writing.compare):
            return super().scene()
        with open_pool(self.setup.threads) as pool:
            comparisons = comparisons_of(self.features, self._space.on(pool))
        return replace(super().scene(), comparisons=comparisons)


class Placed(Result):
    """New rows on the map of a model."""

    def __init__(
        self, model: Model, map_name: str, dataset: Dataset, settings: Settings, progress: Progress
    ) -> None:
        (self.features, metadata), self._map_name = dataset, map_name
        with open_pool(settings.running.threads) as pool:
            compile_kernels(pool.threads, progress)
            with progress.stage("place"):
                normalized = model.normalizer.apply(dataset.features.matrix, pool)
                placement = model.reference.place(normalized, pool)
                shared = shared_novelty(model.reference, placement, pool)
        novelty = np.maximum(placement.novelty, shared).round(3).astype(np.float32)
        findings = {"novelty": novelty}
        if model.labels is not None:
            labels, votes = nearest_labels(model.labels, placement)
            # The least distant old rows may well agree, but say nothing of a row unlike them all.
            confidence = (votes * ~is_novel(novelty)).round(3).astype(np.float32)
            findings = {NEAREST_LABEL: labels, **findings, "label_confidence": confidence}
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

    def scene(self) -> Scene:
        scene = scene_of(self.setup.metadata, self.embedding, {})
        if NEAREST_LABEL in self.findings and not scene.colors:
            scene = replace(scene, colors={"nearest label": self.findings[NEAREST_LABEL]})
        title = f"{self.setup.metadata.title or 'New rows'} on {self._map_name}"
        backdrop, novel = self.model().reference.embedding, is_novel(self.findings["novelty"])
        points = spread_out(scene.points, backdrop)
        colors = colors_as_on_map(self.model().labels, scene)
        return replace(
            scene, points=points, title=title, backdrop=backdrop, novel=novel, class_colors=colors
        )
