"""Fast t-SNE: the command `tsne`, the function `embed`, and the estimator `TSNE`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tsne_cli.errors import TsneError, TsneWarning
from tsne_cli.version import __version__

if TYPE_CHECKING:
    from tsne_cli.api import embed, load
    from tsne_cli.api.result import Result
    from tsne_cli.estimator import TSNE as TSNE

__all__ = ["Result", "TsneError", "TsneWarning", "__version__", "embed", "load"]
# Each waits until it is asked for: `tsne --help` needs no NumPy, and `embed` no scikit-learn.
_HOMES = {"embed": "api", "load": "api", "Result": "api.result", "TSNE": "estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
