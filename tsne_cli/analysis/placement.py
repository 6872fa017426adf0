"""What can be said of new rows on a map: their likeliest label, and whether they belong there."""

import numpy as np

from tsne_cli.arrays import Array, factorize, slices
from tsne_cli.data.table import text_array
from tsne_cli.engine.place import ORDINARY_SHARE, Placement
from tsne_cli.text import counted

# No ordinary row is this novel.
SURELY_NOVEL = 2


def nearest_labels(labels: Array, placement: Placement) -> Array:
    """The label that holds the most of each row's affinity. Rows without one have no vote."""
    distinct, codes = factorize(labels)
    names = text_array(distinct)
    winners = []
    for block in slices(len(placement.points), 10_000):
        near = codes[placement.neighbors[block]]
        weights = (placement.affinities[block] + 1e-9) * (names != "")[near]
        votes = ((near[:, :, None] == near[:, None]) * weights[:, None]).sum(axis=2)
        winners.append(near[np.arange(len(near)), votes.argmax(axis=1)])
    return np.asarray(names[np.concatenate(winners)])


def is_novel(novelty: Array) -> Array:
    return novelty > 1


def novelty_warnings(novelty: Array) -> list[str]:
    """Some ordinary rows pass 1 by its definition, so only clearly more of them are a warning."""
    novel, expected = int(is_novel(novelty).sum()), (1 - ORDINARY_SHARE) * len(novelty)
    if novel <= 2 * expected + 3 * expected**0.5 and novelty.max() <= SURELY_NOVEL:
        return []
    return [
        f"{counted(novel, 'row')} of {len(novelty):,} {'is' if novel == 1 else 'are'} unlike "
        "anything on the map (novelty above 1), and placed by the least distant rows"
    ]
