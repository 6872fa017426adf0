"""What a file's name says: whether it is data at all, and what to call its outputs."""

import re
from pathlib import Path

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip")
DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".train", ".test", ".trn", ".tst", ".vec"),
    *(".npy", ".npz", ".parquet", ".pq", ".json", ".jsonl", ".ndjson", ".mtx", ".fcs"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".h5", ".hdf5", ".h5ad", ".zip"),
    *(".arff", ".libsvm", ".svm", ".mat", ".feather", ".arrow", ".safetensors", ".loom", ".lmd"),
}
OTHER_SUFFIXES = {
    *(".md", ".rst", ".pdf", ".names", ".png", ".jpg", ".svg", ".gif", ".html", ".py", ".r", ".sh")
}
PROSE = re.compile(
    r"(.*[\W_])?readme([\W_].*)?|licen[cs]e(-\w+)?|copying|changelog|notes|requirements"
)


def is_hidden(path: Path) -> bool:
    """What an operating system or an editor slips in. `~$` starts an open workbook's lock file."""
    return path.name.startswith((".", "~$")) or "__MACOSX" in path.parts


def is_no_data(path: Path) -> bool:
    """A document, picture or script, as comes with the data in a folder or an archive."""
    suffix = path.suffix.lower()
    is_prose = PROSE.fullmatch(path.stem.lower()) and suffix not in DATA_SUFFIXES - {".txt"}
    return bool(is_prose and suffix not in COMPRESSION_SUFFIXES) or suffix in OTHER_SUFFIXES


def output_stem(source: str) -> str:
    """The input's name without its format and compression suffixes."""
    path = Path(source)
    if path.is_dir():
        return path.resolve().name.removesuffix(".parquet")
    while path.suffix.lower() in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    return path.stem


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a folder that holds one Parquet table, as Spark, Dask and Arrow write it."""
    parts = []
    for path in sorted(folder.iterdir()):
        if is_hidden(path) or path.name.startswith("_") or ".tsne." in path.name:
            continue
        if path.is_dir() and "=" in path.name:
            parts += parquet_parts(path)
        elif path.suffix.lower() in (".parquet", ".pq") and path.is_file():
            parts.append(path)
        elif not is_no_data(path):
            return []
    return parts
