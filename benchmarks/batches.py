"""Time `batch` and `sweep` against shell loops of `embed`, and scoring and drawing alone."""

import json
import shutil

import numpy as np
from inputs import SAMPLES, WORK, prepare
from measure import TSNE, measure

RUNS = 3
FOLDER = WORK / "batches"
LOOP = 'for file in in/*; do {tsne} embed "$file" -o "out/${{file#in/}}.csv"; done'
BATCH = "{tsne} batch in -o out --force"


def fill(count: int, suffix: str, write) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "out").mkdir(parents=True)
    (FOLDER / "in").mkdir()
    for number in range(count):
        write(FOLDER / "in" / f"{number}{suffix}")


def seconds_of(*scripts: str) -> list[float]:
    commands = [f"cd {FOLDER}; {script.format(tsne=TSNE)}" for script in scripts]
    rounds = [[measure("sh", "-ec", command).seconds for command in commands] for _ in range(RUNS)]
    return np.median(rounds, axis=0).tolist()


def compare(name: str, loop: str, ours: str) -> None:
    slow, fast = seconds_of(loop, ours)
    print(f"{name:40}{slow:8.2f}{fast:8.2f}{slow / fast:7.2f}", flush=True)


if __name__ == "__main__":
    print(f"{'':40}{'loop':>8}{'ours':>8}{'ratio':>7}")
    for count, source in (
        (30, SAMPLES / "iris.csv"),
        (4, prepare("fashion-70000")),
        (2, prepare("pixels-70000.csv")),
        (1, prepare("fashion-70000")),
    ):
        fill(count, source.suffix, lambda path, source=source: path.symlink_to(source))
        compare(f"batch of {count} × {source.parent.name}/{source.name}", LOOP, BATCH)

    compare(
        "sweep of fashion-70000 at 5, 30 and 100",
        "for p in 5 30 100; do {tsne} embed in/0.npy -p $p -o out/$p.csv; done",
        "{tsne} sweep in/0.npy -p 5,30,100 -o out",
    )

    for rows in (2000, 10_000, 70_000, 1_000_000):
        source = prepare(f"fashion-{rows}")
        job = [TSNE, "embed", source, "--labels", source.with_name("labels.npy")]
        job += ["-o", FOLDER / "map.csv", "--report", FOLDER / "report.json"]
        timed = []
        for _ in range(RUNS if rows < 10**6 else 1):
            whole = measure(*job).seconds
            timed.append(
                (json.loads((FOLDER / "report.json").read_text())["timings"]["score"], whole)
            )
        scoring, whole = np.median(timed, axis=0)
        print(f"the scores of {rows:,} rows: {scoring:.3f} s, {scoring / whole:.1%} of the run")
    drawn = seconds_of("{tsne} plot map.csv", "{tsne} plot map.csv -o map.pdf")
    print("tsne plot of a million labelled rows: PNG {:.2f} s, PDF {:.2f} s".format(*drawn))
