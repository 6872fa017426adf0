"""Refusing a job that cannot fit, before anything is allocated for it."""

import sys

from tsne_cli.cgroups import read_limits
from tsne_cli.errors import SAMPLE_HINT, TsneError

NEVER_REFUSED = 64 * 2**20
SMALLER_HINT = "Use a smaller file, or a machine with more memory."


def memory_limit() -> int:
    """The bytes that this process may use: the least of the machine's, container's and its own."""
    import psutil

    limits: list[int] = [psutil.virtual_memory().total]
    for numbers in read_limits("memory", ["memory.max"], ["memory.limit_in_bytes"]):
        limits += numbers
    if sys.platform != "win32":
        import resource

        soft_limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if soft_limit != resource.RLIM_INFINITY:
            limits.append(soft_limit - psutil.Process().memory_info().vms)
    return min(limits)


def require_memory(needed: float, purpose: str, hint: str = SAMPLE_HINT) -> None:
    """Stop with a clear error when `purpose` needs more bytes than this process may use."""
    if needed > NEVER_REFUSED and needed > (limit := memory_limit()):
        raise TsneError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {limit / 1e9:,.1f} GB is available",
            hint,
        )
