"""Raw counts: equal library sizes, a logarithm, and the genes that vary most."""

from dataclasses import dataclass

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.normalize.scaling import without_outliers
from tsne_cli.matrices import AnyMatrix, scale_rows, values_of

# Seurat's conventions, which scanpy shares.
MOST_GENES = 2000
MEAN_BINS = 20
COMPONENTS = 50


@dataclass(frozen=True)
class CountScaling:
    library_size: float
    genes: Array
    shares: Array | None = None
    """Every gene's share of all counts."""

    def narrowed(self, places: Array) -> CountScaling:
        """For rows that have only these genes, and so a smaller total."""
        share = 1 if self.shares is None else float(self.shares[places].sum())
        return CountScaling(share * self.library_size, np.flatnonzero(np.isin(places, self.genes)))

    def apply(self, counts: AnyMatrix) -> AnyMatrix:
        factors = _size_factors(_totals(counts), self.library_size)
        logged = scale_rows(counts[:, self.genes], factors).astype(np.float32)
        np.log1p(values_of(logged), out=values_of(logged))
        return logged


def fit_counts(counts: AnyMatrix) -> CountScaling:
    totals = _totals(counts)
    factors = _size_factors(totals, library_size := _library_size(totals))
    rows, width = counts.shape
    sums, squares = np.zeros(width), np.zeros(width)
    for start in range(0, rows, step := max(1, 2**24 // width)):
        band = scale_rows(counts[start : start + step], factors[start : start + step])
        sums += band.sum(axis=0)
        squares += (band * band).sum(axis=0)
    means = sums / rows
    genes = _variable_genes(means, squares / rows - means**2)
    return CountScaling(library_size, genes, (means / means.sum()).astype(np.float32))


def depth_factors(counts: AnyMatrix) -> Array:
    """What brings each row to the usual total, in float32."""
    totals = _totals(counts)
    return np.asarray(_size_factors(totals, _library_size(totals)), np.float32)


def _library_size(totals: Array) -> float:
    return float(np.median(without_outliers(np.sort(totals[totals > 0]))))


def _variable_genes(means: Array, variances: Array) -> Array:
    """The genes most dispersed among those of like mean (Satija et al. 2015), in file order."""
    expressed = np.flatnonzero(means > 0)
    if expressed.size <= MOST_GENES:
        return expressed
    dispersion = np.log(np.maximum(variances[expressed] / means[expressed], 1e-12))
    for members in np.array_split(np.argsort(means[expressed], kind="stable"), MEAN_BINS):
        dispersion[members] -= np.median(dispersion[members])
    return np.sort(expressed[np.argsort(-dispersion, kind="stable")[:MOST_GENES]])


def _totals(counts: AnyMatrix) -> Array:
    return np.asarray(counts.sum(axis=1, dtype=np.float64))


def _size_factors(totals: Array, library_size: float) -> Array:
    return library_size / np.where(totals > 0, totals, library_size)
