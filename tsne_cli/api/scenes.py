"""What a picture of a map shows: its colours, its names, and the views that it is compared with."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsne_cli.api.groups import CLUSTER
from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.columns.labels import plain_spelling, shown_as
from tsne_cli.data.dataset import Features, Metadata
from tsne_cli.data.normalize.normalizer import fit_compression
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column, numbers_as_text
from tsne_cli.data.vocabulary import BARCODE
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.optimize.principal import principal_coordinates
from tsne_cli.errors import UsageError
from tsne_cli.matrices import dense, zero_filled
from tsne_cli.mentions import option
from tsne_cli.plots.palette import COLORS, GREY, class_colors
from tsne_cli.plots.scene import Scene, View, views_of
from tsne_cli.settings import Preparing

# Numbers say less than words, and are not worth as crowded a picture.
MOST_NAMED_ROWS, MOST_NUMBERED_ROWS = 150, 50
MOST_WORDS, SAMPLED_WORDS = 5_000, 100
MOST_PANELS = 36
# In a page, where they then take about 6 MB.
MOST_ROWS_WITH_NEIGHBORS = 200_000
MARKER_KINDS = ("counts", "flow", "mass")


class PageSource(NamedTuple):
    """What a page can be made from. Only the table has lines that are not `placed`."""

    table: list[Column]
    placed: Array
    ids: Collection[str] = ()
    neighbors: Callable[[], Array | None] | None = None
    predicted: Collection[str] = ()
    features: Features | None = None
    """Only if the user asked for them."""
    markers: Sequence[str] = ()
    """The features to keep if not all fit, best first."""
    absent: Array | None = None
    """The rows that `features` only has a stand-in for."""
    notation: Notation = Notation()


def scene_of(metadata: Metadata, points: Array, findings: Mapping[str, Array]) -> Scene:
    placed = metadata.placed
    compared = metadata.groups or metadata.batches
    groups = compared.as_text()[placed] if compared else None
    findings = {name: own for name, own in findings.items() if own.dtype != object}
    if CLUSTER in findings:
        findings[CLUSTER] = numbers_as_text(findings[CLUSTER])
    colors: dict[str, Array] = {"": np.empty(0)} if findings and CLUSTER not in findings else {}
    if metadata.label is not None and metadata.labels is not None:
        colors = {metadata.label: shown_as(metadata.label, metadata.labels[placed])}
    elif compared and groups is not None:
        colors = {compared.name: groups}
    return Scene(
        points,
        f"t-SNE of {metadata.title}" if metadata.title else "t-SNE",
        colors | {name + " on this map" * (name in colors): own for name, own in findings.items()},
        names=names_to_show(metadata.id_columns, placed, is_plain=not any(colors)),
        groups=groups,
    )


def as_map_saw(
    scene: Scene, names: Collection[str], features: Features, preparing: Preparing
) -> Scene:
    """With these colours, which are of features, on the scale that the map was made on."""
    features = features.measurements()
    matrix = zero_filled(features.matrix)
    normalizer = fit_compression(replace(features, matrix=matrix), preparing)
    colors, markers, compressed = {}, [], normalizer.compression(matrix)
    for name, values in scene.colors.items():
        if name in names and values.dtype.kind == "f":
            if normalizer.method != "none":
                name, values = f"{name}, {normalizer.method}", compressed(values)
            markers += [name] * (normalizer.method != "none" or features.kind in MARKER_KINDS)
        colors[name] = values
    return replace(scene, colors=colors, markers=markers)


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise UsageError(
            f"{option('color')} names {count:,} columns, and the limit is {MOST_PANELS} panels",
            "Name fewer at a time.",
        )


def names_to_show(ids: Sequence[Column], placed: Array, is_plain: bool) -> Array | None:
    """All of a few rows' ids. A plain map of many words says nothing without some of them."""
    rows = int(placed.sum())
    for column in sorted(ids, key=lambda column: column.is_numeric) if rows <= MOST_WORDS else ():
        names = np.asarray(column.as_text()[placed])
        if BARCODE.search(names[0]):
            continue
        if rows <= (MOST_NUMBERED_ROWS if column.is_numeric else MOST_NAMED_ROWS):
            return names
        if is_plain and np.mean([name.isalpha() for name in names]) > 0.5:
            return np.where(np.isin(np.arange(rows), sample_rows(rows, SAMPLED_WORDS)), names, "")
    return None


def comparisons_of(features: Features, space: Space) -> list[View]:
    """The first two raw columns that vary, and the principal components."""
    scores = principal_coordinates(space, 2)
    if features.metric == "precomputed":
        return [views_of(scores, ("axis 1", "axis 2"))[0]._replace(title="classical scaling")]
    sample = dense(features.matrix[sample_rows(space.rows, 200)])
    # A column that is nearly always the same, as a corner pixel is, would show nothing.
    changes = (sample[1:] != sample[:-1]).mean(axis=0)
    first = np.flatnonzero(changes >= min(0.3, np.sort(changes)[-2:][0]))[:2]
    names = tuple(features.names[column] for column in first)
    raw = views_of(dense(features.matrix[:, first]), names)[0]
    return [
        raw._replace(title="raw columns", to_scale=False),
        views_of(scores, ("PC 1", "PC 2"))[0]._replace(title="PCA"),
    ]


def colors_as_on_map(old_labels: Array | None, scene: Scene) -> dict[str, str] | None:
    """A class keeps the colour that it has on the old map. New ones get those that are left."""
    labels = next(iter(scene.colors.values()), None)
    if old_labels is None or labels is None or labels.dtype != object:
        return None
    old, new = (
        class_colors(
            next(iter(scene.colors)),
            {name: size for name, size in Counter(each.tolist()).items() if name},
        )
        for each in (old_labels, labels)
    )
    known = {plain_spelling(name): color for name, color in old.items()}
    spare = (color for color in COLORS if color not in old.values())
    return {name: known.get(plain_spelling(name)) or next(spare, GREY) for name in new}
