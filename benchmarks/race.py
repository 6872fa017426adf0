"""Race the installed `tsne` against its peers."""

import json
import re
import sys
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
from features import FEATURES, NOT_TSNE
from inputs import WORK, prepare, prepare_for
from measure import TSNE, Cost, measure
from scoring import LARGEST_FULLY_SCORED, Judge, failed_gates

RESULTS = WORK / "results.json"
SUITE = (
    *("iris-150.csv", "digits-1797", "fashion-2000", "fashion-10000", "sentences-15000"),
    *(
        f"{kind}-{rows}"
        for rows in (5000, 30000)
        for kind in ("clusters", "branches", "roll", "ratings")
    ),
    *("tails-20000", "loops-20000", "islands-8000", "fashion-70000", "pixels-70000.csv"),
    *(f"fashion-10000+{feature}" for feature in FEATURES if feature),
    # A matrix of 70,000 × 70,000 distances is 20 GB, before any tool copies it.
    *(f"fashion-70000+{feature}" for feature in FEATURES if feature not in ("", "precomputed")),
)
# A peer that took this many times the fastest peer's time keeps its figures from then.
OUT_OF_THE_RACE = 1.3

Results = dict[str, dict[str, Any]]


def command_for(
    tool: str, source: Path, output: Path, feature: str = "", tsne: str = TSNE
) -> list[object]:
    if tool not in ("tsne", "baseline") or FEATURES[feature].through_python:
        script = Path(__file__).with_name("peers.py")
        return [sys.executable, script, tool, source, output, feature]
    flags = ["--normalize", "none", "--no-plot", "-q"] if source.suffix == ".npy" else []
    flags += FEATURES[feature].flags(source.parent) if feature else []
    return [tsne, "embed", source, "-o", output, *flags]


def read_map(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        return np.load(path)
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(-2, -1))


def race(name: str, peers: list[str], runs: int, kept: Results, baseline: str | None) -> Results:
    """Interleaved rounds, in which each peer runs for as long as it may be the fastest."""
    name, _, feature = name.partition("+")
    source = prepare_for(FEATURES[feature], prepare(name))
    (folder := source.parent / feature).mkdir(exist_ok=True)
    peers = [peer for peer in peers if peer in FEATURES[feature].peers]
    outputs = {tool: folder / (tool + source.suffix) for tool in ["tsne", *peers]}
    outputs |= {"baseline": folder / f"baseline{source.suffix}"} if baseline else {}
    seconds = {peer: kept[peer]["seconds"] for peer in peers if peer in kept}
    costs: dict[str, list[Cost]] = {}
    for _ in range(runs):
        for tool, output in outputs.items():
            fastest = min((seconds[peer] for peer in seconds if peer not in NOT_TSNE), default=0)
            if tool in seconds and seconds[tool] > OUT_OF_THE_RACE * fastest:
                continue
            command = command_for(
                tool, source, output, feature, baseline if tool == "baseline" else TSNE
            )
            costs.setdefault(tool, []).append(measure(*command))
            if tool in peers:
                seconds[tool] = min(cost.seconds for cost in costs[tool])

    judge = Judge(source.parent, FEATURES[feature], folder)
    return kept | {
        tool: {
            "seconds": median(cost.seconds for cost in measured),
            "megabytes": max(cost.megabytes for cost in measured),
            "scores": judge.score(read_map(outputs[tool])),
        }
        for tool, measured in costs.items()
    }


def show(name: str, results: Results) -> bool:
    """Print the standings, and return whether the map passes the quality gate."""
    ours = results["tsne"]
    print(f"\n{name:18}{'seconds':>9}{'ratio':>7}{'MB':>7}  " + "  ".join(ours["scores"]))
    for tool, result in sorted(results.items(), key=lambda item: item[1]["seconds"]):
        ratio = result["seconds"] / ours["seconds"]
        scores = "  ".join(f"{v:{len(score)}.4f}" for score, v in result["scores"].items())
        print(f"{tool:18}{result['seconds']:9.2f}{ratio:7.1f}{result['megabytes']:7.0f}  {scores}")
    rows = int(re.findall(r"\d+", name)[0])
    stand_in = "baseline" if "baseline" in results else "h2pack"
    reference = "opentsne" if rows <= LARGEST_FULLY_SCORED else stand_in
    if reference not in results:
        print(f"gate: not judged, as {reference} has not run")
        return True
    failed = failed_gates(ours["scores"], results[reference]["scores"])
    print(f"gate against {reference}:", f"FAILED on {', '.join(failed)}" if failed else "passed")
    return not failed


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--peers", default=",".join(FEATURES[""].peers), show_default=True, help="Empty for none."
)
@click.option("--runs", default=3, show_default=True)
@click.option("--fresh", is_flag=True, help="Forget the kept figures for these inputs.")
@click.option("--baseline", help="The `tsne` command of an earlier version, to race too.")
def main(names: tuple[str, ...], peers: str, runs: int, fresh: bool, baseline: str | None) -> None:
    """Race on NAMES such as fashion-70000, iris-150.csv or fashion-10000+3d, or else on all."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    chosen = [peer for peer in peers.split(",") if peer]
    measure(*command_for("tsne", prepare("digits-1797"), WORK / "warm-up.npy"))
    passed = []
    for name in names or SUITE:
        results[name] = race(name, chosen, runs, {} if fresh else results.get(name, {}), baseline)
        RESULTS.write_text(json.dumps(results, indent=1))
        passed.append(show(name, results[name]))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
