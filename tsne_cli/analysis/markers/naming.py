"""A few words for each group, from its markers."""

from collections.abc import Iterable, Sequence

import numpy as np

from tsne_cli.analysis.markers.contrast import Contrast, Marker

NAMED = 2
# A second marker has at least this share of the first's strength.
FAIR_SHARE = 0.4
# An AUC within this of a half is no mark. A word may be in few rows of a group and still tell.
LEAST_LEAD = 0.1
# Words that start alike for this long are taken for forms of one.
STEM = 4


def names_of(contrasts: Sequence[Contrast], featured: list[list[Marker]]) -> list[str]:
    """Groups that would share a name each get one more marker, which tells them apart."""
    markers = [_strongest(own)[:NAMED] for own in featured]
    keys = [frozenset(marker[:3] for marker in own) for own in markers]
    for group, own in enumerate(markers):
        others = [other for other, key in enumerate(keys) if other != group and key == keys[group]]
        if own and others:
            more = _strongest(m for c in contrasts for m in c.against(group, others))
            own += [marker for marker in more if not any(_repeats(marker, m) for m in own)][:1]
    return list(map(_name, markers))


def difference(contrasts: Sequence[Contrast], group: int) -> str:
    """What parts a group from its nearest."""
    markers = _strongest(marker for each in contrasts for marker in each.against_nearest(group))
    return ", ".join(_phrase(m, "higher", "lower", ("number", "gene")) for m in markers[:NAMED])


def _strongest(markers: Iterable[Marker]) -> list[Marker]:
    kept: list[Marker] = []
    for marker in sorted(markers, key=lambda marker: -marker.strength):
        tells = marker.strength >= LEAST_LEAD or marker.contrast.evidence.kind == "word"
        is_fair = not kept or marker.strength >= FAIR_SHARE * kept[0].strength
        if tells and is_fair and not any(_repeats(marker, other) for other in kept):
            kept.append(marker)
    return kept


def _repeats(one: Marker, other: Marker) -> bool:
    """As `music` and `musical` do, or two categories that hold the same rows."""
    if one.contrast is not other.contrast or (kind := one.contrast.evidence.kind) in (
        "number",
        "gene",
    ):
        return one[:2] == other[:2]
    if kind == "word":
        return one.name[:STEM] == other.name[:STEM]
    return np.array_equal(*one.contrast.auc[:, [one.column, other.column]].T)


def _name(markers: list[Marker]) -> str:
    are_symbols = all(m.contrast.evidence.kind == "gene" and " " not in m.name for m in markers)
    return (" " if are_symbols else ", ").join(
        _phrase(m, "high", "low", ("number",)) for m in markers
    )


def _phrase(marker: Marker, high: str, low: str, graded: tuple[str, ...]) -> str:
    if marker.contrast.evidence.kind not in graded:
        return marker.name
    return f"{high if marker.is_high else low} {marker.name}"
