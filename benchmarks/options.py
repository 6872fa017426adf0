"""Time the options that change the work, each as a ratio to a plain run on the same input."""

import shutil

import numpy as np
from inputs import WORK, prepare
from measure import TSNE, measure
from scipy import sparse

RUNS = 3
FOLDER = WORK / "options"
PLAIN = "{tsne} embed {x} -q --normalize none --no-plot -o map.npy"
DRAWN = PLAIN.replace("--no-plot", "--labels {labels}")

CASES = {
    "fashion-70000": {
        "one thread": PLAIN + " --threads 1",
        "perplexity 5": PLAIN + " -p 5",
        "perplexity 200": PLAIN + " -p 200",
        "random start": PLAIN + " --init random",
        "Adam": PLAIN + " --optimizer adam",
        "pipe to pipe": "cat {x} | {tsne} embed - -q --normalize none --format npy | cat",
        "to CSV": PLAIN.replace("map.npy", "map.csv"),
        "to TSV": PLAIN.replace("map.npy", "map.tsv"),
        "to Parquet": PLAIN.replace("map.npy", "map.parquet"),
        "with a PNG": DRAWN,
        "with an SVG": DRAWN + " --plot map.svg",
        "with a page": DRAWN + " --plot map.html",
        "with a comparison": DRAWN + " --compare",
        "with an animation": DRAWN + " --animate map.gif",
        "with fidelity": DRAWN + " --fidelity",
        "with a model": PLAIN + " --save-model model.npz",
        "with a report": PLAIN + " --report report.json",
        "tsne score": "{tsne} score {x} map.npy -q --normalize none --labels {labels}",
        "first run": "rm -rf cache; NUMBA_CACHE_DIR=cache " + PLAIN,
    },
    "fashion-5000": {"exact": PLAIN + " --method exact"},
    "pixels-70000": {
        "50 components": PLAIN + " --pca 50",
        "sparse": PLAIN.replace("{x}", "sparse.npz"),
    },
}

if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    pixels = sparse.csr_array(np.load(prepare("pixels-70000")))
    sparse.save_npz(FOLDER / "sparse.npz", pixels, compressed=False)
    for name, cases in CASES.items():
        source = prepare(name)
        fill = {"tsne": TSNE, "x": source, "labels": source.with_name("labels.npy")}
        scripts = {"plain": PLAIN} | cases
        rounds = [
            [measure("sh", "-c", f"cd {FOLDER}; " + s.format(**fill)) for s in scripts.values()]
            for _ in range(RUNS)
        ]
        seconds, megabytes = np.median(rounds, axis=0).T
        print(f"\n{name:18}{'seconds':>9}{'ratio':>7}{'MB':>7}")
        for case, time, peak in zip(scripts, seconds, megabytes, strict=True):
            print(f"{case:18}{time:9.2f}{time / seconds[0]:7.2f}{peak:7.0f}")
