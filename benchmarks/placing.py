"""Race `tsne transform` against openTSNE's, on 10,000 rows of Fashion-MNIST that no map has seen.

`placing.py ROWS...` gives the sizes of the maps. Each tool starts from its own saved map.
"""

import sys
from statistics import median

import numpy as np
from inputs import WORK, prepare
from measure import TSNE, measure
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

NEW_ROWS, RUNS = 10_000, 3
FIT = """
import pickle, sys, numpy as np, openTSNE
fitted = openTSNE.TSNE(n_jobs=-1, random_state=0).fit(np.load(sys.argv[1]))
pickle.dump(fitted, open(sys.argv[2], "wb"))
"""
PLACE = """
import pickle, sys, numpy as np
fitted = pickle.load(open(sys.argv[1], "rb"))
placed = fitted.transform(np.load(sys.argv[2]))
np.save(sys.argv[3], np.vstack([fitted, placed]))
"""


def race(rows: int) -> None:
    source = prepare("fashion-70000")
    matrix, labels = np.load(source), np.load(source.with_name("labels.npy"))
    (folder := WORK / f"placing-{rows}").mkdir(exist_ok=True)
    old, new, model, pickled = (folder / n for n in ("old.npy", "new.npy", "m.npz", "m.pickle"))
    np.save(old, matrix[:rows])
    np.save(new, matrix[-NEW_ROWS:])
    quiet = "--no-plot", "-q"
    ours, theirs, base = (folder / f"{name}.npy" for name in ("tsne", "opentsne", "base"))
    measure(TSNE, "embed", old, "-o", base, "--normalize", "none", "--save-model", model, *quiet)
    if not pickled.exists():
        measure(sys.executable, "-c", FIT, old, pickled)
    commands = {
        "tsne": [TSNE, "transform", model, new, "-o", ours, *quiet],
        "opentsne": [sys.executable, "-c", PLACE, pickled, new, theirs],
    }
    rounds = [{tool: measure(*command) for tool, command in commands.items()} for _ in range(RUNS)]
    maps = {"tsne": np.vstack([np.load(base), np.load(ours)]), "opentsne": np.load(theirs)}

    in_data = NearestNeighbors(n_neighbors=10).fit(matrix[:rows]).kneighbors(matrix[-NEW_ROWS:])[1]
    seconds = {tool: median(each[tool].seconds for each in rounds) for tool in commands}
    print(f"\nmap of {rows:<8,} seconds  ratio  neighbors_kept  same_label")
    for tool, points in maps.items():
        on_map = KDTree(points[:rows]).query(points[rows:], 10)[1]
        kept = (on_map[:, :, None] == in_data[:, None]).any(axis=2).mean()
        same = (labels[on_map] == labels[-NEW_ROWS:, None]).mean()
        ratio = seconds[tool] / seconds["tsne"]
        print(f"{tool:15}{seconds[tool]:8.2f}{ratio:7.1f}{kept:16.4f}{same:12.4f}")


if __name__ == "__main__":
    for rows in sys.argv[1:] or (10_000, 60_000):
        race(int(rows))
