"""Fast t-SNE on the command line, and as the estimator `TSNE`."""

from typing import TYPE_CHECKING, Any

from tsne_cli.version import __version__ as __version__

if TYPE_CHECKING:
    from tsne_cli.estimator import TSNE as TSNE


def __getattr__(name: str) -> Any:
    """scikit-learn is an extra and takes a second to import, so it waits until it is asked for."""
    if name != "TSNE":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib.util import find_spec

    if not find_spec("sklearn"):
        from tsne_cli.errors import missing_extra

        raise ImportError(missing_extra("TSNE", "sklearn").in_one_line())
    from tsne_cli.estimator import TSNE

    return TSNE
