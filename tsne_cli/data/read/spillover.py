"""Compensation: each dye's light also reaches other detectors, by shares that an FCS file lists."""

from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option

SPILLOVER_KEYWORDS = ("spillover", "spill")
NOTABLE_SPILL, BRIGHTEST_SHARE = 0.05, 0.02
SHOWN_WHEN_RAW = 0.85


class Spillover(NamedTuple):
    channels: list[int]
    matrix: Array
    """A row for each dye, and a column for each detector."""

    def undo(self, events: Array) -> None:
        # einsum keeps clear of BLAS, whose sums depend on the number of threads.
        inverse = np.linalg.inv(self.matrix)
        events[:, self.channels] = np.einsum("ed,dc->ec", events[:, self.channels], inverse)

    def shows_in(self, events: Array) -> bool:
        """Until it is undone, the events brightest in a dye all have its share in the others."""
        seen, dyes = events[:, self.channels], events.copy()
        self.undo(dyes)
        dyes = dyes[:, self.channels]
        spills = self.matrix - np.diag(self.matrix.diagonal())
        shown = []
        for dye, detector in np.argwhere(spills >= min(NOTABLE_SPILL, spills.max())):
            brightest = dyes[:, dye] >= np.quantile(dyes[:, dye], 1 - BRIGHTEST_SHARE)
            due = spills[dye, detector] * dyes[brightest, dye]
            shown.append((seen[brightest, detector] > due / 2).mean())
        return bool(min(shown) > SHOWN_WHEN_RAW)


def spillover_of(name: str, flow: Any) -> Spillover | None:
    """None if the file has nothing to undo."""
    detectors: list[str] = flow.pnn_labels
    count, *fields = map(
        str.strip, next(filter(None, map(flow.text.get, SPILLOVER_KEYWORDS)), "0").split(",")
    )
    if any(detector.startswith(("Comp-", "FJComp-")) for detector in detectors):
        return None
    try:
        if len(fields) <= (size := int(count)):  # Some instruments list the names alone.
            return None
        channels = [
            detectors.index(field) if field in detectors else range(len(detectors))[int(field) - 1]
            for field in fields[:size]
        ]
        matrix = np.array(fields[size:], dtype=float).reshape(size, size)
        np.linalg.inv(matrix)
    except (ValueError, IndexError) as error:
        raise TsneError(
            f"{name}: its spillover matrix does not fit its channels, or cannot be inverted",
            f"Add {option('compensate', False)} to use the values as they are.",
        ) from error
    return None if np.array_equal(matrix, np.eye(size)) else Spillover(channels, matrix)
