"""From a job's rows to a scene, and from a scene to a file. matplotlib is imported only to draw."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from threading import Thread

import numpy as np

from tsne_cli import data
from tsne_cli.data.names import BARCODE
from tsne_cli.engine.arrays import Array
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError
from tsne_cli.jobs.destinations import Destinations, Plot
from tsne_cli.jobs.film import Film
from tsne_cli.jobs.output import is_stream
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Report
from tsne_cli.matrices import dense
from tsne_cli.plots.panels import Sheet, sheet_of
from tsne_cli.plots.scene import Scene, View, views_of
from tsne_cli.sampling import sample_rows
from tsne_cli.settings import Look

FIGURE = "tsne_cli.plots.figure"
# Numbers say less than words, and are not worth as crowded a picture.
MOST_NAMED_ROWS, MOST_NUMBERED_ROWS = 150, 50
MOST_WORDS, SAMPLED_WORDS = 5_000, 100


def import_meanwhile() -> None:
    """matplotlib's slow import, beside other work. Drawing meets any failure again."""

    def load() -> None:
        with suppress(Exception):
            import_module(FIGURE)

    if FIGURE not in sys.modules:
        Thread(target=load).start()


def title_of(source: str) -> str:
    return "t-SNE" if is_stream(source) else f"t-SNE of {Path(source).name}"


def scene_of(
    dataset: data.Dataset, source: str, points: Array, findings: dict[str, Array]
) -> Scene:
    placed, groups = dataset.placed, dataset.groups
    colors: dict[str, Array] = {"": np.empty(0)} if findings else {}
    if dataset.label is not None and dataset.labels is not None:
        colors = {dataset.label: data.shown_as(dataset.label, dataset.labels[placed])}
    elif groups:
        colors = {groups.name: groups.as_text()[placed]}
    ids = [column for column in dataset.carried if column.name in dataset.ids]
    return Scene(
        points,
        title_of(source),
        colors | {_apart(name, colors): values for name, values in findings.items()},
        names=names_to_show(ids, placed, is_plain=not any(colors)),
        groups=groups.as_text()[placed] if groups else None,
    )


def _apart(name: str, taken: dict[str, Array]) -> str:
    return f"{name} on this map" if name in taken else name


def names_to_show(ids: Sequence[data.Column], placed: Array, is_plain: bool) -> Array | None:
    """All of a few rows' ids. A plain map of many words says nothing without some of them."""
    rows = int(placed.sum())
    for column in sorted(ids, key=lambda column: column.is_numeric) if rows <= MOST_WORDS else ():
        names = np.asarray(column.as_text()[placed], str)
        if BARCODE.search(names[0]):
            continue
        if rows <= (MOST_NUMBERED_ROWS if column.is_numeric else MOST_NAMED_ROWS):
            return names
        if is_plain and np.char.isalpha(names).mean() > 0.5:
            return np.where(np.isin(np.arange(rows), sample_rows(rows, SAMPLED_WORDS)), names, "")
    return None


def comparisons_of(dataset: data.Dataset, space: Space) -> list[View]:
    """The first two raw columns that vary, and the principal components."""
    scores = space.principal_coordinates(2)
    if dataset.metric == "precomputed":
        return [views_of(scores, ("axis 1", "axis 2"))[0]._replace(title="classical scaling")]
    sample = dense(dataset.features[sample_rows(space.rows, 200)])
    # A column that is nearly always the same, as a corner pixel is, would show nothing.
    changes = (sample[1:] != sample[:-1]).mean(axis=0)
    first = np.flatnonzero(changes >= min(0.3, np.sort(changes)[-2:][0]))[:2]
    names = tuple(dataset.feature_names[column] for column in first)
    raw = views_of(dense(dataset.features[:, first]), names)[0]
    return [
        raw._replace(title="raw columns", to_scale=False),
        views_of(scores, ("PC 1", "PC 2"))[0]._replace(title="PCA"),
    ]


def draw_for(
    report: Report,
    destinations: Destinations,
    findings: dict[str, Array],
    film: Film | None,
    progress: Progress,
) -> None:
    """The pictures of a job whose embedding is saved."""
    scene, dataset = report.scene, report.dataset
    assert scene
    saved = f"The embedding is saved in {destinations.embedding.name}."
    if plot := destinations.plot:
        with failing_with(saved), progress.stage("plot"):
            columns = []
            if plot.format == "html":
                found = dataset.columns_of(findings)
                lines = data.output_columns(dataset, dataset.on_every_line(scene.points), found)
                columns = page_columns(lines, dataset.placed)
            report.warnings += draw_scene(scene, columns, plot, Look(), progress)
        report.outputs["plot"] = plot.output
    if film and destinations.animation:
        with failing_with(saved), progress.stage("animate"):
            from tsne_cli.plots.animation import draw_animation

            picture = draw_animation(scene, film.rows, film.frames)
            destinations.animation.write(picture.content, progress)
        report.outputs["animation"] = destinations.animation
        report.warnings += [each for each in picture.warnings if each not in report.warnings]


def page_columns(columns: list[data.Column], placed: Array) -> list[data.Column]:
    """The placed rows, numbered if they are not yet, so that a download says which they are."""
    if all(column.name != "row" for column in columns):
        columns = [data.Column("row", numbers=np.arange(len(placed)) + 1), *columns]
    return [column.take(np.flatnonzero(placed)) for column in columns]


def draw_scene(
    scene: Scene, columns: list[data.Column], plot: Plot, look: Look, progress: Progress
) -> list[str]:
    """`columns` are what a page shows of each row. Returns any warnings."""
    if plot.format != "html":
        return draw(sheet_of(scene), plot, look, progress)
    from tsne_cli.plots.page import write_page

    cells = {column.name: column.as_text() for column in columns}
    plot.output.write(write_page(scene, cells, lambda own: data.escaped(own, ",")), progress)
    return []


def draw(sheet: Sheet, plot: Plot, look: Look, progress: Progress) -> list[str]:
    from tsne_cli.plots.figure import draw_sheet

    picture = draw_sheet(sheet, plot.format, look)
    plot.output.write(picture.content, progress)
    return picture.warnings


@contextmanager
def failing_with(comfort: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise TsneError(f"The picture failed. {error}", comfort) from error
