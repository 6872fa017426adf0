"""The features that are raced, as in `fashion-70000+cosine`, and the peers that have each."""

from pathlib import Path
from typing import NamedTuple

# What many people pick for speed. They minimise other losses, so no gate applies to them.
NOT_TSNE = ("umap", "pacmap")


class Feature(NamedTuple):
    peers: tuple[str, ...] = ("opentsne", "sklearn", "intelex", "manifolds", "h2pack", *NOT_TSNE)
    metric: str = "euclidean"
    dims: int = 2
    perplexities: tuple[int, ...] = (30,)
    exaggeration: float = 1
    dof: float = 1
    given_start: bool = False
    through_python: str = ""
    """The Python interface to race in place of the command."""

    def flags(self, folder: Path) -> list[object]:
        return [
            *("--metric", self.metric, "--dims", self.dims, "--dof", self.dof),
            *("-p", "+".join(map(str, self.perplexities)), "--exaggeration", self.exaggeration),
            *("--init", folder / "start.npy" if self.given_start else "pca"),
        ]


# scikit-learn has some of these too, but is several times slower than every peer named.
FEATURES = {
    "": Feature(),
    "cosine": Feature(("opentsne", "intelex", "manifolds"), metric="cosine"),
    "correlation": Feature(("opentsne", "intelex"), metric="correlation"),
    "manhattan": Feature(("opentsne", "intelex", "manifolds"), metric="manhattan"),
    "precomputed": Feature(("opentsne", "intelex"), metric="precomputed"),
    "1d": Feature(("opentsne",), dims=1),
    "3d": Feature(("opentsne", "h2pack"), dims=3),
    "scales": Feature(("opentsne",), perplexities=(30, 500)),
    "exaggeration": Feature(("opentsne", "manifolds"), exaggeration=4),
    "dof": Feature(("opentsne",), dof=0.6),
    "start": Feature(("opentsne", "intelex"), given_start=True),
    "estimator": Feature(("opentsne", "manifolds", "h2pack"), through_python="estimator"),
    "api": Feature(("opentsne", "manifolds", "h2pack"), through_python="embed"),
}
