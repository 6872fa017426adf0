"""Operations that treat a dense matrix and a sparse one alike."""

import mmap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeIs, cast

import numpy as np

from tsne_cli.arrays import Array, sample_rows, slices
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type AnyMatrix = Array | csr_array[Any, tuple[int, int]]


EXCERPT_VALUES, FEWEST_EXCERPT_ROWS, MOST_EXCERPT_ROWS = 2**17, 300, 2000
# Embeddings are stored in these to save room, and float32 holds them exactly.
NARROW_TYPES = np.float16, np.int8, np.uint8


def is_sparse(matrix: Any) -> TypeIs[csr_array[Any, tuple[int, int]]]:
    return hasattr(matrix, "toarray")


def widened(matrix: AnyMatrix) -> AnyMatrix:
    """Fit for arithmetic, which a narrow type would overflow."""
    return matrix.astype(np.float32) if matrix.dtype in NARROW_TYPES else matrix


def dense(
    matrix: AnyMatrix,
    purpose: str = "Sparse data without PCA",
    hint: str = f"Narrow it, with {option('pca', 50)}.",
) -> Array:
    if not is_sparse(matrix):
        return np.asarray(matrix)
    rows, width = matrix.shape
    require_memory(8 * rows * width, purpose, hint)
    return matrix.toarray()


def values_of(matrix: AnyMatrix) -> Array:
    return matrix.data if is_sparse(matrix) else matrix


def with_values(matrix: AnyMatrix, values: Array) -> AnyMatrix:
    """A matrix with other values in the same places."""
    if isinstance(matrix, np.ndarray):
        return values
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def zero_filled(matrix: AnyMatrix) -> AnyMatrix:
    """With 0 for each value that is missing or infinite."""
    if np.isfinite(values_of(matrix).sum()):
        return matrix
    return with_values(matrix, np.nan_to_num(values_of(matrix), posinf=0, neginf=0))


def each_value(matrix: AnyMatrix, function: Callable[[Array], Array]) -> AnyMatrix:
    """A function that keeps 0 at 0, applied to every value in double precision."""
    return with_values(matrix, function(values_of(matrix).astype(np.float64, copy=False)))


def scale_rows(matrix: AnyMatrix, factors: Array) -> AnyMatrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def unit_rows(matrix: AnyMatrix) -> AnyMatrix:
    """Each row at length 1. A row of zeros stays as it is."""
    # Dividing by each row's peak first keeps the squares within range.
    peaks = each_value(matrix, np.abs).max(axis=1)
    peaks = np.ravel(peaks if isinstance(peaks, np.ndarray) else peaks.toarray()).astype(np.float64)
    matrix = scale_rows(matrix, 1 / np.where(peaks > 0, np.maximum(peaks, 1e-308), 1))
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return scale_rows(matrix, 1 / np.where(lengths > 0, lengths, 1))


def squared_lengths(matrix: Any) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.asarray(np.vecdot(matrix, matrix))
    return np.asarray(matrix.power(2).sum(axis=1))


def excerpt_of(matrix: AnyMatrix) -> Array:
    """A dense sample of the rows. Of very many columns, those that are used most, or a sample."""
    rows = min(max(EXCERPT_VALUES // matrix.shape[1], FEWEST_EXCERPT_ROWS), MOST_EXCERPT_ROWS)
    chosen, most = sample_rows(matrix.shape[0], rows), 8 * EXCERPT_VALUES // rows
    if not is_sparse(matrix):
        columns, bands = sample_rows(matrix.shape[1], most), slices(len(chosen), 16)
        return np.vstack([matrix[chosen[band]][:, columns] for band in bands])
    uses = np.bincount((sample := matrix[chosen]).indices)
    return dense(sample[:, np.argsort(-uses, kind="stable")[:most]])


def is_mapped(matrix: AnyMatrix) -> bool:
    """Whether its values are those of a file, which the system reads as they are needed."""
    owner: Any = matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)


def resident_bytes(matrix: AnyMatrix) -> int:
    return 0 if is_mapped(matrix) else int(values_of(matrix).nbytes)


def sums_by_group(matrix: AnyMatrix, groups: Array, count: int) -> Array:
    """A row for each group, in float64."""
    from scipy.sparse import csc_array

    sums = np.zeros((count, matrix.shape[1]))
    for band in slices(len(groups), max(2**22 * len(groups) // max(values_of(matrix).size, 1), 1)):
        own = groups[band]
        members = csc_array((np.ones(len(own)), own, np.arange(len(own) + 1)), (count, len(own)))
        sums += dense(cast(Array, members @ matrix[band]))
    return sums
