import numpy as np
import pandas as pd
import pytest

import tsne_cli

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("seed", range(3))
def test_flipped_labels_rank_lowest(digits, seed):
    rng, labels = np.random.default_rng(seed), digits[1].copy()
    flipped = rng.choice(len(labels), len(labels) // 20, replace=False)
    labels[flipped] = (labels[flipped] + rng.integers(1, 10, len(flipped))) % 10
    result = tsne_cli.embed(digits[0], labels=labels, audit=True)
    lowest = result.table["label_agreement"].argsort(kind="stable")[: len(flipped)]
    assert np.isin(lowest, flipped).mean() >= 0.9
    assert (result.table["neighbor_label"][flipped].astype(int) == digits[1][flipped]).mean() > 0.95
    assert int(result.report["audit"]["worst_rows"][0]["row"]) - 1 in lowest.tolist()


def test_the_most_confused_pair_comes_first_and_no_label_has_no_vote(blobs):
    data, kinds = blobs(900, classes=3)
    labels = np.array(["a", "b", "c"], object)[kinds]
    labels[np.flatnonzero(kinds == 2)[:20]] = "a"
    labels[np.flatnonzero(kinds == 1)[:200]] = ""
    result = tsne_cli.embed(data, labels=labels, audit=True)
    assert result.report["audit"]["confused_classes"][0]["classes"] == ["a", "c"]
    unlabelled = result.table[labels == ""]
    assert unlabelled["label_agreement"].isna().all()
    assert set(unlabelled["neighbor_label"]) <= {"b", ""}


@pytest.mark.parametrize("rows", [200, 2000, 9000])
def test_exact_and_near_twins_name_their_first_row(blobs, rows):
    data = blobs(rows)[0]
    data[[50, 120]], data[90] = data[7], data[30] + 0.003 * RNG.normal(size=data.shape[1])
    frame = pd.DataFrame(data).add_prefix("x").assign(id=[f"s{row}" for row in range(rows)])
    twins = tsne_cli.embed(frame, audit=True).table["duplicate_of"]
    assert twins[twins != ""].to_dict() == {50: "s7", 90: "s30", 120: "s7"}


@pytest.mark.parametrize("shape", [(5000, 1), (20_000, 2), (5000, 3), (3000, 30)])
def test_rows_that_are_near_by_chance_are_no_twins(shape):
    data = RNG.normal(size=shape)
    twins = tsne_cli.embed(data, audit=True).report["audit"]["duplicate_rows"]
    assert twins <= len(data) - len(np.unique(data.astype(np.float32), axis=0)) + 1
