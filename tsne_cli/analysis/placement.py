"""What can be said of new rows on a map: whether they belong there."""

import numpy as np

from tsne_cli.arrays import Array, turns_within
from tsne_cli.engine.place import ORDINARY_SHARE
from tsne_cli.text import counted

# No ordinary row is this novel.
SURELY_NOVEL = 2
# A stacked row gets this share of the room that a row has on an evenly filled map.
ROOM, FEWEST_SPACED = 0.35, 1000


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


def spread_out(points: Array, backdrop: Array) -> Array:
    """For a picture. Nothing repels new rows, so hundreds can land on one spot."""
    rows, dims = points.shape
    spacing = (
        ROOM
        * float(np.ptp(backdrop, axis=0).max())
        / max(rows, len(backdrop), FEWEST_SPACED) ** (1 / dims)
    )
    spots = np.unique(np.rint(points / (spacing or 1)), axis=0, return_inverse=True)[1].ravel()
    directions = np.random.default_rng(0).normal(size=points.shape)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(
        points + directions * (spacing * turns_within(spots) ** (1 / dims))[:, None], np.float32
    )
