"""Score every `--normalize` method on labelled files, and print the table of docs/normalizing.md.

    python benchmarks/normalizing.py FOLDER iris.csv "cells.h5ad --label cell_type" ...

The score is the share of a row's 10 nearest neighbours on the map that have its label, averaged
over the seeds. The maps are kept in FOLDER, so a second run makes only those that are missing.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tsne_cli.settings import Normalization

METHODS = get_args(Normalization)
NEIGHBORS = 10
# Small maps differ by more than the methods do from one random start to the next.
SEEDS_FOR_SMALL_FILES = 3
SMALL_ROWS = 3000


def embed(arguments, method, seed, folder):
    """The map and its report, or None where the method refuses the data."""
    stem = folder / f"{Path(arguments[0]).name}.{method}.{seed}"
    table, report = Path(f"{stem}.csv"), Path(f"{stem}.json")
    if not report.exists():
        command = [sys.executable, "-m", "tsne_cli", "embed", *arguments, "--no-plot", "-q"]
        command += ["--normalize", method, "-o", table, "--report", report]
        command += ["--seed", str(seed), "--init", "random"] if seed else []
        if subprocess.run(command, check=method == "auto").returncode:
            return None
    return pd.read_csv(table), json.loads(report.read_text())


def same_label_share(table, report):
    label = report["input"]["label"]
    table = table.dropna(subset=[label, "tsne_1"])
    points, labels = table[["tsne_1", "tsne_2"]].to_numpy(), table[label].to_numpy()
    neighbors = KDTree(points).query(points, NEIGHBORS + 1)[1][:, 1:]
    return (labels[neighbors] == labels[:, None]).mean()


def score_file(arguments, folder):
    """The method that `auto` picks, and each method's score."""
    report = embed(arguments, "auto", 0, folder)[1]
    seeds = SEEDS_FOR_SMALL_FILES if report["input"]["rows"] <= SMALL_ROWS else 1
    scores = {}
    for method in METHODS:
        if embed(arguments, method, 0, folder):
            maps = [embed(arguments, method, seed, folder) for seed in range(seeds)]
            scores[method] = np.mean([same_label_share(*result) for result in maps])
    return report["settings"]["normalize"], scores


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the maps are kept")
    parser.add_argument("files", nargs="+", help="a labelled file, with any flags that it needs")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print(f"| file | `auto` picks | behind the best | {' | '.join(METHODS)} |")
    print("|---" * (3 + len(METHODS)) + "|")
    for arguments in map(shlex.split, options.files):
        picked, scores = score_file(arguments, options.folder)
        cells = {method: f"{score:.3f}" for method, score in scores.items()}
        cells[picked] = f"**{cells[picked]}**"
        row = [Path(arguments[0]).name, picked, f"{max(scores.values()) - scores[picked]:.3f}"]
        print(f"| {' | '.join(row + [cells.get(method, '–') for method in METHODS])} |", flush=True)


if __name__ == "__main__":
    main()
