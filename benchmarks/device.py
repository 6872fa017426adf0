"""Race a device against the compiled engine on this machine: `device.py cuda blends-1000000`."""

import sys
from statistics import median
from time import perf_counter

import click
import numpy as np
from features import FEATURES
from inputs import prepare, prepare_for
from scoring import Judge, failed_gates

import tsne_cli

TARGETS = ("blends-1000000", "sentences-1000000")
# Enough rows for every kernel of a large run to be loaded.
WARM_UP = "clusters-7000"


def race(name: str, device: str, seeds: int) -> bool:
    """Print the standings, and return whether the device's maps pass the quality gate."""
    kind, _, variant = name.partition("+")
    feature = FEATURES[variant]
    source = prepare_for(feature, prepare(kind))
    (folder := source.parent / variant).mkdir(exist_ok=True)
    matrix, judge = np.load(source), Judge(source.parent, feature, folder)
    options = {key: getattr(feature, key) for key in ("metric", "dims", "dof", "exaggeration")}
    options |= {"perplexity": feature.perplexities, "normalize": "none"}
    options |= {"init": source.with_name("start.npy")} if feature.given_start else {}
    scores = {}
    print(f"\n{name}")
    for each in ("cpu", device):
        seconds, judged = [], []
        for seed in range(seeds):
            started = perf_counter()
            embedding = tsne_cli.embed(matrix, device=each, seed=seed, **options).points
            seconds.append(perf_counter() - started)
            judged.append(judge.score(embedding))
        scores[each] = {score: np.mean([one[score] for one in judged]) for score in judged[0]}
        shown = "  ".join(f"{score} {value:.4f}" for score, value in scores[each].items())
        print(f"{each:8}{median(seconds):8.2f} s  {shown}")
    failed = failed_gates(scores[device], scores["cpu"])
    print("gate against cpu:", f"FAILED on {', '.join(failed)}" if failed else "passed")
    return not failed


@click.command()
@click.argument("device")
@click.argument("names", nargs=-1)
@click.option("--seeds", default=3, show_default=True, help="The scores are their mean.")
def main(device: str, names: tuple[str, ...], seeds: int) -> None:
    """Race DEVICE on NAMES such as fashion-70000 or fashion-10000+cosine. Imports are not timed."""
    warm_up = np.load(prepare(WARM_UP))
    for each in ("cpu", device):
        tsne_cli.embed(warm_up, device=each)
    passed = [race(name, device, seeds) for name in names or TARGETS]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
