"""How rows were brought into the space that t-SNE sees, so that later rows can follow."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, Matrix, slices
from tsne_cli.engine.preprocess.batches import Correction
from tsne_cli.engine.preprocess.centering import BLOCK_VALUES, FURTHEST
from tsne_cli.engine.preprocess.metrics import as_metric_sees
from tsne_cli.matrices import AnyMatrix, dense, each_value, squared_lengths
from tsne_cli.settings import ANGULAR_METRICS, Metric
from tsne_cli.threads import Pool


class Projected(NamedTuple):
    matrix: Any
    residuals: Array
    """The squared length of what the axes leave out of each row."""


@dataclass(frozen=True)
class Projection:
    """(row − centre) / unit, of the `columns` in use, times the `axes` if there are any."""

    metric: Metric
    centre: Array
    unit: float
    columns: Array | None = None
    axes: Array | None = None
    variance_kept: float | None = None
    correction: Correction | None = None
    """What then took off the differences between batches. `apply` leaves that to its caller."""

    @property
    def components(self) -> int:
        return 0 if self.axes is None else int(self.axes.shape[1])

    def narrowed(self, is_kept: Array, old: AnyMatrix) -> tuple[Projection, AnyMatrix]:
        """For new rows that have only some columns. Also gives the `old` rows to match."""
        is_kept = np.append(is_kept, np.ones(len(self.centre) - len(is_kept), bool))
        is_used, columns, centre, axes = is_kept, self.columns, self.centre[is_kept], self.axes
        if columns is not None:
            is_used = is_kept[columns]
            columns = (is_kept.cumsum() - 1)[columns[is_used]]
        length = 1.0
        if self.metric in ANGULAR_METRICS:  # The old rows have length 1 only in all columns.
            length = np.sqrt(centre @ centre + is_used.mean() * (1 - self.centre @ self.centre))
        if axes is None:
            old = old[:, np.flatnonzero(is_used)].copy()
        else:
            # In these columns the axes are no longer at right angles, so both sides get new ones.
            axes, mixture = np.linalg.qr(axes[is_used])
            old = np.asarray(old @ mixture.T, np.float32)
        narrow = replace(
            self, centre=centre / length, unit=self.unit / length, columns=columns, axes=axes
        )
        return narrow, old

    def apply_sparse(self, rows: AnyMatrix, pool: Pool) -> Projected:
        """For old rows that stayed sparse, and so were neither centred nor reduced."""
        from scipy.sparse import csr_array

        seen = as_metric_sees(csr_array(rows), self.metric, pool)
        whole = each_value(seen, lambda values: np.clip(values / self.unit, -FURTHEST, FURTHEST))
        kept = whole if self.columns is None else whole[:, self.columns]
        left_out = np.maximum(squared_lengths(whole) - squared_lengths(kept), 0)
        return Projected(kept.astype(np.float32), left_out.astype(np.float32))

    def apply(self, rows: AnyMatrix, pool: Pool) -> Projected:
        """In float64, so that a product's rounding, which varies with the batch, is rounded off."""
        seen = as_metric_sees(rows, self.metric, pool)
        axes = None if self.axes is None else self.axes.astype(np.float64)

        def project(block: slice) -> tuple[Matrix, Array]:
            with np.errstate(over="ignore"):
                whole = np.clip((dense(seen[block]) - self.centre) / self.unit, -FURTHEST, FURTHEST)
            kept = whole if self.columns is None else whole[:, self.columns]
            kept = kept if axes is None else kept @ axes
            left_out = np.maximum(squared_lengths(whole) - squared_lengths(kept), 0)
            return kept.astype(np.float32, order="C"), left_out.astype(np.float32)

        blocks = slices(seen.shape[0], max(BLOCK_VALUES // len(self.centre), 8))
        return Projected(*map(np.concatenate, zip(*pool.map(project, blocks), strict=True)))
