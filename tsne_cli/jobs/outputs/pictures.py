"""From a scene to a file. matplotlib is imported only to draw."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.table import Column
from tsne_cli.data.write.tables import escaped
from tsne_cli.errors import TsneError
from tsne_cli.jobs.outputs.destinations import Plot
from tsne_cli.plots.charts import Gallery, MarkerChart
from tsne_cli.plots.panels import Sheet, sheet_of
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import PictureSize

FIGURE = "tsne_cli.plots.figure"
USUAL_SIZE = PictureSize()
# What journals ask for.
MARKER_DPI = 300

# matplotlib talks of its font cache and its settings folder, which concern no user of a command.
logging.getLogger("matplotlib").setLevel(logging.ERROR)


def import_meanwhile() -> None:
    """matplotlib's slow import, beside other work. Drawing meets any failure again."""

    def load() -> None:
        with suppress(Exception):
            import_module(FIGURE)

    if FIGURE not in sys.modules:
        Thread(target=load).start()


def draw_scene(
    scene: Scene,
    table: Callable[[], list[Column]],
    placed: Array,
    plot: Plot,
    progress: Progress,
    size: PictureSize = USUAL_SIZE,
) -> tuple[list[str], list[str]]:
    """A page shows the `placed` lines of the `table`. Returns any notes and warnings."""
    if plot.format != "html":
        return [], draw(sheet_of(scene), plot, progress, size)
    from tsne_cli.plots.page import write_page

    columns = table()
    if all(column.name != "row" for column in columns):  # So that a download says which they are.
        columns = [Column("row", numbers=np.arange(len(placed)) + 1), *columns]
    cells = {column.name: column.as_text()[placed] for column in columns}
    plot.output.write(write_page(scene, cells, lambda own: escaped(own, ",")), progress)
    raw = [name for view in scene.comparisons if not view.to_scale for name in view.axes]
    return [f"the page holds these columns: {', '.join(filter(None, [*cells, *raw]))}"], []


def draw(sheet: Sheet, plot: Plot, progress: Progress, size: PictureSize = USUAL_SIZE) -> list[str]:
    from tsne_cli.plots.figure import draw_sheet

    picture = draw_sheet(sheet, plot.format, size)
    plot.output.write(picture.content, progress)
    return picture.warnings


def draw_markers(chart: MarkerChart | Gallery, plot: Plot, progress: Progress) -> list[str]:
    from tsne_cli.plots.figure import saved, styled_for
    from tsne_cli.plots.markers import marker_figure

    with styled_for(chart) as unshown:
        plot.output.write(saved(marker_figure(chart, MARKER_DPI), plot.format), progress)
    return unshown


@contextmanager
def failing_with(hint: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Our own errors, as text, add advice in Python's terms.
        cause = error.message if isinstance(error, TsneError) else error
        raise TsneError(f"The picture failed. {cause}", hint) from error
