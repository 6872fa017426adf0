"""The map as a file: a table, a bare array, or a copy of the input with the map added."""

from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from tsne_cli.arrays import Array
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.read.source import open_source
from tsne_cli.data.table import Column, Original, scattered
from tsne_cli.data.write.tables import output_columns, write_text
from tsne_cli.errors import UsageError
from tsne_cli.settings import Format


def check_format(format: Format, metadata: Metadata) -> None:
    """Refuse an output that cannot be made from this input."""
    formats = metadata.format.split(", ") if metadata.files else []
    is_copied = metadata.original and metadata.original.format == format
    if format == "fcs" and not (is_copied or {each[:3] for each in formats} == {"FCS"}):
        raise UsageError(
            "fcs output is a copy of the input with the map added, so it needs FCS files",
            "Write csv, tsv, npy, parquet or h5ad instead.",
        )
    if format == "h5ad" and not (is_copied or metadata.reread):
        raise UsageError(
            "h5ad output holds the input's features, which a pipe cannot give a second time",
            "Name a file, or write csv, tsv, npy or parquet instead.",
        )


def write_fcs_copy(
    stream: BinaryIO, name: str, metadata: Metadata, points: Array, findings: Mapping[str, Array]
) -> None:
    """One file of a joint map, with its part of that."""
    from tsne_cli.data.write.fcs import write_fcs

    assert metadata.files
    files, numbers = (column.cells for column in metadata.origins)
    lines, source = np.flatnonzero(files == name), open_source(metadata.files.paths[name])
    added = [column.take(lines) for column in _added(metadata, points, findings)]
    write_fcs(stream, Original("fcs", source.open), numbers[lines] - 1, added)


def _prefixed(findings: Mapping[str, Array]) -> dict[str, Array]:
    return {f"tsne_{name}": values for name, values in findings.items()}


def _added(metadata: Metadata, points: Array, findings: Mapping[str, Array]) -> list[Column]:
    return output_columns(metadata, points, _prefixed(findings))[-points.shape[1] - len(findings) :]


def write_embedding(
    stream: BinaryIO,
    format: Format,
    metadata: Metadata,
    points: Array,
    findings: Mapping[str, Array],
) -> None:
    """The points and findings of the placed rows, on a line for every row. NPY has no findings."""
    original, chosen = metadata.original, metadata.chosen
    if format == "npy":
        points = metadata.on_every_line(points)
        npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(points))
        stream.write(points.tobytes())
    elif format == "parquet":
        from tsne_cli.data.write.typed import write_parquet

        write_parquet(stream, output_columns(metadata, points, findings))
    elif format == "fcs" and original:
        from tsne_cli.data.write.fcs import write_fcs

        write_fcs(stream, original, chosen, _added(metadata, points, findings))
    elif format == "h5ad" and not (original and original.format == format):
        from tsne_cli.data.write.h5ad import write_new_h5ad

        write_new_h5ad(stream, metadata, points, _prefixed(findings))
    elif format == "h5ad" and original:
        from tsne_cli.data.write.h5ad import write_h5ad

        rows = metadata.placed if chosen is None else chosen[metadata.placed]
        obs = {
            name: scattered(own, rows, metadata.input_rows)
            for name, own in _prefixed(findings).items()
        }
        write_h5ad(stream, original, scattered(points, rows, metadata.input_rows), obs)
    else:
        delimiter = {"csv": ",", "tsv": "\t"}[format]
        write_text(stream, output_columns(metadata, points, findings), delimiter)
