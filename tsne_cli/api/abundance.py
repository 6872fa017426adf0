"""How many rows of each file of a joint map fall in each cluster."""

from typing import NamedTuple

import numpy as np

from tsne_cli.analysis.votes import elect
from tsne_cli.api.report import Report
from tsne_cli.arrays import Array, classes_of, slices
from tsne_cli.data.columns.batches import Batches, batches_to_integrate
from tsne_cli.data.columns.labels import plain_spelling
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.combine.joint import load_together
from tsne_cli.data.combine.sidecar import named_apart
from tsne_cli.data.dataset import FILE, Dataset, Features, Metadata
from tsne_cli.data.table import Column, text_array
from tsne_cli.engine.place import ReferenceMap, affinities_to
from tsne_cli.plots.charts import ShareChart
from tsne_cli.plots.palette import LONGEST_LABEL, coloring_of
from tsne_cli.text import printable
from tsne_cli.threads import Pool

MOST_CHARTED = 60


class Abundance(NamedTuple):
    files: list[str]
    counts: Array
    """By file and cluster."""
    sheet: list[Column]
    """With a row for each file."""
    conditions: Column

    @property
    def shares(self) -> Array:
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True))

    def table(self) -> list[Column]:
        """A line for each file and cluster, even where the file has none of it."""
        files, clusters = np.indices(self.counts.shape).reshape(2, -1)
        own = [
            Column(FILE, text=text_array(self.files)[files]),
            Column("cluster", numbers=clusters + 1),
            Column("rows", numbers=self.counts.ravel()),
            Column("share", numbers=self.shares.ravel().round(8)),
        ]
        return own + named_apart(own, [column.take(files) for column in self.sheet])

    def chart(self, captions: list[str] | None) -> ShareChart:
        count = min(self.counts.shape[1], MOST_CHARTED)
        names = captions or [str(number + 1) for number in range(count)]
        title = "Each cluster's share of each file"
        return ShareChart(
            title + f" (the {count} largest)" * (count < self.counts.shape[1]),
            [printable(name, LONGEST_LABEL) for name in names[:count]],
            self.shares[:, :count],
            coloring_of(self.conditions.name, self.conditions.as_text()),
        )


def abundance_of(
    setup: Report, features: Features, reference: ReferenceMap, clusters: Array, pool: Pool
) -> Abundance:
    """Rows that are not on the map count for the cluster that their nearest on it vote for."""
    metadata, width = setup.metadata, int(clusters.max())
    assert metadata.files and metadata.groups
    lines = np.flatnonzero(metadata.placed)
    files, numbers = (column.cells[lines] for column in metadata.origins)
    members, schema, counts = classes_of(files), Schema.of(features, None), []
    for name, rows in members.items():
        own = clusters[rows]
        if len(rows) < metadata.files.sizes[name]:
            whole = load_together(
                metadata.files.paths, setup.settings.updated(sample=None), name, schema
            )
            is_new = ~np.isin(whole.metadata.origins[1].cells[whole.metadata.placed], numbers[rows])
            if is_new.any():
                own = np.append(own, _votes(whole, setup, reference, clusters, pool)[is_new])
        counts.append(np.bincount(own - 1, minlength=width))
    places = np.array([list(metadata.files.paths).index(name) for name in members])
    conditions = metadata.groups.take(lines[[rows[0] for rows in members.values()]])
    sheet = [column.take(places) for column in metadata.files.sheet]
    return Abundance(list(members), np.array(counts), sheet, conditions)


def _votes(
    whole: Dataset, setup: Report, reference: ReferenceMap, clusters: Array, pool: Pool
) -> Array:
    rows = reference.project(setup.normalizer.apply(whole.features.matrix, pool), pool).matrix
    if correction := setup.projection.correction:
        correction.apply(rows, _as_numbered_in(setup.metadata, whole.metadata), pool)
    found = reference.nearest(rows, pool)[0]
    weights = pool.map(
        lambda block: affinities_to(found.at(block)), slices(len(found.indices), 2048)
    )
    return elect(clusters, found.indices, np.vstack(weights))[0]


def _as_numbered_in(fitted: Metadata, new: Metadata) -> Array:
    """Each new row's batch. One that the map lacks comes after all the others."""
    assert new.batches
    known, own = batches_to_integrate(fitted).names, Batches.of(new.batches, new.placed)
    places = {
        spell(name): place for spell in (plain_spelling, str) for place, name in enumerate(known)
    }
    codes = [places.get(name, places.get(plain_spelling(name), len(known))) for name in own.names]
    return np.asarray(np.array(codes)[own.codes])
