"""From a user's file to a matrix for the engine, and from the map back to a file.

Importing this package costs NumPy only: each format's library is imported when it is needed.
"""

from tsne_cli.data.annotations import annotate
from tsne_cli.data.counts import CountScaling
from tsne_cli.data.dataset import ColumnRole, Dataset
from tsne_cli.data.labels import plain_spelling, shown_as
from tsne_cli.data.loading import input_files, load
from tsne_cli.data.maps import coordinates_for, read_map
from tsne_cli.data.matching import Expected
from tsne_cli.data.normalizing import Normalized, Normalizer, normalize
from tsne_cli.data.readers.arrays import read_arrays
from tsne_cli.data.scaling import Scaling
from tsne_cli.data.source import MODEL_MARK, output_stem
from tsne_cli.data.table import Column
from tsne_cli.data.writers import check_format, escaped, output_columns, write_embedding, write_text

__all__ = [
    "MODEL_MARK",
    "Column",
    "ColumnRole",
    "CountScaling",
    "Dataset",
    "Expected",
    "Normalized",
    "Normalizer",
    "Scaling",
    "annotate",
    "check_format",
    "coordinates_for",
    "escaped",
    "input_files",
    "load",
    "normalize",
    "output_columns",
    "output_stem",
    "plain_spelling",
    "read_arrays",
    "read_map",
    "shown_as",
    "write_embedding",
    "write_text",
]
