"""A reader for each format. The first bytes choose it, so pipes and odd suffixes work too."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from tsne_cli.data.read.filenames import parquet_parts
from tsne_cli.data.read.foreign import MEMBERS, refuse_by_part, refuse_by_start
from tsne_cli.data.read.source import (
    WORKBOOK_MEMBERS,
    ZIP_MAGIC,
    Source,
    naming_damage,
    open_source,
)
from tsne_cli.data.table import Table
from tsne_cli.errors import TsneError
from tsne_cli.settings import STANDARD_STREAM, Data, InMemory, Reading

JSON_START = (
    rb"(\xef\xbb\xbf)?((#|//|```).*\n)*\s*"
    rb'(\[?\s*\{\s*"|\[\s*\[|\[[-\d\s.,eE+]+(\]\s*\[|$))'
)
# A target, then pairs of an index and a value. A time such as 12:30 is one such pair, but not two.
LIBSVM_START = (
    rb"(\xef\xbb\xbf)?(#.*\n|[-+\d.,e]+[ \t]*( \d+:[-+\d.e]+ *)?\r?\n){0,50}"
    rb"[-+\d.,eE]*([ \t]+qid:\d+)?([ \t]+(0|[1-9]\d*):[-+\d.eE]+){2,}[ \t]*(\d*:?$|[#\r\n])"
)
# ARFF may start with pages of comments.
LONGEST_PREAMBLE = 2**17
# How a file starts, what it is called, and the module.function that reads it.
FORMATS = (
    (rb"\x93NUMPY", "NPY file", "npy.read_npy"),
    (rb"PAR1[\x00-\x1f]", "Parquet file", "parquet.read_parquet"),
    (rb"ARROW1\0\0|\xff{4}", "Arrow file", "arrow.read_feather"),
    (rb"\x89HDF", "HDF5 file", "hdf5.read_hdf5"),
    (rb"FCS\d\.\d", "FCS file", "fcs.read_fcs"),
    (rb"(?i)%%MatrixMarket", "Matrix Market file", "mtx.read_matrix_market"),
    (rb"\xd0\xcf\x11\xe0", "workbook", "excel.read_workbook"),
    (rb"MATLAB 5", "MATLAB file", "toolkits.read_matlab"),
    (rb'(?s).{4}\0{4}\{\s*"', "safetensors file", "toolkits.read_safetensors"),
    (rb"(?i)(\xef\xbb\xbf)?(\s*+%.*+\n)*+\s*@relation\s", "ARFF file", "toolkits.read_arff"),
    (LIBSVM_START, "libsvm file", "toolkits.read_libsvm"),
    (JSON_START, "JSON file", "text.json_records.read_json"),
)


def read_table(data: Data | Source, reading: Reading) -> Table:
    """Whatever is at a path, on standard input or in memory, as a table."""
    if isinstance(data, InMemory):
        from tsne_cli.data.read.objects import read_object

        table = read_object(data, reading)
    elif isinstance(data, str) and data != STANDARD_STREAM and Path(data).is_dir():
        table = _read_folder(Path(data), reading)
    else:
        source = open_source(data, reading.key) if isinstance(data, str) else data
        format_name, reader = _identify(source)
        module, _, function = reader.rpartition(".")
        read = getattr(import_module(f"{__name__}.{module}"), function)
        with naming_damage(source.name, format_name):
            table = read(source, replace(reading, key=source.key))
    if not table.rows or not table.columns:
        raise TsneError(f"{table.name} has no rows of data")
    if any(c.origin == "table" and (c.text is not None or c.unreadable) for c in table.columns):
        from tsne_cli.data.read.text.spellings import read_spelled_numbers

        table = replace(table, columns=read_spelled_numbers(table, reading))
    return table


def _read_folder(folder: Path, reading: Reading) -> Table:
    refuse_by_part(str(folder), (path.name for path in folder.iterdir()), MEMBERS)
    if parts := parquet_parts(folder):
        from tsne_cli.data.read.parquet import read_parquet_parts

        with naming_damage(str(folder), "folder of Parquet files"):
            return read_parquet_parts(folder, parts, reading)
    from tsne_cli.data.read.mtx import read_10x_folder

    return read_10x_folder(folder, reading)


def _identify(source: Source) -> tuple[str, str]:
    head = source.head()
    head = source.head(LONGEST_PREAMBLE) if head.lstrip().startswith(b"%") else head
    if head.startswith(ZIP_MAGIC):
        if WORKBOOK_MEMBERS.intersection(source.members()):
            return "workbook", "excel.read_workbook"
        return "NPZ file", "npy.read_npz"
    for magic, format_name, reader in FORMATS:
        if re.match(magic, head):
            return format_name, reader
    refuse_by_start(source.name, head)
    return "text file", "text.delimited.read_delimited"
