"""A large matrix or column that stays in its file until it is known which rows are wanted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, slices
from tsne_cli.matrices import values_of
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option

# A smaller file is read whole. A larger one is read in bands of about this size.
BAND_BYTES = 2**25


@dataclass(frozen=True, eq=False)
class Stored:
    """Indexed as an array is. Taking rows reads them, but taking `[:, columns]` reads nothing."""

    shape: tuple[int, ...]
    bands: Callable[[], Iterable[Any]]
    """Reads all rows in order, a few at a time."""

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            shape = len(self), len(np.arange(self.shape[1])[key[1]])
            return Stored(shape, lambda: (band[key] for band in self.bands()))
        rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else key
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if (rows[1:] < rows[:-1]).any():
            ascending, places = np.unique(rows, return_inverse=True)
            return self[ascending][places]
        whole, parts, first_row, done = None, [], 0, 0
        for band in self.bands():
            end = int(rows.searchsorted(first_row + band.shape[0]))
            part, first_row = band[rows[done:end] - first_row], first_row + band.shape[0]
            if first_row == band.shape[0]:
                needed = values_of(band).nbytes * len(rows) / band.shape[0]
                require_memory(
                    needed, "Reading these rows", f"Choose fewer, with {option('sample')}."
                )
            if isinstance(part, np.ndarray):
                whole = (
                    np.empty((len(rows), *self.shape[1:]), part.dtype) if whole is None else whole
                )
                whole = whole.astype(np.result_type(whole, part), copy=False)
                whole[done:end] = part
            else:
                parts.append(part)
            if (done := end) == len(rows):
                break
        if not parts:
            return whole
        from scipy.sparse import vstack

        return vstack(parts, format="csr")


def bands_of(rows: int, size: int) -> list[slice]:
    """For a matrix of this many bytes."""
    return slices(rows, max(rows * BAND_BYTES // size, 1))


def loaded(values: Any, rows: Array | None = None) -> Any:
    """Some rows or all, of an array or of what is stored."""
    if rows is None:
        return values[:] if isinstance(values, Stored) else values
    return values[rows]
