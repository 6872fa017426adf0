"""What goes in a page: the map's table and, as far as they fit, features and nearest rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tsne_cli.analysis.markers.evidence import images_of, text_columns
from tsne_cli.api.groups import CLUSTER
from tsne_cli.api.placed import NEAREST_LABEL, NEAREST_LABEL_TITLE
from tsne_cli.api.scenes import MOST_ROWS_WITH_NEIGHBORS, PageSource
from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.columns.rules import judge_columns
from tsne_cli.data.columns.verdicts import likeliest_label
from tsne_cli.data.combine.annotations import values_to_show
from tsne_cli.data.dataset import Features, Metadata
from tsne_cli.data.normalize.auto import ColumnSample, are_counts
from tsne_cli.data.normalize.counts import depth_factors
from tsne_cli.data.notation import Notation, inert
from tsne_cli.data.table import Column, Table
from tsne_cli.matrices import excerpt_of, values_of, with_values
from tsne_cli.plots.page import write_page
from tsne_cli.plots.page.contents import Contents, PageColumn, PageFeatures
from tsne_cli.plots.page.packing import LARGEST_WHOLE
from tsne_cli.plots.scene import Scene
from tsne_cli.text import counted, listed

SHOWN_NEIGHBORS = 10
# At these limits the features take about 20 MB.
MOST_VALUES, MOST_WHOLE_VALUES = 4_000_000, 12_000_000
# Spellings of one class are joined in a column of up to this many.
MOST_CLASSES_READ, JUDGED_ROWS = 1_000, 5_000


def page_of(scene: Scene, source: PageSource) -> tuple[bytes, list[str]]:
    """The page, and notes on what it holds, since whoever gets it can read all of that."""
    if NEAREST_LABEL_TITLE in source.predicted:  # As its column is named, or it would come twice.
        names = [NEAREST_LABEL if name == NEAREST_LABEL_TITLE else name for name in scene.colors]
        scene = replace(scene, colors=dict(zip(names, scene.colors.values(), strict=True)))
    contents = _contents(source, scene.colors)
    names = [column.name for column in contents.columns]
    names += [name for view in scene.comparisons if not view.to_scale for name in view.axes if name]
    notes = [f"the page holds these columns: {', '.join(names)}"]
    if features := contents.features:
        count = counted(len(features.names), "feature")
        notes.append(f"the page holds {count}: {listed(features.names)}")
    notes += [f"the page leaves out {each}" for each in contents.left_out]
    return write_page(scene, contents), notes


def _contents(source: PageSource, colored: Collection[str]) -> Contents:
    """The scene has values for the `colored` columns already."""
    table, placed, left_out = source.table, np.flatnonzero(source.placed), []
    if all(column.name != "row" for column in table):  # So that a download says which they are.
        table = [Column("row", numbers=np.arange(len(source.placed)) + 1), *table]
    table = [column.take(placed) for column in table]
    columns = [_column(column, column.name in colored, source.notation) for column in table]

    neighbors = None
    if source.neighbors and len(placed) > MOST_ROWS_WITH_NEIGHBORS:
        left_out.append(f"nearest rows, as it has over {MOST_ROWS_WITH_NEIGHBORS:,} rows")
    elif source.neighbors and (neighbors := source.neighbors()) is not None:
        neighbors = neighbors[:, :SHOWN_NEIGHBORS]

    features = None
    if (whole := source.features) and whole.metric != "precomputed":
        columns += [PageColumn(whole.names[p], whole.values(p), None, False) for p in whole.levels]
        numbers = whole.measurements()
        kept, most = _fitting(numbers, source.markers)
        if lost := len(numbers.names) - len(kept):
            left_out.append(
                f"{lost:,} of {len(numbers.names):,} features, "
                f"as they have over {most:,} values that are not 0"
            )
        filled = [whole.names[place] for place in whole.medians]
        features = _features(numbers, kept, filled, source.absent) if kept else None

    sample = [column.take(sample_rows(len(placed), JUDGED_ROWS)) for column in table]
    rows = len(sample[0].cells)
    texts = text_columns(Metadata("", np.ones(rows, bool), rows, carried=sample))
    # The scene may be coloured by something else, and a row is still shown with its label.
    others = [column for column in sample if column.name != CLUSTER]
    label = likeliest_label(judge_columns(Table("", "", rows, others), source.notation))
    return Contents(
        columns,
        inert,
        ids=source.ids,
        label=label.name if label else None,
        texts=[column.name for column in texts],
        predicted=[*source.predicted, NEAREST_LABEL],  # Its name says so, in any map.
        features=features,
        neighbors=neighbors,
        left_out=left_out,
    )


def _column(column: Column, is_colored: bool, notation: Notation) -> PageColumn:
    cells = column.cells
    kind = cells.dtype.kind
    if not (kind == "f" or (kind in "iu" and abs(cells.astype(float)).max() < LARGEST_WHOLE)):
        cells = column.as_text()
    if is_colored:
        return PageColumn(column.name, cells)
    if len(set(cells[sample_rows(len(cells), JUDGED_ROWS)].tolist())) <= MOST_CLASSES_READ:
        return PageColumn(column.name, cells, values_to_show(column, notation))
    # Too many to be codes: numbers measure something, and text names each row.
    return PageColumn(column.name, cells, column.numbers)


def _fitting(features: Features, markers: Sequence[str]) -> tuple[list[int], int]:
    """The places of all features or else of the best markers, and the limit on their values."""
    matrix = features.matrix
    if not features.names:
        return [], MOST_VALUES
    most = MOST_VALUES if (np.nan_to_num(excerpt_of(matrix)) % 1).any() else MOST_WHOLE_VALUES
    sizes = np.asarray(with_values(matrix, values_of(matrix) != 0).sum(axis=0))
    if sizes.sum() <= most:
        return list(range(len(sizes))), most
    places = {name: place for place, name in enumerate(features.names)}
    best = np.array([places[name] for name in dict.fromkeys(markers) if name in places], np.intp)
    return sorted(best[sizes[best].cumsum() <= most].tolist()), most


def _features(
    features: Features, kept: list[int], filled: list[str], absent: Array | None
) -> PageFeatures:
    matrix, is_whole = features.matrix, len(kept) == len(features.names)
    is_complete = np.isfinite(values_of(matrix)).all()
    has_counts = is_complete and are_counts(features, ColumnSample.of(features))
    return PageFeatures(
        [features.names[place] for place in kept],
        matrix if is_whole else matrix[:, kept],
        np.empty(0, np.intp) if absent is None else absent,
        filled,
        has_counts or features.kind == "counts",
        depth_factors(matrix) if has_counts else None,
        images_of(features) if is_whole else None,
    )
