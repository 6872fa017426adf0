"""The scores that cost too much for every run: trustworthiness, and each class's agreement."""

from typing import Literal, NamedTuple

import numpy as np

from tsne_cli.analysis.map_neighbors import nearest_on_map
from tsne_cli.analysis.scores import NEIGHBORS, neighbor_count
from tsne_cli.arrays import Array, Matrix, sample_rows, slices
from tsne_cli.engine.neighbors.listed import ListedNeighbors
from tsne_cli.engine.neighbors.spaces import Space

RANKED_PAIRS, FEWEST_RANKED_ROWS = 10**8, 500
BLOCK_PAIRS = 2**21
CLASS_ROWS, FEWEST_CLASS_ROWS = 10_000, 100
APART, NOTABLE_GAP = 0.85, 0.1

ClassVerdict = Literal["apart", "overlaps", "mixed by the map", "parted by the map"]


def trustworthiness(space: Space, embedding: Matrix) -> float | None:
    """Venna and Kaski's: 1, less how far down the data's ranking the map's neighbours lie."""
    if isinstance(space, ListedNeighbors):  # It ranks only the nearest.
        return None
    n, k = space.rows, min(NEIGHBORS, (space.rows - 1) // 2)
    rows = sample_rows(n, max(RANKED_PAIRS // n, FEWEST_RANKED_ROWS))
    on_map = nearest_on_map(embedding, rows, k, space.pool)

    def excess(block: slice) -> int:
        total = 0
        each = zip(rows[block], space.squared_distances(rows[block]), on_map[block], strict=True)
        for row, distances, near in each:
            distances[row] = np.inf
            bounds = distances[near]
            nearer = np.sort(distances[distances < bounds.max()])
            total += int(np.maximum(np.searchsorted(nearer, bounds) + 1 - k, 0).sum())
        return total

    total = sum(space.pool.map(excess, slices(len(rows), max(BLOCK_PAIRS // n, 8))))
    return 1 - 2 * total / (len(rows) * k * (2 * n - 3 * k - 1))


class ClassAgreement(NamedTuple):
    """The share of a class's nearest neighbours that are its own."""

    in_data: float
    on_map: float
    rival: int | None
    """The other class that most often lies among them."""

    @property
    def verdict(self) -> ClassVerdict:
        if self.on_map < self.in_data - NOTABLE_GAP:
            return "mixed by the map"
        if self.in_data >= APART:
            return "apart"
        return "parted by the map" if self.on_map > self.in_data + NOTABLE_GAP else "overlaps"


def class_agreement(space: Space, embedding: Matrix, classes: list[Array]) -> list[ClassAgreement]:
    """For each class, given as its rows."""
    if not classes:
        return []
    codes = np.full(space.rows, len(classes))
    for code, members in enumerate(classes):
        codes[members] = code
    most = max(CLASS_ROWS // len(classes), FEWEST_CLASS_ROWS)
    samples = [members[sample_rows(len(members), most)] for members in classes]
    rows, k = np.concatenate(samples).astype(np.uint32), neighbor_count(space)
    found = space.neighbors(rows, k).indices, nearest_on_map(embedding, rows, k, space.pool)
    near = np.split(codes[np.stack(found)], np.cumsum([len(s) for s in samples]), axis=1)

    def agreement(code: int) -> ClassAgreement:
        # A class of four rows cannot fill ten places.
        own = near[code][:, :, : len(classes[code]) - 1]
        others = own[(own != code) & (own < len(classes))]
        rival = int(np.bincount(others).argmax()) if len(others) else None
        in_data, on_map = (own == code).mean(axis=(1, 2)).tolist()
        return ClassAgreement(in_data, on_map, rival)

    return list(map(agreement, range(len(classes))))
