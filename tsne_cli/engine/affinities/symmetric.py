"""P = (p(j|i) + p(i|j)) / 2n, as the later stages take it."""

from typing import NamedTuple

from tsne_cli.arrays import Array, Indices
from tsne_cli.engine.affinities.sample import AffinitySample
from tsne_cli.engine.affinities.tiles import Tiles


class Affinities(NamedTuple):
    """Point i of a map stands for row `order[i]` of the data."""

    order: Indices
    weights: Array | list[Tiles]
    """A full matrix for the exact method, and thinned rows for the fast one."""
    unthinned: Array | AffinitySample
    """What KL is measured against."""
    warnings: list[str]
