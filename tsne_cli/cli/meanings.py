"""The scores in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from tsne_cli.text import counted

# The two scores of Gaussian noise in ten columns or more add up to less. MNIST's add up to 0.8.
DOUBTFUL_SUM = 0.72


def scores_in_words(quality: Mapping[str, Any]) -> Iterator[str]:
    kept, correlation = quality.get("neighbors_kept"), quality.get("distance_correlation")
    if kept is not None:
        share = (
            "most"
            if kept >= 0.6
            else "about half"
            if kept >= 0.4
            else "some"
            if kept >= 0.2
            else "few"
        )
        yield f"neighbours kept {kept:.3f}: {share} of a row's 10 nearest stay nearest on the map"
    if correlation is not None:
        if correlation >= 0.8:
            meaning = "far apart on the map is far apart in the data"
        elif correlation >= 0.45:
            meaning = "gaps between clusters are only a rough guide"
        else:
            meaning = "gaps between clusters mean little"
        yield f"distance correlation {correlation:.3f}: {meaning}"
    if (trust := quality.get("trustworthiness")) is not None:
        often = "seldom" if trust >= 0.95 else "sometimes" if trust >= 0.85 else "often"
        yield f"trustworthiness {trust:.3f}: map neighbours are {often} strangers in the data"
    if (kl := quality.get("kl")) is not None:
        yield f"KL {kl:.3f}: what t-SNE minimises, comparable at one perplexity only"
    if kept is not None and kept + (correlation or 0) < DOUBTFUL_SUM:
        yield "noise scores like this too: trust only clusters that labels or `tsne sweep` bear out"
    if (novel := quality.get("novel_rows")) is not None:
        yield f"{counted(novel, 'novel row')}: more isolated than 99% of the map's own rows"
    if (agreement := quality.get("label_agreement")) is not None:
        yield f"label agreement {agreement:.3f}: the share of rows whose nearest label is their own"


def verdict_on(agreement: dict[str, Any]) -> str:
    other = agreement["nearest_other"] or "unlabelled rows"
    return {
        "apart": "apart in both",
        "overlaps": f"overlaps {other} in the data too",
        "mixed by the map": f"the map mixed it with {other}",
        "parted by the map": f"overlaps {other} more than the map shows",
    }[agreement["verdict"]]
