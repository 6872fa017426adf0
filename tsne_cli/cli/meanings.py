"""The scores in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from tsne_cli.analysis.scores import GOOD_CORRELATION, NEIGHBORS
from tsne_cli.api.report import Report
from tsne_cli.mentions import option
from tsne_cli.text import counted, printable

# Among a hundred rows, any map keeps this share of their ten nearest.
NOTABLE_CHANCE = 0.1
# In distance correlation. The global term wins back about two thirds of such a gap.
NOTABLE_LEAD = 0.1
# Of the way from batches that are fully mixed to ones that are fully apart.
NOTABLY_APART = 1 / 3


def scores_in_words(quality: Mapping[str, Any], rows: int) -> Iterator[str]:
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
        if (chance := min(NEIGHBORS / (rows - 1), 1)) >= NOTABLE_CHANCE:
            yield f"with so few rows, a random map keeps {chance:.3f}"
    if correlation is not None:
        if correlation >= GOOD_CORRELATION:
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
    if quality.get("like_noise"):
        yield (
            "noise scores like this too, as shuffling each column leaves the rows as near to each "
            "other: trust only clusters that labels or single columns bear out"
        )
    if mixing := quality.get("mixing"):
        yield (
            f"mixing: {mixing['observed']:.0%} of a row's neighbours on the map share its "
            f"{printable(mixing['column'], 40)}, and chance gives {mixing['expected']:.0%}"
        )
    if (novel := quality.get("novel_rows")) is not None:
        yield f"{counted(novel, 'novel row')}: more isolated than 99% of the map's own rows"
    if (agreement := quality.get("label_agreement")) is not None:
        yield f"label agreement {agreement:.3f}: the share of rows whose nearest label is their own"


def advice_on(report: Report) -> Iterator[str]:
    """Options that would make a better map of the same rows."""
    mixing = report.quality.get("mixing")
    if mixing and mixing["observed"] - mixing["expected"] > NOTABLY_APART * (
        1 - mixing["expected"]
    ):
        yield (
            "the batches are still apart, so they may hold different kinds of rows"
            if report.metadata.batches
            else f"if that is technical, {option('integrate', mixing['column'])} removes it"
        )
    own, flat = map(report.quality.get, ("distance_correlation", "pca_distance_correlation"))
    if (
        own is not None
        and flat
        and flat > own + NOTABLE_LEAD
        and report.plan
        and not report.plan.global_weight
    ):
        yield (
            f"PCA's distance correlation is {flat:.2f}; {option('global_weight', 1)} would keep "
            "the distances between clusters better"
        )


def verdict_on(agreement: dict[str, Any]) -> str:
    other = agreement["nearest_other"] or "unlabelled rows"
    return {
        "apart": "apart in both",
        "overlaps": f"overlaps {other} in the data too",
        "mixed by the map": f"the map mixed it with {other}",
        "parted by the map": f"overlaps {other} more than the map shows",
    }[agreement["verdict"]]
