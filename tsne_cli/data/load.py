"""From a path or an object to a dataset: read it, add its sidecar, and choose its columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.columns.interpret import interpret
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.combine.gene_lists import shared_genes
from tsne_cli.data.combine.maps import coordinates_for, read_map
from tsne_cli.data.combine.sidecar import read_sidecar
from tsne_cli.data.combine.stacking import with_rows
from tsne_cli.data.dataset import Dataset, Features, Metadata
from tsne_cli.data.read.filenames import parquet_parts
from tsne_cli.data.shape import open_table
from tsne_cli.data.table import Table
from tsne_cli.data.write.output import is_stream
from tsne_cli.errors import TsneError, UsageError
from tsne_cli.matrices import zero_filled
from tsne_cli.mentions import option
from tsne_cli.settings import STANDARD_STREAM, Data, InMemory, Settings
from tsne_cli.text import counted


def load_dataset(source: Data, settings: Settings, schema: Schema | None = None) -> Dataset:
    """With a `schema`, the features are those of an earlier file."""
    typed, metric = settings.columns, settings.tsne.metric
    table = open_table(source, settings, schema.features if schema else None)
    if table.has_distances and metric is None:
        metric, override = "precomputed", option("metric", "euclidean")
        table.notes.append(f"read as distances between the rows ({override} overrides)")
    sidecar = read_sidecar(table, typed, settings.reading)
    shared = shared_genes(table, schema) if schema else None
    schema = schema.narrowed(shared) if schema and shared is not None else schema
    features, metadata = interpret(table, sidecar, metric or "euclidean", settings, schema)
    title = "" if isinstance(source, InMemory) or is_stream(source) else Path(source).name
    reread = partial(_reread, source, settings, metadata.chosen) if title else None
    metadata = replace(metadata, source=str(source), title=title, reread=reread)
    return Dataset(replace(features, shared=shared), metadata)


def _reread(source: Data, settings: Settings, chosen: Array | None) -> Table:
    table = open_table(source, settings)
    return table if chosen is None else with_rows(table, chosen)


def input_files(source: str, settings: Settings, *others: str | None) -> list[Path]:
    """Every file that a job would read: the source, those that its options name, and others."""
    named = source, settings.columns.labels, settings.tsne.start_map, *others
    if named.count(STANDARD_STREAM) > 1:
        raise UsageError("Only one file can come from standard input")
    paths = [Path(path) for path in named if isinstance(path, str) and path != STANDARD_STREAM]
    if paths and (paths[0].is_dir() or ".mtx" in paths[0].name.lower()):
        from tsne_cli.data.read.mtx import companion_files

        paths += companion_files(paths[0]).values()
        paths += parquet_parts(paths[0]) if paths[0].is_dir() else []
    return [path for path in dict.fromkeys(paths) if not path.is_dir()]


def with_genes(features: Features, metadata: Metadata) -> Features:
    """The expression of all genes for the same rows, if the features only stand for that."""
    if features.genes is None:
        return features
    table = features.genes()
    columns = [column for column in table.columns if column.origin == "matrix"]
    rows = (np.arange(table.rows) if metadata.chosen is None else metadata.chosen)[metadata.placed]
    matrix = zero_filled(table.gather(columns, None if len(rows) == table.rows else rows))
    return Features(matrix, [column.name for column in columns], "euclidean", table.kind)


def load_with_map(
    read: Callable[[Settings], Dataset], map_path: str, settings: Settings
) -> tuple[Dataset, Array]:
    """The rows that the map holds, and their points."""
    map = read_map(map_path)
    features, metadata = read(settings)
    points, how = coordinates_for(metadata, map)
    metadata.notes.append(f"matched the map's {', '.join(map.axes)} to the rows {how}")
    is_mapped: Array = np.isfinite(points.sum(axis=1))
    if not is_mapped.all():
        metadata.notes.append(f"left out {counted(int((~is_mapped).sum()), 'row')} not on the map")
        matrix, placed = features.matrix[is_mapped], metadata.placed.copy()
        placed[placed] = is_mapped
        matrix = matrix[:, is_mapped] if features.metric == "precomputed" else matrix
        features, metadata = replace(features, matrix=matrix), replace(metadata, placed=placed)
        points = points[is_mapped]
    if len(points) and not np.ptp(points, axis=0).any():
        raise TsneError(
            f"{map_path} puts every row at one point, so there is nothing to score or explain"
        )
    return Dataset(features, metadata), points
