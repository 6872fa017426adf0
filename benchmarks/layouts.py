"""What `--global-weight 1` gains, and whether it harms the map in ways that the scores miss.

`layouts.py fashion-70000 --picture global-weight.png`. The peers' maps and times are those of the
last `race.py` on the same input.
"""

import json
from statistics import median

import click
import numpy as np
from features import FEATURES
from inputs import prepare
from matplotlib.figure import Figure
from measure import measure
from race import RESULTS, command_for
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scoring import Judge
from sklearn.decomposition import PCA

from tsne_cli.plots.palette import COLORS

OURS = {"plain t-SNE": [], "--global-weight 1": ["--global-weight", 1]}
PEERS = ("opentsne", "umap", "pacmap")
ROUNDS, LINKED_ROWS = 5, 20_000


def thrown_rows(points: np.ndarray) -> int:
    """Those whose tenth neighbour on the map is ten times as far as is usual."""
    reach = KDTree(points).query(points, [11], workers=-1)[0]
    return int((reach > 10 * np.median(reach)).sum())


def islands_of(points: np.ndarray) -> np.ndarray:
    distances, near = KDTree(points).query(points, 9)
    rows, slots = np.nonzero(distances < 6 * np.median(distances[:, -1]))
    links = sparse.coo_array((np.ones(len(rows)), (rows, near[rows, slots])))
    return connected_components(links, directed=False)[1]


def enclosed_islands(points: np.ndarray, islands: np.ndarray) -> int:
    """Those of ten rows or more that a larger one surrounds on all of twelve sides."""
    sizes = np.bincount(islands)
    large = np.flatnonzero(sizes >= 10)

    def surrounds(outer: int, inner: int) -> bool:
        offsets = points[islands == outer] - np.median(points[islands == inner], axis=0)
        return len(set(np.arctan2(*offsets.T) // (np.pi / 6))) == 12

    return sum(any(sizes[b] > sizes[a] and surrounds(b, a) for b in large) for a in large)


def shapes_of(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, int]:
    """The share of each class that lies on one island, and the count of enclosed islands."""
    some = np.random.default_rng(0).permutation(len(points))[:LINKED_ROWS]
    islands, labels = islands_of(points[some]), labels[some]
    classes = [islands[labels == label] for label in np.unique(labels)]
    wholeness = [np.bincount(own).max() / len(own) for own in classes if len(own) >= 30]
    return np.array(wholeness), enclosed_islands(points[some], islands)


def draw(maps: dict[str, np.ndarray], scores: dict, labels: np.ndarray, path: str) -> None:
    figure = Figure((10.5, 4), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), (*OURS, "PCA"), strict=True):
        own = scores[name]
        caption = (
            f"{name}\ndistance correlation {own['distance_correlation']:.2f}, "
            f"neighbours kept {own['neighbors_kept']:.2f}"
        )
        axes.scatter(*maps[name].T, 0.3, np.array(COLORS)[labels.astype(int)], linewidths=0)
        axes.set_title(caption, loc="left", size=9)
        axes.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim")
    figure.savefig(path, dpi=110)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--picture", help="Draws the last input.")
def main(names: tuple[str, ...], picture: str | None) -> None:
    for name in names:
        source = prepare(name)
        output, judge = (
            source.with_name("layout.npy"),
            Judge(source.parent, FEATURES[""], source.parent),
        )
        maps, seconds = {"PCA": PCA(2).fit_transform(judge.matrix)}, {"PCA": [np.nan]}
        for tool in [*OURS] * ROUNDS:
            command = command_for("tsne", source, output)
            seconds.setdefault(tool, []).append(measure(*command, *OURS[tool]).seconds)
            maps[tool] = np.load(output)
        ratios = {
            tool: median(own) / median(seconds["plain t-SNE"]) for tool, own in seconds.items()
        }
        raced = json.loads(RESULTS.read_text()).get(name, {}) if RESULTS.exists() else {}
        for peer in (peer for peer in PEERS if peer in raced):
            maps[peer] = np.load(source.with_name(f"{peer}.npy"))
            ratios[peer] = raced[peer]["seconds"] / raced["tsne"]["seconds"]
        scores = {tool: judge.score(points) for tool, points in maps.items()}
        plain = shapes_of(maps["plain t-SNE"], judge.labels)[0]
        print(f"\n{name:20} time  correlation  kept  same label  thrown  torn  enclosed")
        for tool, points in maps.items():
            own, (wholeness, enclosed) = scores[tool], shapes_of(points, judge.labels)
            print(
                f"{tool:18}{ratios[tool]:7.2f}"
                f"{own['distance_correlation']:13.3f}{own['neighbors_kept']:6.3f}"
                f"{own['same_label']:12.3f}{thrown_rows(points):8}"
                f"{((plain > 0.9) & (wholeness < plain - 0.15)).sum():6}{enclosed:10}"
            )
    if picture:
        draw(maps, scores, judge.labels, picture)


if __name__ == "__main__":
    main()
