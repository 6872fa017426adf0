"""A map with all that it takes to put new rows on it."""

from dataclasses import dataclass, replace

import numpy as np

from tsne_cli import data
from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.placing import Atlas
from tsne_cli.engine.projection import Prepared
from tsne_cli.engine.spaces import Coordinates
from tsne_cli.errors import UsageError
from tsne_cli.settings import Settings


@dataclass(frozen=True)
class Model:
    expected: data.Expected
    normalizer: data.Normalizer
    atlas: Atlas
    labels: Array | None
    na_values: str | None
    compensate: bool
    key: str | None
    """The matrix of an AnnData file. Its others have the same genes, on other scales."""

    @staticmethod
    def of(
        dataset: data.Dataset, normalized: data.Normalized, prepared: Prepared, settings: Settings
    ) -> "Model":
        """Still without its map."""
        assert isinstance(prepared.space, Coordinates)
        return Model(
            data.Expected.of(dataset),
            normalized.normalizer,
            Atlas.of(normalized.matrix, prepared.projection, prepared.space, settings.tsne.dof),
            None if dataset.labels is None else np.asarray(dataset.labels[dataset.placed]),
            settings.reading.na_values,
            settings.preparing.compensate,
            settings.reading.key
            if dataset.original and dataset.original.format == "h5ad"
            else None,
        )

    def with_map(self, embedding: Matrix) -> "Model":
        return replace(self, atlas=replace(self.atlas, embedding=embedding))

    def reading_alike(self, source: str, settings: Settings) -> Settings:
        """Settings under which a cell means what it meant in the model's own file."""
        na_values = ",".join(filter(None, [settings.reading.na_values, self.na_values])) or None
        key = settings.reading.key or (self.key if source.lower().endswith(".h5ad") else None)
        return replace(
            settings,
            reading=replace(settings.reading, na_values=na_values, key=key),
            preparing=replace(settings.preparing, compensate=self.compensate),
        )


def check_savable(dataset: data.Dataset) -> None:
    if dataset.metric == "precomputed":
        raise UsageError(
            "A distance matrix has no columns by which a model could place new rows",
            "Drop --save-model, or embed the features that the distances came from.",
        )
