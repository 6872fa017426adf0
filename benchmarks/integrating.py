"""`--integrate` against harmonypy, and what it adds to a run: `integrating.py fashion-100000`.

The rows get four batches at random. Each batch shifts all rows, and each class a little more. Both
tools are timed within one process, on the same matrix, and judged by its nearest rows.
"""

import sys
from statistics import median
from time import perf_counter

import harmonypy
import numpy as np
import pandas as pd
from inputs import WORK, prepare
from measure import TSNE, measure

from tsne_cli.arrays import sample_rows
from tsne_cli.engine.neighbors.spaces import Coordinates
from tsne_cli.engine.preprocess.batches import fit_correction
from tsne_cli.threads import open_pool

BATCHES, ROUNDS = 4, 5
FOLDER = WORK / "integrating"


def with_batches(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    source, rng = prepare(name), np.random.default_rng(0)
    matrix, labels = np.load(source), np.load(source.with_name("labels.npy"))
    batches, shape = (
        rng.integers(BATCHES, size=len(labels)),
        (BATCHES, labels.max() + 1, matrix.shape[1]),
    )
    shifts = rng.normal(size=shape)[:, :1] + 0.3 * rng.normal(size=shape)
    matrix += np.float32(0.3 * matrix.std() * shifts)[batches, labels]
    return matrix - matrix.mean(axis=0), batches, labels


def main(name: str) -> None:
    matrix, batches, labels = with_batches(name)
    rows = sample_rows(len(matrix), 2000)

    def ours() -> np.ndarray:
        with open_pool(None) as pool:
            fit_correction(matrix, batches, pool).apply(corrected := matrix.copy(), batches, pool)
        return corrected

    def theirs() -> np.ndarray:
        table = pd.DataFrame({"batch": batches.astype(str)})
        return harmonypy.run_harmony(matrix, table, "batch", verbose=False).Z_corr

    for tool, correct in {"none": lambda: matrix, "tsne": ours, "harmonypy": theirs}.items():
        started, corrected = perf_counter(), np.ascontiguousarray(correct(), np.float32)
        seconds = perf_counter() - started
        with open_pool(None) as pool:
            near = Coordinates(corrected, 1, pool).neighbors(rows, 10).indices
        batch, label = ((own[near] == own[rows, None]).mean() for own in (batches, labels))
        print(f"{tool:10}{seconds:7.2f} s, same batch {batch:.3f}, same label {label:.3f}")

    FOLDER.mkdir(exist_ok=True)
    np.save(FOLDER / "x.npy", matrix)
    np.save(FOLDER / "batches.npy", batches)
    plain = [TSNE, "embed", FOLDER / "x.npy", "--labels", FOLDER / "batches.npy", "-q", "--no-plot"]
    plain += ["--normalize", "none", "-o", FOLDER / "map.npy"]
    measure(*plain)
    ratios = [
        measure(*plain, "--integrate", "label").seconds / measure(*plain).seconds
        for _ in range(ROUNDS)
    ]
    print(f"--integrate takes {median(ratios):.2f} times a plain run")


if __name__ == "__main__":
    main(sys.argv[1])
