"""From scikit-learn's parameters to our settings, and from our messages back to them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tsne_cli.api.options import settings_of
from tsne_cli.errors import TsneError
from tsne_cli.mentions import as_keyword
from tsne_cli.settings import KEYWORDS, NAMED_STARTS, Settings
from tsne_cli.threads import usable_cores
from tsne_cli.values import AUTO

ALIKE = ("perplexity", "early_exaggeration", "learning_rate", "method", "metric", "init")
ADDED = ("exaggeration", "dof", "global_weight", "normalize", "pca", "device")
# Each option of ours, with the parameter that sets it.
PARAMETERS = {name: name for name in (*ALIKE, *ADDED)}
PARAMETERS |= {"dims": "n_components", "iterations": "max_iter", "seed": "random_state"}


def settings_for(parameters: dict[str, Any], is_graph: bool) -> Settings:
    """`is_graph` says that the input is a sparse matrix of distances."""
    options = {name: parameters[parameter] for name, parameter in PARAMETERS.items()}
    dims, init, _ = (options.pop(name) for name in ("dims", "init", "metric"))
    options |= {name: None for name in ("perplexity", "dof") if is_auto(options[name])}
    if not isinstance(scales := options["perplexity"], str | None):
        # Below 1 a row attends to its nearest alone, as it does at 1.
        options["perplexity"] = [1 if 0 < each < 1 else each for each in np.ravel(scales)]
    if not isinstance(options["seed"], Integral):
        options["seed"] = check_random_state(options["seed"]).randint(2**31)
    options |= {
        "method": "fast" if options["method"] == "barnes_hut" else options["method"],
        "normalize": options["normalize"] or "none",
        "pca": options["pca"] or 0,
        "threads": threads_for(parameters["n_jobs"]),
        "quiet": not parameters["verbose"],
    }
    settings = settings_of(options, KEYWORDS)
    if not isinstance(dims, int | np.integer) or dims < 1:
        raise ValueError(f"n_components must be a whole number from 1, not {dims!r}")
    if isinstance(init, str) and init not in NAMED_STARTS:
        raise ValueError(f"init must be 'pca', 'random' or an array, not {init!r}")
    if dims > 3 and (is_graph or settings.tsne.method == "fast"):
        raise ValueError("More than 3 components need method='exact', which takes no sparse graph")
    return settings.updated(
        dims=int(dims),
        # A graph has no principal components.
        init="given" if not isinstance(init, str) else "random" if is_graph else init,
        method="fast" if is_graph else "exact" if dims > 3 else settings.tsne.method,
        dof=settings.tsne.dof if options["dof"] else sklearn_kernel(int(dims))[0],
    )


def is_auto(value: Any) -> bool:
    return value is None or str(value) == AUTO


def sklearn_kernel(dims: int) -> tuple[float, float]:
    """scikit-learn's (1 + d²/v)^(−(v+1)/2) is ours at this α, on a map stretched by this factor."""
    freedom = max(dims - 1, 1)
    return (freedom + 1) / 2, math.sqrt(2 * freedom / (freedom + 1))


def threads_for(n_jobs: int | None) -> int | None:
    return max(usable_cores() + 1 + n_jobs, 1) if n_jobs and n_jobs < 0 else n_jobs or None


def as_parameter(name: str, value: object) -> str:
    return as_keyword(PARAMETERS.get(name, name), value)


@contextmanager
def errors_naming_parameters() -> Iterator[None]:
    try:
        yield
    except TsneError as error:
        raise ValueError(error.in_terms_of(PARAMETERS)) from None
