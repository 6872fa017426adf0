"""A map with all that it takes to put new rows on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tsne_cli.api.report import Report
from tsne_cli.arrays import Array, Matrix
from tsne_cli.data.columns.scale import scale_of
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.combine.gene_lists import check_overlap
from tsne_cli.data.dataset import Dataset, Features, Metadata
from tsne_cli.data.load import load_dataset
from tsne_cli.data.normalize.normalizer import Normalizer
from tsne_cli.data.notation import joined_na_values
from tsne_cli.data.read.anndata import ANNDATA, is_anndata
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.mentions import option
from tsne_cli.progress import Stage
from tsne_cli.settings import Data, Reading, Settings


@dataclass(frozen=True)
class Model:
    schema: Schema
    normalizer: Normalizer
    reference: ReferenceMap
    labels: Array | None
    reading: Reading
    """Its `na_values` and `compensate` count, and the `key` that chose an AnnData matrix."""
    clusters: Array | None = None

    @staticmethod
    def of(setup: Report, features: Features, space: Space, embedding: Matrix) -> Model:
        check_savable(features, setup.metadata)
        metadata, normalizer, reading = setup.metadata, setup.normalizer, setup.settings.reading
        reference = ReferenceMap(setup.projection, space.matrix, embedding, setup.settings.tsne.dof)
        return Model(
            Schema.of(features, metadata.label),
            normalizer,
            reference.with_novelty_scale(
                lambda rows: normalizer.apply(features.matrix[rows]), space.pool
            ),
            None if metadata.labels is None else metadata.labels[metadata.placed],
            reading if metadata.format == ANNDATA else replace(reading, key=None),
        )

    def read(self, source: Data, settings: Settings) -> tuple[Dataset, Settings]:
        """New rows, with settings under which a cell means what it meant in the model's data."""
        typed, own = settings.reading, self.reading
        settings = settings.updated(
            na_values=joined_na_values(typed.na_values, own.na_values),
            key=typed.key or (own.key if is_anndata(source) else None),
            compensate=own.compensate,
            apply_gains=own.apply_gains,
            purpose="shared features",
        )
        dataset = load_dataset(source, settings, self.schema)
        scale = self.schema.scale and scale_of(dataset.features)
        if scale and scale != self.schema.scale:
            new, old = ("raw", "logged") if scale == "raw" else ("logged or rescaled", "raw")
            raise TsneError(
                f"{dataset.metadata.source} holds {new} values, and the model has {old} ones",
                f"Give the new rows in the same form. In AnnData, {option('key')} chooses a layer.",
            )
        return dataset, settings

    def narrowed(self, shared: Array | None, source: str) -> Model:
        """For new rows that have only these of its genes."""
        if shared is None:
            return self
        is_kept = np.isin(self.normalizer.owners(len(self.schema.features)), shared)
        check_overlap(int(is_kept.sum()), len(is_kept), f"{source} and the model's map")
        projection, rows = self.reference.projection.narrowed(is_kept, self.reference.rows)
        reference = replace(self.reference, projection=projection, rows=rows)
        return replace(self, normalizer=self.normalizer.narrowed(shared), reference=reference)

    def setup(
        self, settings: Settings, metadata: Metadata, threads: int, timings: Mapping[Stage, float]
    ) -> Report:
        normalizer = replace(self.normalizer, reason="as in the model")
        width, projection = len(self.schema.features), self.reference.projection
        return Report(
            settings, metadata, width, normalizer, projection, threads, timings, metadata.notes
        )


def check_savable(features: Features, metadata: Metadata) -> None:
    if metadata.batches:
        raise UsageError(
            f"A model cannot hold {option('integrate')}, since new rows come in batches that it "
            "has no correction for",
            "Integrate the old and the new rows together, on one map.",
        )
    if features.metric == "precomputed":
        raise UsageError(
            "A distance matrix has no columns by which a model could place new rows",
            f"Drop {option('save_model')}, or embed the features that the distances came from.",
        )
    if features.has_own_axes:
        raise UsageError(
            "This map is of the stored X_pca, whose axes differ from one AnnData to the next",
            f"For a model, embed with {option('key', 'X')}, or with {option('key', 'X_pca')} if "
            "the new rows were projected on the same axes.",
        )
