"""`tsne transform`: place a file's rows on a saved map."""

from pathlib import Path

from tsne_cli.api.model_file import read_model
from tsne_cli.api.placed import Placed
from tsne_cli.api.report import Report
from tsne_cli.data.load import input_files
from tsne_cli.data.write import check_format
from tsne_cli.jobs.outputs.deliver import deliver, write_report
from tsne_cli.jobs.outputs.destinations import choose_destinations
from tsne_cli.jobs.outputs.names import open_names
from tsne_cli.plots.scene import Scene
from tsne_cli.progress import Progress
from tsne_cli.settings import Settings
from tsne_cli.threads import usable_cores


def transform(
    model_path: str, source: str, settings: Settings, progress: Progress
) -> tuple[Report, Scene | None]:
    with open_names(settings.running.dry_run) as names:
        to = choose_destinations(source, settings, input_files(source, settings, model_path), names)
    with progress.stage("read"):
        model = read_model(model_path)
        dataset, settings = model.read(source, settings)
    check_format(to.format, dataset.metadata)
    if settings.running.dry_run:
        threads = settings.running.threads or usable_cores()
        setup = model.setup(settings, dataset.metadata, threads, progress.timings)
        return write_report(setup, to.report, progress), None
    map_name = f"the map of {Path(model_path).name}"
    return deliver(Placed(model, map_name, dataset, settings, progress), to, progress)
