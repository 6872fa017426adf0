"""A reader for each format. The first bytes choose it, so pipes and odd suffixes work too."""

import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from tsne_cli.data.source import WORKBOOK_MEMBERS, ZIP_MAGIC, Source, naming_damage, open_source
from tsne_cli.data.table import Table
from tsne_cli.errors import TsneError
from tsne_cli.settings import STANDARD_STREAM, Settings

JSON_START = (
    rb"(\xef\xbb\xbf)?((#|//|```).*\n)*\s*"
    rb'(\[?\s*\{\s*"|\[\s*\[|\[[-\d\s.,eE+]+(\]\s*\[|$))'
)
# How a file starts, what it is called, and the module.function that reads it.
FORMATS = (
    (rb"\x93NUMPY", "NPY file", "arrays.read_npy"),
    (rb"PAR1[\x00-\x1f]", "Parquet file", "columnar.read_parquet"),
    (rb"\x89HDF", "HDF5 file", "hdf5.read_hdf5"),
    (rb"FCS\d\.\d", "FCS file", "fcs.read_fcs"),
    (rb"(?i)%%MatrixMarket", "Matrix Market file", "market.read_matrix_market"),
    (rb"\xd0\xcf\x11\xe0", "workbook", "excel.read_workbook"),
    (JSON_START, "JSON file", "records.read_json"),
)
PICKLE = rb"\x80[\x02-\x05]"


def read_table(typed: str, settings: Settings) -> Table:
    """Whatever is at a path, or on standard input, as a table."""
    if typed != STANDARD_STREAM and Path(typed).is_dir():
        from tsne_cli.data.readers.market import read_10x_folder

        return read_10x_folder(Path(typed), settings)
    return read_source(open_source(typed, settings.reading.key), settings)


def read_source(source: Source, settings: Settings) -> Table:
    format_name, reader = _identify(source)
    module, function = reader.split(".")
    read: Callable[[Source, Settings], Table]
    read = getattr(import_module(f"{__name__}.{module}"), function)
    with naming_damage(source.name, format_name):
        table: Table = read(source, settings)
    if not table.rows or not table.columns:
        raise TsneError(f"{source.name} has no rows of data")
    if any(c.origin == "table" and (c.text is not None or c.unreadable) for c in table.columns):
        from tsne_cli.data.readers.spelled import read_spelled_numbers

        table = replace(table, columns=read_spelled_numbers(table, settings.reading))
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
        return "NPZ file", "arrays.read_npz"
    for magic, format_name, reader in FORMATS:
        if re.match(magic, head):
            return format_name, reader
    return "text file", "delimited.read_delimited"
