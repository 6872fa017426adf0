"""Whether measurements are as they were taken, or logged. The two cannot share a map."""

from typing import Literal

import numpy as np

from tsne_cli.arrays import sample_rows
from tsne_cli.data.cytometry import TRANSFORMED_REACH, are_raw
from tsne_cli.data.dataset import Features
from tsne_cli.data.table import FEWEST_GENES
from tsne_cli.matrices import values_of

Scale = Literal["raw", "transformed"]
ROWS_JUDGED = 200


def scale_of(features: Features) -> Scale | None:
    """For cytometry, expression and other wide data. None where the values do not tell."""
    if features.levels or features.metric == "precomputed" or features.kind == "embedding":
        return None
    if not features.kind and len(features.names) < FEWEST_GENES:
        return None
    rows = min(ROWS_JUDGED, max(2**18 // len(features.names), 4))
    values = values_of(features.matrix[sample_rows(features.matrix.shape[0], rows)])
    if features.kind in ("flow", "mass"):
        if len(values) < ROWS_JUDGED / 2:  # A few dim events look transformed.
            return None
        return "raw" if are_raw(values, features.stated, features.kind == "mass") else "transformed"
    if not (values := np.abs(values[values != 0])).size:
        return None
    if not (values % 1).any():
        return "raw" if values.max() > 1 else None
    peak = np.quantile(values, 0.999)
    return (
        "transformed"
        if peak <= TRANSFORMED_REACH
        else "raw"
        if peak > 5 * TRANSFORMED_REACH
        else None
    )
