"""`tsne embed`: read, normalise, embed, write, score and draw."""

from collections.abc import Callable
from functools import partial

from tsne_cli.api.fitted import Fitted
from tsne_cli.api.model import check_savable
from tsne_cli.api.pipeline import check_settings, prepare
from tsne_cli.api.report import Report
from tsne_cli.data.dataset import Dataset
from tsne_cli.data.load import input_files, load_dataset
from tsne_cli.data.write import check_format
from tsne_cli.data.write.output import status_of
from tsne_cli.jobs.outputs import pictures
from tsne_cli.jobs.outputs.deliver import deliver, is_scored, write_report
from tsne_cli.jobs.outputs.destinations import Destinations, choose_destinations
from tsne_cli.jobs.outputs.names import open_names
from tsne_cli.jobs.outputs.snapshots import Snapshots
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings
from tsne_cli.threads import open_pool

LARGE_FILE_BYTES = 20_000_000


def embed(source: str, settings: Settings, progress: Progress) -> tuple[Report, Scene | None]:
    check_settings(settings)
    with open_names(settings.running.dry_run) as names:
        destinations = choose_destinations(source, settings, input_files(source, settings), names)
    is_large = (status := status_of(source, 0)) and status.st_size > LARGE_FILE_BYTES
    if is_large and destinations.plots and not settings.running.dry_run:
        pictures.import_meanwhile()
    settings = settings.updated(purpose="shared features") if destinations.model else settings
    return embed_to(destinations, partial(load_dataset, source), settings, progress)


def embed_to(
    to: Destinations, read: Callable[[Settings], Dataset], settings: Settings, progress: Progress
) -> tuple[Report, Scene | None]:
    """A dry run has no scene."""

    needs_features = bool(
        to.model
        or to.abundance
        or settings.writing.compare
        or (to.report and settings.analysis.wants_clusters)
    )

    def dataset() -> Dataset:
        with progress.stage("read"):
            features, metadata = read(settings.updated(stays_narrow=not needs_features))
        check_format("fcs" if to.copies else to.format, metadata)
        if to.model:
            check_savable(features, metadata)
        return Dataset(features, metadata)

    with open_pool(settings.running.threads) as pool:
        prepared = prepare(
            dataset(), settings, pool, progress, None, needs_features, is_scored(to, settings)
        )
        if settings.running.dry_run:
            return write_report(prepared.setup, to.report, progress), None
        snapshots = Snapshots(prepared.plan) if to.animation else None
        result = Fitted(prepared, progress, watch=snapshots)
    return deliver(result, to, progress, snapshots)
