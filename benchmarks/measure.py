"""The wall time and peak memory of a whole process."""

import json
import resource
import shutil
import subprocess
import sys
import sysconfig
from time import perf_counter
from typing import NamedTuple

TSNE = shutil.which("tsne", path=sysconfig.get_path("scripts"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*command: object) -> Cost:
    """Through a small process of its own, since a child starts with its parent's peak memory."""
    launch = [sys.executable, __file__, *map(str, command)]
    return Cost(*json.loads(subprocess.run(launch, stdout=subprocess.PIPE, check=True).stdout))


if __name__ == "__main__":
    started = perf_counter()
    result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    seconds = perf_counter() - started
    if result.returncode:
        sys.exit(result.stderr.decode()[-2000:] or f"ended with status {result.returncode}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6]))
