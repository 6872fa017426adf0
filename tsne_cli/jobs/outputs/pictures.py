"""From a scene to a file. matplotlib is imported only to draw."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread

from tsne_cli.api.scenes import PageSource
from tsne_cli.errors import TsneError
from tsne_cli.jobs.outputs.destinations import Plot
from tsne_cli.plots.charts import Chart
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
    source: Callable[[], PageSource],
    plot: Plot,
    progress: Progress,
    size: PictureSize = USUAL_SIZE,
) -> tuple[list[str], list[str]]:
    """Only a page needs the `source`. Returns any notes and warnings."""
    if plot.format != "html":
        return [], draw(sheet_of(scene), plot, progress, size)
    from tsne_cli.api.pages import page_of

    page, notes = page_of(scene, source())
    plot.output.write(page, progress)
    return notes, []


def draw(sheet: Sheet, plot: Plot, progress: Progress, size: PictureSize = USUAL_SIZE) -> list[str]:
    from tsne_cli.plots.figure import draw_sheet

    picture = draw_sheet(sheet, plot.format, size)
    plot.output.write(picture.content, progress)
    return picture.warnings


def draw_chart(chart: Chart, plot: Plot, progress: Progress) -> list[str]:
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
