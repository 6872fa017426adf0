"""From a path or an object to a dataset: read it, add its sidecar, and choose its columns."""

from dataclasses import replace
from pathlib import Path

from tsne_cli.data.columns.interpret import interpret
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.combine.sidecar import read_sidecar
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.read.filenames import parquet_parts
from tsne_cli.data.shape import open_table
from tsne_cli.data.write.output import is_stream
from tsne_cli.errors import UsageError
from tsne_cli.mentions import option
from tsne_cli.settings import STANDARD_STREAM, Data, InMemory, Settings


def load_dataset(source: Data, settings: Settings, schema: Schema | None = None) -> Dataset:
    """With a `schema`, the features are those of an earlier file."""
    typed, metric = settings.columns, settings.tsne.metric
    table = open_table(source, settings, schema.features if schema else None)
    if table.has_distances and metric is None:
        metric, override = "precomputed", option("metric", "euclidean")
        table.notes.append(f"read as distances between the rows ({override} overrides)")
    sidecar = read_sidecar(table, typed, settings.reading)
    features, metadata = interpret(table, sidecar, metric or "euclidean", settings, schema)
    title = "" if isinstance(source, InMemory) or is_stream(source) else Path(source).name
    return Dataset(features, replace(metadata, source=str(source), title=title))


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
