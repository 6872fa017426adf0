"""P over every pair of rows, for the exact method."""

from collections.abc import Callable, Sequence

import numpy as np

from tsne_cli.arrays import Array, quantile, slices
from tsne_cli.engine.affinities.calibration import calibrate, mixture, softmax
from tsne_cli.engine.affinities.symmetric import Affinities
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.engine.plan import Plan
from tsne_cli.mentions import option

BLOCK_PAIRS = 2**16
# Less than this share of an average row's affinity holds nothing in place.
LEAST_AFFINITY = 1e-4
# A few outliers are stranded by any bandwidth. More mean that it is too small.
MOST_STRANDED = 0.05


def row_blocks(rows: int) -> list[slice]:
    """Rows of a full matrix, in blocks that stay in cache."""
    return slices(rows, max(BLOCK_PAIRS // rows, 8))


def dense_affinities(space: Space, plan: Plan, advance: Callable[[int], None]) -> Affinities:
    warnings: list[str] = []
    if plan.sigma is None:
        joint = _by_perplexity(space, plan.perplexities, advance)
    else:
        joint, warnings = _by_sigma(space, plan.sigma)
    return Affinities(np.arange(space.rows, dtype=np.uint32), joint, joint, warnings)


def _by_perplexity(space: Space, scales: Sequence[float], advance: Callable[[int], None]) -> Array:
    conditional, rows = np.zeros((space.rows, space.rows)), np.arange(space.rows)

    def fill(block: slice) -> None:
        others = rows[block, None] != rows
        distances = space.squared_distances(block)[others].reshape(len(others), -1)
        conditional[block][others] = mixture([calibrate(distances, s) for s in scales]).ravel()
        advance(len(others))

    space.pool.map(fill, row_blocks(space.rows))
    conditional /= 2 * space.rows
    return conditional + conditional.T


def _by_sigma(space: Space, sigma: float) -> tuple[Array, list[str]]:
    """One bandwidth, and one softmax over all pairs together."""
    logits = np.vstack(space.pool.map(space.squared_distances, row_blocks(space.rows)))
    np.fill_diagonal(logits, np.inf)
    fitting = float(f"{quantile(np.sqrt(logits.min(axis=1)) * space.unit, 0.99):.2g}")
    logits *= -0.5 * np.clip(space.unit / sigma, 1e-100, 1e100) ** 2
    joint = softmax(logits, axis=None)
    stranded = np.count_nonzero(joint.sum(axis=1) < LEAST_AFFINITY / space.rows)
    warning = (
        f"{option('sigma', sigma)} leaves {stranded:,} of {space.rows:,} rows with no affinity, "
        f"so their places mean nothing; {option('sigma', fitting)} fits this data"
    )
    return joint, [warning] if stranded > MOST_STRANDED * space.rows else []
