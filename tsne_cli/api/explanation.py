"""What each group of a map is: a name, what marks it, and a figure of those markers."""

from collections.abc import Callable
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from tsne_cli.analysis.clusters.verdicts import Borders
from tsne_cli.analysis.markers.contrast import Contrast
from tsne_cli.analysis.markers.evidence import (
    are_coordinates,
    evidence_of,
    example_column,
    images_of,
)
from tsne_cli.analysis.markers.naming import difference, names_of
from tsne_cli.api.groups import CLUSTER, Groups
from tsne_cli.api.options import checked, warn_of
from tsne_cli.api.scenes import PageSource
from tsne_cli.arrays import Array, slices
from tsne_cli.data.dataset import Features, Metadata
from tsne_cli.data.table import text_array
from tsne_cli.plots.charts import Gallery, MarkerChart
from tsne_cli.plots.palette import LONGEST_LABEL
from tsne_cli.settings import PictureSize
from tsne_cli.text import counted, printable
from tsne_cli.threads import Pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXAMPLES, LONGEST_EXAMPLE = 3, 200
# What still fits on a page.
MOST_CHARTED_GROUPS, MOST_CHARTED_COLUMNS, CHARTED_PER_GROUP = 60, 60, 3
SHOWN_IMAGES = 8
MARKER_COLUMNS = ("group", "column", "auc", "mean_in", "mean_out")


class Explanation:
    """`clusters` and `markers` are the tables that `tsne explain` writes."""

    def __init__(
        self, groups: Groups, borders: Borders, features: Features, metadata: Metadata, pool: Pool
    ) -> None:
        self.groups, self._source, self._images = groups, metadata.title, images_of(features)
        self._features = features
        self._by_depth = [
            rows[np.argsort(borders.depths[rows], kind="stable")] for rows in groups.members
        ]
        self._contrasts = [
            Contrast(evidence, groups.codes, borders.nearest, pool)
            for evidence in evidence_of(features, metadata, groups.column)
        ]
        leading = [c for c in self._contrasts if c.evidence.is_leading]
        self._featured = [
            [m for c in leading for m in c.featured(group)] for group in range(len(groups.names))
        ]
        self.lines = groups.lines(borders, metadata)
        examples = example_column(features, metadata)
        has_words = any(contrast.evidence.kind == "word" for contrast in leading)
        named_by_examples = (
            examples and not has_words and (are_coordinates(features) or not leading)
        )
        for group, name in enumerate(names_of(leading, self._featured)):
            line = self.lines[group]
            line["name"] = name
            line["apart_by"] = difference(leading, group)
            if examples:
                typical = [
                    " ".join(cell.split())
                    for cell in examples.cells[self._by_depth[group][:EXAMPLES]]
                ]
                line["examples"] = " | ".join(printable(cell, LONGEST_EXAMPLE) for cell in typical)
                if named_by_examples:
                    line["name"] = ", ".join(typical)
            elif self._images is not None:  # One pixel would be no name.
                line["name"] = ""

    @cached_property
    def marker_lines(self) -> list[dict[str, Any]]:
        """Each with the same keys."""
        lines = []
        for group, name in enumerate(self.groups.names):
            own = [(c, line) for c in self._contrasts for line in c.lines(group)]
            own.sort(
                key=lambda each: (
                    not each[0].evidence.is_leading,
                    0 if each[0].evidence.kind == "word" else -abs(each[1]["auc"] - 0.5),
                )
            )
            lines += [{"group": name} | line for _, line in own]
        keys = sorted(
            dict.fromkeys(key for line in lines for key in line),
            key=lambda key: key == "auc_nearest",
        )
        return [{key: line.get(key) for key in keys} for line in lines]

    @cached_property
    def clusters(self) -> Any:
        """A pandas DataFrame with a row for each group."""
        import pandas as pd

        return pd.DataFrame(self.lines)

    @cached_property
    def markers(self) -> Any:
        """A pandas DataFrame of each group's best columns or words, best first."""
        import pandas as pd

        return pd.DataFrame(self.marker_lines or dict.fromkeys(MARKER_COLUMNS, ()))

    @cached_property
    def captions(self) -> list[str]:
        """Each group as a picture calls it."""
        if self.groups.column:
            return list(self.groups.names)
        return [f"{line['group']} {line['name']}".strip() for line in self.lines]

    def captions_by_row(self) -> Array:
        return text_array([*self.captions, ""])[self.groups.codes]

    def with_features(self, source: PageSource) -> PageSource:
        """For a page. The groups take turns in naming the markers that it should keep."""
        markers = [m.name for turn in zip_longest(*self._featured) for m in turn if m]
        return source._replace(features=self._features, markers=markers)

    def plot(self, dpi: int = PictureSize.dpi) -> "Figure":
        """The markers, as a matplotlib Figure."""
        from tsne_cli.plots.figure import styled_for
        from tsne_cli.plots.markers import marker_figure

        with styled_for(chart := self.chart()) as problems:
            figure = marker_figure(chart, checked("dpi", dpi))
        warn_of(problems)
        return figure

    def chart(self) -> MarkerChart | Gallery:
        sizes = np.array([len(rows) for rows in self._by_depth])
        shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CHARTED_GROUPS])
        captions = [printable(self.captions[group], LONGEST_LABEL) for group in shown]
        title = f"What marks each {self.groups.column or CLUSTER}" + f" of {self._source}" * bool(
            self._source
        )
        title = printable(title, 80) + f" (the {len(shown)} largest)" * (len(shown) < len(sizes))
        if self._images is not None:
            return Gallery(
                title, captions, _gallery(self._images, [self._by_depth[group] for group in shown])
            )
        ranked = [
            sorted(self._featured[group], key=lambda marker: -marker.strength) for group in shown
        ]
        is_narrow = len({m[:2] for own in ranked for m in own}) <= MOST_CHARTED_COLUMNS / 2
        each = None if is_narrow else min(CHARTED_PER_GROUP, MOST_CHARTED_COLUMNS // len(shown))
        columns = list(dict.fromkeys((m.contrast, m.column) for own in ranked for m in own[:each]))
        names = [
            printable(contrast.evidence.names[column], LONGEST_LABEL)
            for contrast, column in columns
        ]

        def table(of: Callable[[Contrast, int], Array]) -> Array:
            return np.reshape([of(*column)[shown] for column in columns], (-1, len(shown))).T

        kinds = {contrast.evidence.kind for contrast, _ in columns}
        if kinds not in ({"gene"}, {"word"}):
            values = table(lambda contrast, column: contrast.auc[:, column])
            return MarkerChart(
                title, captions, names, values, "AUC: lower or higher\nthan the other rows"
            ).on_a_diagonal()
        shares = table(lambda contrast, column: contrast.share_in[:, column])
        values = shares if kinds == {"word"} else np.log1p(table(Contrast.levels))
        values = values / np.maximum(values.max(axis=0), 1e-30)
        scale = f"{'use' if kinds == {'word'} else 'log mean'}, as a share\nof the highest group's"
        return MarkerChart(title, captions, names, values, scale, shares).on_a_diagonal()

    def __repr__(self) -> str:
        return f"<explanation of {counted(len(self.lines), 'group')}>"

    def _repr_html_(self) -> str:
        return str(self.clusters.to_html(index=False))


def _gallery(images: Array, groups: list[Array]) -> Array:
    """Each group's mean, then members at even steps from its centre outwards, on one scale."""
    gallery = np.full((len(groups), 1 + SHOWN_IMAGES, *images.shape[1:]), np.nan)
    for own, rows in zip(gallery, groups, strict=True):
        own[0] = sum(
            images[rows[block]].sum(axis=0, dtype=np.float64) for block in slices(len(rows), 1024)
        ) / len(rows)
        steps = np.unique(np.linspace(0, 0.95 * len(rows), SHOWN_IMAGES).astype(np.intp))
        own[1 : 1 + len(steps)] = images[rows[steps]]
    gallery -= np.nanmin(gallery)
    return np.asarray(gallery / (np.nanmax(gallery) or 1))
