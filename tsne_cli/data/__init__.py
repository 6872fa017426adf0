"""From a user's file to a matrix for the engine, and from the map back to a file.

Importing this package costs NumPy only: each format's library is imported when it is needed.
"""

from tsne_cli.data.dataset import ColumnRole, Dataset
from tsne_cli.data.loading import input_files, load
from tsne_cli.data.normalizing import Normalized, normalize
from tsne_cli.data.source import output_stem
from tsne_cli.data.writers import check_format, write_embedding

__all__ = [
    "ColumnRole",
    "Dataset",
    "Normalized",
    "check_format",
    "input_files",
    "load",
    "normalize",
    "output_stem",
    "write_embedding",
]
