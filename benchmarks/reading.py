"""Time the loading of a wide CSV against pyarrow.csv.read_csv, and at a tenth of the rows.

    python benchmarks/reading.py [--rows 70000] [--runs 5]

The table is a label and 784 pixels, half of them zero. Each run is a fresh process, the readers
take turns, and the time leaves out imports. Memory is the growth of the process's peak.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

COLUMNS = 784
READERS = {
    "pyarrow.csv.read_csv": "pyarrow.csv.read_csv(path)",
    "load_dataset": "tsne_cli.data.load.load_dataset(path, Settings())",
}
PROGRAM = """
import resource, sys, time
import psutil, pyarrow.csv, tsne_cli.data.load, tsne_cli.data.read.text.delimited
from tsne_cli.settings import Settings

def peak():
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

path, before, start = sys.argv[1], peak(), time.perf_counter()
{call}
print(time.perf_counter() - start, peak() - before)
"""


def write_table(path, rows):
    random = np.random.default_rng(0)
    words = np.array([str(value) for value in range(256)], dtype=object)
    with path.open("w") as file:
        print("label", *(f"pixel{index}" for index in range(COLUMNS)), sep=",", file=file)
        for _ in range(rows):
            pixels = random.integers(-255, 256, COLUMNS).clip(0)
            print(random.integers(10), ",".join(words[pixels]), sep=",", file=file)


def measure(path, runs):
    """Each reader's median seconds and bytes."""
    results = {reader: [] for reader in READERS}
    for _ in range(runs):
        for reader, call in READERS.items():
            output = subprocess.check_output(
                [sys.executable, "-c", PROGRAM.format(call=call), path]
            )
            results[reader].append([float(word) for word in output.split()])
    return {
        reader: [statistics.median(values) for values in zip(*pairs, strict=True)]
        for reader, pairs in results.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=70_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| rows | reader | seconds | MB |\n|---|---|---|---|")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (options.rows // 10, options.rows):
            write_table(path := Path(folder) / "pixels.csv", rows)
            results.append(measure(path, options.runs))
            for reader, (seconds, size) in results[-1].items():
                print(f"| {rows:,} | `{reader}` | {seconds:.2f} | {size / 1e6:,.0f} |", flush=True)
    (_, small), (arrow, large) = (result.values() for result in results)
    print(f"\nload takes {large[0] / arrow[0]:.2f}× the time of read_csv")
    time, memory = np.divide(large, small)
    print(f"ten times the rows take {time:.1f}× the time and {memory:.1f}× the memory")


if __name__ == "__main__":
    main()
