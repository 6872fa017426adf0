"""The map as a file: a table, a bare array, or a copy of the input with the map added."""

from collections.abc import Mapping
from typing import BinaryIO

from numpy.lib import format as npy

from tsne_cli.arrays import Array
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.table import scattered
from tsne_cli.data.write.tables import output_columns, write_text
from tsne_cli.errors import UsageError
from tsne_cli.settings import Format

COPIED_FORMATS = {"h5ad": "an AnnData", "fcs": "an FCS"}


def check_format(format: Format, metadata: Metadata) -> None:
    """Refuse an output that cannot be made from this input."""
    if format in COPIED_FORMATS and not (metadata.original and metadata.original.format == format):
        raise UsageError(
            f"{format} output is a copy of the input with the map added, "
            f"so it needs the rows of {COPIED_FORMATS[format]} file",
            "Write csv, tsv, npy or parquet instead.",
        )


def write_embedding(
    stream: BinaryIO,
    format: Format,
    metadata: Metadata,
    points: Array,
    findings: Mapping[str, Array],
) -> None:
    """The points and findings of the placed rows, on a line for every row. NPY has no findings."""
    original, chosen = metadata.original, metadata.chosen
    prefixed = {f"tsne_{name}": values for name, values in findings.items()}
    if format == "npy":
        points = metadata.on_every_line(points)
        npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(points))
        stream.write(points.tobytes())
    elif format == "parquet":
        from tsne_cli.data.write.typed import write_parquet

        write_parquet(stream, output_columns(metadata, points, findings))
    elif format == "fcs" and original:
        from tsne_cli.data.write.fcs import write_fcs

        added = output_columns(metadata, points, prefixed)[-points.shape[1] - len(findings) :]
        write_fcs(stream, original, chosen, added)
    elif format == "h5ad" and original:
        from tsne_cli.data.write.h5ad import write_h5ad

        rows = metadata.placed if chosen is None else chosen[metadata.placed]
        obs = {name: scattered(own, rows, metadata.input_rows) for name, own in prefixed.items()}
        write_h5ad(stream, original, scattered(points, rows, metadata.input_rows), obs)
    else:
        delimiter = {"csv": ",", "tsv": "\t"}[format]
        write_text(stream, output_columns(metadata, points, findings), delimiter)
