"""The size of the page of a million labelled rows, and the time that `tsne plot` takes to write it.

    python benchmarks/page.py [--rows 1000000] [--runs 5]

The map is a CSV as `tsne embed` writes it: ten classes in random order, and float32 coordinates.
The second map has an id for each row too. The time is the median of the whole command's.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import TSNE, measure

CLASSES = 10


def maps(rows):
    random = np.random.default_rng(0)
    classes = random.integers(CLASSES, size=rows)
    points = random.uniform(-60, 60, (CLASSES, 2))[classes] + random.normal(0, 7, (rows, 2))
    x, y = points.astype(np.float32).T
    labelled = {"label": [f"class {each}" for each in classes], "tsne_1": x, "tsne_2": y}
    yield "a label", labelled
    yield "an id and a label", {"id": [f"cell-{row}" for row in range(rows)]} | labelled


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| rows | columns | page, MB | seconds | memory, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source, page = Path(folder, "map.csv"), Path(folder, "map.html")
        for name, columns in maps(options.rows):
            pd.DataFrame(columns).to_csv(source, index=False)
            costs = [measure(TSNE, "plot", source, "-o", page) for _ in range(options.runs)]
            seconds, memory = map(statistics.median, zip(*costs, strict=True))
            size = page.stat().st_size / 1e6
            print(f"| {options.rows:,} | {name} | {size:.1f} | {seconds:.1f} | {memory:,.0f} |")


if __name__ == "__main__":
    main()
