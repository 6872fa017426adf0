"""A finished map. What the map itself does not need is worked out when first asked for."""

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tsne_cli.api.model import Model
from tsne_cli.api.model_file import model_bytes
from tsne_cli.api.options import as_data, checked, progress_for, settings_of, warn_of
from tsne_cli.api.report import Report
from tsne_cli.api.scenes import PageSource, as_map_saw, check_panels, scene_of
from tsne_cli.arrays import Array, Matrix
from tsne_cli.data.columns.selection import find_columns
from tsne_cli.data.combine.annotations import values_to_show
from tsne_cli.data.dataset import Features
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column
from tsne_cli.data.write.output import Output
from tsne_cli.data.write.tables import output_columns
from tsne_cli.errors import TsneError
from tsne_cli.plots.panels import sheet_of
from tsne_cli.plots.scene import Scene
from tsne_cli.settings import PLACING_KEYWORDS, PictureSize, Preparing
from tsne_cli.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tsne_cli.api.explanation import Explanation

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
        return replace(self.setup, quality=self.quality(), clusters=self.cluster_lines()).as_dict()

    def plot(
        self,
        color: Any = None,
        title: str | None = None,
        size: Any = (),
        dpi: int = PictureSize.dpi,
        raw: bool = False,
    ) -> "Figure":
        """A matplotlib Figure. `color` names features or other columns, and each gets a panel.

        Features are logged if they were for the map, unless `raw`.
        """
        from tsne_cli.plots.figure import figure_to_keep

        scene = self.scene()
        colors = scene.colors if color is None else self._colors(color)
        scene = replace(scene, colors=colors, title=scene.title if title is None else title)
        if color is not None and self.features:
            normalizer = self.setup.normalizer
            preparing = (
                Preparing("none") if raw else Preparing(normalizer.method, normalizer.cofactor)
            )
            scene = as_map_saw(scene, self.features.names, self.features, preparing)
        picture_size = PictureSize(checked("size", size), checked("dpi", dpi))
        figure, problems = figure_to_keep(sheet_of(scene), picture_size)
        warn_of(problems)
        return figure

    def transform(self, data: Any, **options: Any) -> "Result":
        """New rows on this map, which does not move. The keywords are those of `tsne transform`."""
        from tsne_cli.api.placed import Placed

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

    def explain(self, by: str | None = None, resolution: float | None = None) -> "Explanation":
        """The map's clusters and what marks each. `by` names a column whose classes stand in."""
        raise TsneError(
            "Only a map that embed has just made can be explained", "Embed the rows again."
        )

    def cluster_lines(self) -> list[dict[str, Any]]:
        return []

    def quality(self) -> dict[str, Any]:
        return {}

    def model(self) -> Model:
        assert self._model
        return self._model

    def scene(self) -> Scene:
        return scene_of(self.setup.metadata, self.embedding, self.findings)

    def page_source(self) -> PageSource:
        """Without the features, and without the columns that the user left out."""
        metadata = self.setup.metadata
        shared = [column for column in metadata.carried if column.name not in metadata.private]
        table = output_columns(replace(metadata, carried=shared), self.embedding, self.findings)
        notation = Notation.of(self.setup.settings.reading)
        return PageSource(table, metadata.placed, metadata.ids, notation=notation)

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
