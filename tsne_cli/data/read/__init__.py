"""A reader for each format. The first bytes choose it, so pipes and odd suffixes work too."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from tsne_cli.data.read.reshape import find_distances, orient, unpack_vectors
from tsne_cli.data.read.source import (
    WORKBOOK_MEMBERS,
    ZIP_MAGIC,
    Source,
    naming_damage,
    open_source,
)
from tsne_cli.data.table import Table
from tsne_cli.errors import TsneError
from tsne_cli.settings import STANDARD_STREAM, ColumnList, Data, InMemory, Reading

JSON_START = (
    rb"(\xef\xbb\xbf)?((#|//|```).*\n)*\s*"
    rb'(\[?\s*\{\s*"|\[\s*\[|\[[-\d\s.,eE+]+(\]\s*\[|$))'
)
# How a file starts, what it is called, and the module.function that reads it.
FORMATS = (
    (rb"\x93NUMPY", "NPY file", "npy.read_npy"),
    (rb"PAR1[\x00-\x1f]", "Parquet file", "arrow.read_parquet"),
    (rb"\x89HDF", "HDF5 file", "hdf5.read_hdf5"),
    (rb"FCS\d\.\d", "FCS file", "fcs.read_fcs"),
    (rb"(?i)%%MatrixMarket", "Matrix Market file", "mtx.read_matrix_market"),
    (rb"\xd0\xcf\x11\xe0", "workbook", "excel.read_workbook"),
    (JSON_START, "JSON file", "text.json_records.read_json"),
)
PICKLE = rb"\x80[\x02-\x05]"


def open_table(
    data: Data, reading: Reading, features: ColumnList | None = None, distances: bool = False
) -> Table:
    """A table with a row for each point. `distances` says whether to look for a square of them.

    `features` is what the user named as such, which may be a column of lists.
    """
    table = unpack_vectors(read_table(data, reading), [features, reading.key])
    square = find_distances(table) if distances else None
    return square or orient(table, reading.transpose)


def read_table(data: Data | Source, reading: Reading) -> Table:
    """Whatever is at a path, on standard input or in memory, as a table."""
    if isinstance(data, InMemory):
        from tsne_cli.data.read.objects import read_object

        table = read_object(data, reading)
    elif isinstance(data, str) and data != STANDARD_STREAM and Path(data).is_dir():
        from tsne_cli.data.read.mtx import read_10x_folder

        table = read_10x_folder(Path(data), reading)
    else:
        source = open_source(data, reading.key) if isinstance(data, str) else data
        format_name, reader = _identify(source)
        module, _, function = reader.rpartition(".")
        read = getattr(import_module(f"{__name__}.{module}"), function)
        with naming_damage(source.name, format_name):
            table = read(source, reading)
    if not table.rows or not table.columns:
        raise TsneError(f"{table.name} has no rows of data")
    if any(c.origin == "table" and (c.text is not None or c.unreadable) for c in table.columns):
        from tsne_cli.data.read.text.spellings import read_spelled_numbers

        table = replace(table, columns=read_spelled_numbers(table, reading))
    return table


def _identify(source: Source) -> tuple[str, str]:
    head = source.head()
    if re.match(PICKLE, head):
        raise TsneError(
            f"{source.name} is a pickle, which can run code when it is opened",
            "Save the data as NPY, Parquet or CSV.",
        )
    if head.startswith(ZIP_MAGIC):
        if WORKBOOK_MEMBERS.intersection(source.members()):
            return "workbook", "excel.read_workbook"
        return "NPZ file", "npy.read_npz"
    for magic, format_name, reader in FORMATS:
        if re.match(magic, head):
            return format_name, reader
    return "text file", "text.delimited.read_delimited"
