"""Each group against the other rows, in one kind of evidence: its best columns, and their sizes."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.analysis.markers.evidence import Evidence
from tsne_cli.analysis.markers.ranks import rank_columns
from tsne_cli.arrays import Array, Indices
from tsne_cli.matrices import each_value, scale_rows, sums_by_group
from tsne_cli.threads import Pool

LISTED, LISTED_BESIDE, FEATURED = 25, 5, 10


class Marker(NamedTuple):
    """A column, as it marks one group."""

    contrast: Contrast
    column: int
    is_high: bool
    strength: float

    @property
    def name(self) -> str:
        return self.contrast.evidence.names[self.column]


class Contrast:
    """`groups` numbers them from 0. The last holds the rows in none, which count as others."""

    def __init__(self, evidence: Evidence, groups: Indices, nearest: Array, pool: Pool) -> None:
        self.evidence, count = evidence, len(nearest)
        rivals = np.append(nearest, count).astype(np.uint32)
        self._sizes = np.bincount(groups, minlength=count + 1)[:, None]
        ranked = rank_columns(evidence.matrix, groups, rivals, pool, evidence.factors)
        self.auc, self._rival_auc = ranked.auc[:count], ranked.rival_auc[:count]
        self.share_in, self.share_out = self._means(ranked.present)
        self._strengths = self._strengths_by_kind()
        order = self._strengths if evidence.kind == "word" else abs(self.auc - 0.5)
        most = LISTED if evidence.is_leading else LISTED_BESIDE
        self._listed = [
            sorted(
                {*_best(own, most), *_best(strengths, min(FEATURED, most))},
                key=lambda c: (-own[c], c),
            )
            for own, strengths in zip(order, self._strengths, strict=True)
        ]
        # Means are needed of few columns, and would take another pass through them all.
        self._columns = np.unique(np.concatenate([[0], *self._listed])).astype(np.intp)
        values = (
            evidence.matrix[:, self._columns]
            if len(self._columns) < len(evidence.names)
            else evidence.matrix
        )
        self._mean_in, self._mean_out = self._means(sums_by_group(values, groups, count + 1))
        if evidence.kind == "gene":
            factors = evidence.factors
            linear = (
                each_value(values, np.expm1) if factors is None else scale_rows(values, factors)
            )
            self._level_in, level_out = self._means(sums_by_group(linear, groups, count + 1))
            # A gene that one side lacks counts as half a count there, which keeps this finite.
            least_in, least_out = (
                0.5 / self._sizes[:-1].clip(1),
                0.5 / (len(groups) - self._sizes[:-1]).clip(1),
            )
            self._fold = np.log2(
                np.maximum(self._level_in, least_in) / np.maximum(level_out, least_out)
            )

    def lines(self, group: int) -> list[dict[str, Any]]:
        """Best first."""
        columns = self._listed[group]
        places = self._columns.searchsorted(columns)
        figures = {
            "auc": self.auc[group, columns],
            "mean_in": self._mean_in[group, places],
            "mean_out": self._mean_out[group, places],
        }
        if self.evidence.kind != "number":
            figures |= {
                "share_in": self.share_in[group, columns],
                "share_out": self.share_out[group, columns],
            }
        if self.evidence.kind == "gene":
            figures["log2_fold_change"] = self._fold[group, places]
        figures["auc_nearest"] = self._rival_auc[group, columns]
        return [
            {"column": self.evidence.names[column]}
            | {name: float(own[at]) for name, own in figures.items()}
            for at, column in enumerate(columns)
        ]

    def featured(self, group: int) -> list[Marker]:
        """Those that could name the group."""
        strengths, auc = self._strengths[group], self.auc[group]
        return [Marker(self, c, auc[c] > 0.5, strengths[c]) for c in _best(strengths, FEATURED)]

    def against_nearest(self, group: int) -> list[Marker]:
        return self._leading(self._rival_auc[group] - 0.5, self.evidence.kind in ("number", "gene"))

    def against(self, group: int, others: list[int]) -> list[Marker]:
        return self._leading(
            self.auc[group] - self.auc[others].mean(axis=0), self.evidence.kind == "number"
        )

    def _leading(self, lead: Array, may_be_low: bool) -> list[Marker]:
        strengths = abs(lead) if may_be_low else lead
        return [Marker(self, c, lead[c] > 0, strengths[c]) for c in _best(strengths, FEATURED)]

    def levels(self, column: int) -> Array:
        """A featured gene's mean in each group, at equal depth."""
        return np.asarray(self._level_in[:, self._columns.searchsorted(column)])

    def _means(self, sums: Array) -> tuple[Array, Array]:
        """Inside each group, and outside."""
        others = np.maximum(self._sizes.sum() - self._sizes, 1)
        return (sums / np.maximum(self._sizes, 1))[:-1], ((sums.sum(axis=0) - sums) / others)[:-1]

    def _strengths_by_kind(self) -> Array:
        """How well each column would name each group."""
        lead, inside, outside = self.auc - 0.5, self.share_in, self.share_out
        if self.evidence.kind == "gene":
            # By AUC alone, genes that every cell has, only more so, would name each cluster.
            return np.asarray(np.where(lead > 0, lead + np.maximum(inside - outside, 0), 0))
        if self.evidence.kind == "word":
            # The word's part in the divergence from the others, which favours the rare elsewhere.
            rarest = 1 / self._sizes.sum()
            return np.asarray(np.maximum(lead, 0) * np.log((inside + rarest) / (outside + rarest)))
        return np.asarray(abs(lead) if self.evidence.kind == "number" else lead)


def _best(scores: Array, count: int) -> list[int]:
    """The highest of those above 0, highest first."""
    rank = len(scores) - min(count, len(scores))
    near = np.flatnonzero((scores >= np.partition(scores, rank)[rank]) & (scores > 0))
    return list(near[np.argsort(-scores[near], kind="stable")[:count]].tolist())
