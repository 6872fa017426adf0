"""How strongly rows attract: p(j|i) = softmax_j(−βᵢ‖xᵢ−xⱼ‖²), with each βᵢ set by perplexity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Floats, Matrix
from tsne_cli.engine.devices import ArrayOrTensor, namespace_of
from tsne_cli.engine.native.elementary import power_of_two
from tsne_cli.engine.native.kernel import Kernel

# About what float32 resolves of an entropy. It gives the perplexity to four digits.
ENTROPY_TOLERANCE = 5e-5
# In units of a row's typical gap, β is near 2. Bisection alone closes this bracket in these steps.
FIRST_LOG_BETA, LOG_BETA_BRACKET, MOST_NEWTON_STEPS = 0.7, 30, 64
# Where the entropy is nearly flat, Newton's step in log β would overshoot.
LONGEST_STEP = 3.0
# exp() of less than this is subnormal in float32, which processors handle a hundred times slower.
LOWEST_LOGIT = -80.0


def softmax(logits: Array, axis: int | None = -1) -> Array:
    """exp(logits) / Σ exp(logits). Subtracting the largest logit first means no exp overflows."""
    xp = namespace_of(logits)
    weights: Array = logits - xp.amax(logits, axis=axis, keepdims=True)
    xp.exp(weights, out=weights)
    weights /= weights.sum(axis=axis, keepdims=True)
    return weights


class Calibration(NamedTuple):
    affinities: Array
    precisions: Array


def calibrate(distances: Array, perplexity: float, compiled: bool = False) -> Calibration:
    """Each row's p(j|i) and βᵢ, from its squared distances to other rows.

    Newton steps on log β, kept inside a bracket. A row whose nearest ties outnumber the
    perplexity cannot reach it, and ends uniform over those ties.
    """
    xp = namespace_of(distances)
    gaps = distances - xp.amin(distances, axis=1, keepdims=True)
    unit = _typical_gap(gaps, perplexity)
    gaps = xp.minimum(gaps, unit[:, None] * 1e12) / unit[:, None]

    moments = _compiled_moments if compiled else _moments
    precisions = xp.exp(_solve(gaps, float(np.log(perplexity)), moments))
    return Calibration(softmax(_logits(gaps, precisions)), precisions / unit)


def mixture(scales: list[Calibration]) -> Array:
    """The mean p(j|i) over several perplexities."""
    if len(scales) == 1:
        return scales[0].affinities
    return np.asarray(sum(scale.affinities for scale in scales) / len(scales))


def _solve(
    gaps: Array, wanted_entropy: float, moments: Callable[[Array, Array], tuple[Array, Array]]
) -> ArrayOrTensor:
    """Each row's log β."""
    xp, first = namespace_of(gaps), (0, FIRST_LOG_BETA, -LOG_BETA_BRACKET, LOG_BETA_BRACKET)
    log_precisions, guess, low, high = (xp.full_like(gaps[:, 0], value) for value in first)
    rows = xp.arange(len(gaps), device=gaps.device)
    for steps_left in reversed(range(MOST_NEWTON_STEPS)):
        entropy, variance = moments(gaps, xp.exp(guess))
        excess = entropy - wanted_entropy
        only_ties_left = (excess > 0) & (variance < 1e-12) & (guess > 10)
        done = (abs(excess) < ENTROPY_TOLERANCE) | only_ties_left | (steps_left == 0)

        low, high = xp.where(excess > 0, guess, low), xp.where(excess <= 0, guess, high)
        # The entropy falls with log β at the rate of the logits' variance.
        newton = guess + xp.clip(excess / xp.maximum(variance, 1e-20), -LONGEST_STEP, LONGEST_STEP)
        better = xp.where((low < newton) & (newton < high), newton, (low + high) / 2)
        guess = xp.where(done, guess, better)
        # Setting rows aside costs as much as a step, so it waits until most are done.
        if xp.count_nonzero(done) > 0.8 * len(done):
            log_precisions[rows] = guess
            if done.all():
                break
            rows, gaps, guess, low, high = (each[~done] for each in (rows, gaps, guess, low, high))
    return log_precisions


def _typical_gap(gaps: Array, perplexity: float) -> ArrayOrTensor:
    """The gap to each row's perplexity-th neighbour, which puts β near 1 at any scale."""
    xp, rank = namespace_of(gaps), min(int(perplexity), gaps.shape[1] - 1)
    typical = xp.partition(gaps, rank, axis=1)[:, rank]
    tied = typical == 0
    typical[tied] = xp.amin(xp.where(gaps[tied] > 0, gaps[tied], 1), axis=1)
    return xp.clip(typical, 1e-24, 1e24)


def _logits(gaps: Array, precisions: Array) -> ArrayOrTensor:
    logits = gaps * -precisions[:, None]
    return namespace_of(gaps).maximum(logits, LOWEST_LOGIT, out=logits)


def _moments(gaps: Array, precisions: Array) -> tuple[Array, Array]:
    """Each row's entropy, and its logits' variance. Its largest logit is 0, so no exp overflows."""
    xp = namespace_of(gaps)
    weighted = (weights := xp.exp(logits := _logits(gaps, precisions))) * logits
    return _from_sums(weights.sum(axis=1), weighted.sum(axis=1), xp.vecdot(weighted, logits))


def _compiled_moments(gaps: Array, precisions: Array) -> tuple[Array, Array]:
    sums = np.zeros((3, len(gaps)), np.float32)
    add_up_weights(np.ascontiguousarray(gaps.T), precisions, sums[0], sums[1], sums[2])
    return _from_sums(*sums)


def _from_sums(weights: Array, times_logits: Array, times_squares: Array) -> tuple[Array, Array]:
    mean = times_logits / weights
    return namespace_of(weights).log(weights) - mean, times_squares / weights - mean * mean


@Kernel
def add_up_weights(
    gaps: Matrix, precisions: Floats, weights: Floats, times_logits: Floats, times_squares: Floats
) -> None:
    """`gaps` has a column for each row, so that many rows share each instruction."""
    for neighbor in range(len(gaps)):
        for row in range(len(precisions)):
            logit = max(-gaps[neighbor, row] * precisions[row], np.float32(LOWEST_LOGIT))
            weight = power_of_two(logit * np.float32(1 / np.log(2)))
            weights[row] += weight
            times_logits[row] += weight * logit
            times_squares[row] += weight * logit * logit
