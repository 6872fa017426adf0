"""Removing the differences between batches."""

import numpy as np
import pytest

from tsne_cli.engine.preprocess.batches import fit_correction
from tsne_cli.threads import open_pool


def cells(rows, has_own=False):
    """Six types in three batches. Each batch shifts all types, and each type a little more."""
    rng = np.random.default_rng(0)
    batches, types = rng.choice(3, rows, p=[0.5, 0.35, 0.15]), rng.integers(6, size=rows)
    if has_own:
        types[(types == 5) & (batches > 0)] = 0
    shifts = rng.normal(size=(3, 1, 30)) + 0.3 * rng.normal(size=(3, 6, 30))
    data = 2.2 * rng.normal(size=(6, 30))[types] + shifts[batches, types]
    data += rng.normal(size=data.shape)
    return np.float32(data - np.median(data, axis=0)), batches, types


def corrected(data, batches, threads=2):
    with open_pool(threads) as pool:
        fit_correction(data, batches, pool).apply(data := data.copy(), batches, pool)
    return data


@pytest.mark.parametrize("rows", [900, 12_000])
def test_batches_mix_and_types_stay_apart(same_label, rows):
    data, batches, types = cells(rows)
    after = corrected(data, batches)
    assert same_label(data, batches) > 0.95
    assert same_label(after, batches) < np.square(np.bincount(batches) / rows).sum() + 0.06
    assert same_label(after, types) > 0.99
    np.testing.assert_array_equal(after, corrected(data, batches, threads=5))


def test_a_population_that_one_batch_has_stays_apart_among_the_rest(same_label):
    data, batches, types = cells(1500, has_own=True)
    after = corrected(data, batches)
    assert same_label(after, types == 5) == 1
    assert same_label(after[types < 5], batches[types < 5]) < 0.45

    def gaps(rows):
        own = [rows[(types == n) & (batches == 0)].mean(axis=0) for n in range(6)]
        return np.linalg.norm(own[:5] - own[5], axis=1)

    np.testing.assert_allclose(gaps(after), gaps(data), rtol=0.1)


def test_a_batch_of_one_sorted_type_is_not_spread_over_the_others(same_label):
    data, batches, types = cells(1500)
    kept = (types == 5) == (batches == 0)
    assert same_label(corrected(data[kept], batches[kept]), types[kept]) > 0.99


def test_batches_that_do_not_differ_hardly_move():
    data = cells(3000)[0]
    moves = corrected(data, np.arange(3000) % 2) - data
    assert np.linalg.norm(moves, axis=1).mean() < 0.15 * np.sqrt(30)
