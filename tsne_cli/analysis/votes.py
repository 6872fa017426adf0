"""The class that a row's neighbours vote for."""

import numpy as np

from tsne_cli.arrays import Array, factorize, slices
from tsne_cli.data.table import text_array


def elect(classes: Array, neighbors: Array, weights: Array) -> tuple[Array, Array]:
    """The class with the most weight among each row's neighbours, and that weight.

    A row with no label has no vote.
    """
    distinct, codes = factorize(classes)
    names = text_array(distinct) if classes.dtype == object else np.array(distinct, classes.dtype)
    has_vote = np.array([name != "" for name in distinct])
    winners, shares = [], []
    for block in slices(len(neighbors), 4096):
        near = codes[neighbors[block]]
        own = (weights[block] + np.float32(1e-9)) * has_vote[near]
        votes = np.vecdot(near[:, :, None] == near[:, None], own[:, None])
        winners.append(near[np.arange(len(near)), votes.argmax(axis=1)])
        shares.append(votes.max(axis=1))
    return names[np.concatenate(winners)], np.concatenate(shares)
