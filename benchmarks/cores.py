"""What many cores could gain, from a run on one: `cores.py fashion-1000000`.

The run is timed piece by piece as the pool would share it out, while py-spy samples the
interpreter's lock. The result is a model: it knows nothing of memory bandwidth or waking threads.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from time import perf_counter

CORES, SAMPLES_PER_SECOND = 16, 500


class Timeline:
    """Stands in for the pool. `saved` is the time that unlimited cores would have saved so far."""

    def __init__(self) -> None:
        self.saved = self.shared = self.on_all_cores = 0.0
        self.depth, self.serial, self.idle_since = 0, Counter(), perf_counter()

    def chain(self) -> float:
        return perf_counter() - self.saved

    def start(self, work, items, caller_is_busy):
        """The pieces are run at once, and whatever the caller does meanwhile counts as one more."""
        began, chains, results = perf_counter(), [], []
        if not self.depth:
            self.serial[getattr(work, "func", work).__qualname__.replace("<locals>.", "")] += (
                began - self.idle_since
            )
        self.depth += 1
        for item in items:
            before = self.chain()
            results.append(work(item))
            chains.append(self.chain() - before)
        resumed = self.chain()

        def finish():
            chains.append(self.chain() - resumed)
            self.saved += sum(chains) - max(chains)
            self.depth -= 1
            if not self.depth:
                self.idle_since = perf_counter()
                self.shared += self.idle_since - began
                self.on_all_cores += max((self.idle_since - began) / CORES, *chains)
            return results

        return finish


def traced(findings: str, *arguments: str) -> None:
    timeline = Timeline()
    from tsne_cli.cli.main import run
    from tsne_cli.threads import Pool

    began = timeline.idle_since
    Pool._start = lambda _, *job, **how: timeline.start(*job, **how)
    sys.argv[1:] = [*arguments, "--threads", str(CORES)]
    try:
        run()
    finally:
        timeline.serial["the end"] += perf_counter() - timeline.idle_since
        Path(findings).write_text(json.dumps(vars(timeline) | {"work": perf_counter() - began}))


def model(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        findings, stacks = Path(folder, "timeline.json"), Path(folder, "stacks.txt")
        spy = [Path(sysconfig.get_path("scripts"), "py-spy"), "record", "--gil", "--nonblocking"]
        spy += ["-r", str(SAMPLES_PER_SECOND), "-f", "raw", "-o", stacks, "--"]
        script = [sys.executable, __file__, "--traced", findings]
        subprocess.run([*spy, *script, *arguments], capture_output=True, check=False)
        timeline, lines = json.loads(findings.read_text()), stacks.read_text().splitlines()
    holders = Counter()
    for stack, _, samples in (line.rpartition(" ") for line in lines):
        if "start (cores.py" in stack or "now (" in stack:
            holders[stack.rpartition(";")[2].partition(":")[0] + ")"] += int(samples)
    work, locked = timeline["work"], holders.total() / SAMPLES_PER_SECOND
    serial = work - timeline["shared"]
    bound = work / (serial + max(timeline["on_all_cores"], locked))
    print(f"work {work:.2f} s, longest chain {work - timeline['saved']:.2f} s, ", end="")
    print(f"serial {serial:.2f} s, lock held in shared work {locked:.2f} s")
    print(f"bound for {CORES} cores: {bound:.1f}×")
    for name, seconds in Counter(timeline["serial"]).most_common(10):
        print(f"  {seconds:.3f} s serial before {name}")
    for name, samples in holders.most_common(10):
        print(f"  {samples / SAMPLES_PER_SECOND:.3f} s locked in {name}")


def main(name: str, rounds: str = "3") -> None:
    from inputs import WORK, prepare
    from measure import measure
    from race import command_for

    command = list(map(str, command_for("tsne", prepare(name), WORK / "cores.npy")))
    measure(*command)
    model(command[1:])
    pairs = [
        [measure(*command, "--threads", n).seconds for n in (1, 2)] for _ in range(int(rounds))
    ]
    if pairs:
        print(f"measured, from one thread to two: {median(a / b for a, b in pairs):.2f}×")


if __name__ == "__main__":
    traced(*sys.argv[2:]) if sys.argv[1] == "--traced" else main(*sys.argv[1:])
