"""Which features weigh most in the distances between rows."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.engine.preprocess.metrics import as_metric_sees
from tsne_cli.matrices import AnyMatrix, each_value, values_of, widened
from tsne_cli.settings import Metric
from tsne_cli.threads import Pool

MOST_NAMED = 5
CELLS_WEIGHED, MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 2**18, 2**23, 50, 5000


class Influence(NamedTuple):
    column: str
    share: float


def influence_of(
    normalized: AnyMatrix, owners: Array, names: list[str], metric: Metric, pool: Pool
) -> list[Influence]:
    """The largest shares, from a sample. `owners` gives the feature behind each column."""
    if metric == "precomputed":
        return []
    rows, width = normalized.shape
    per_row = max(values_of(normalized).size // rows, 1)
    fewest = max(min(FEWEST_ROWS, MOST_CELLS // per_row), 8)
    sample = normalized[sample_rows(rows, min(max(CELLS_WEIGHED // per_row, fewest), MOST_ROWS))]
    sample = as_metric_sees(widened(sample), metric, pool)[:, :width]
    peak = float(np.abs(values_of(sample)).max(initial=0)) or 1
    sample = each_value(sample, lambda values: values / peak)
    means = sample.mean(axis=0)
    if not isinstance(sample, np.ndarray):
        spreads = np.maximum((sample * sample).mean(axis=0) - means**2, 0)
    else:
        spreads = (np.abs if metric == "manhattan" else np.square)(sample - means).mean(axis=0)
    shares = np.bincount(owners, spreads) / (spreads.sum() or 1)
    largest = np.argsort(-shares.round(6), kind="stable")[:MOST_NAMED]
    return [
        Influence(names[place], round(float(shares[place]), 4))
        for place in largest
        if shares[place]
    ]
