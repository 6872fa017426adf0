"""`tsne transform`: place a file's rows on a saved map."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from tsne_cli import data
from tsne_cli.engine.arrays import Array, slices
from tsne_cli.engine.placing import ORDINARY_SHARE, Placement
from tsne_cli.engine.pool import open_pool
from tsne_cli.jobs import pictures, stages
from tsne_cli.jobs.destinations import check_standard_input, choose_destinations
from tsne_cli.jobs.model import Model
from tsne_cli.jobs.model_file import read_model
from tsne_cli.jobs.output import is_stream
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Preparation, Report
from tsne_cli.settings import Settings
from tsne_cli.text import counted

NEAREST_LABEL = "nearest_label"


def transform(model_path: str, source: str, settings: Settings, progress: Progress) -> Report:
    check_standard_input(model_path, source, settings.columns.labels)
    inputs = [Path(model_path), *data.input_files(source, settings)]
    destinations = choose_destinations(source, settings, inputs)
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            model = read_model(model_path)
            settings = model.reading_alike(source, settings)
            dataset = data.load(source, settings, model.expected)
        data.check_format(destinations.format, dataset)
        preparation, notes = _preparation(model), list(dataset.notes)
        report = Report(
            source,
            settings,
            stages.released(dataset),
            preparation,
            pool.threads,
            notes,
            progress.timings,
        )
        if settings.running.dry_run:
            report.write(destinations.report, progress)
            return report
        stages.compile_first(pool, progress)
        with progress.stage("place"):
            placement = model.atlas.place(model.normalizer.apply(dataset.features), pool)

    findings = {"novelty": placement.novelty.round(3).astype(np.float32)}
    if model.labels is not None:
        findings = {NEAREST_LABEL: _nearest_labels(model.labels, placement)} | findings
    with progress.stage("write"):
        output = report.outputs["embedding"] = destinations.embedding
        stages.write_map(output, destinations.format, dataset, placement.points, findings, progress)
    is_novel = findings["novelty"] > 1
    _judge(report, findings, is_novel)

    scene = pictures.scene_of(dataset, source, placement.points, {})
    if NEAREST_LABEL in findings and not scene.colors:
        scene = replace(scene, colors={"nearest label": findings[NEAREST_LABEL]})
    rows = "New rows" if is_stream(source) else Path(source).name
    report.scene = replace(
        scene,
        title=f"{rows} on the map of {Path(model_path).name}",
        backdrop=model.atlas.embedding,
        novel=is_novel,
    )
    try:
        pictures.draw_for(report, destinations, findings, None, progress)
    finally:
        report.write(destinations.report, progress)
    return report


def _preparation(model: Model) -> Preparation:
    normalizer, axes = model.normalizer, model.atlas.projection.axes
    return Preparation(
        features=len(model.expected.features),
        normalize=normalizer.method,
        reason="as in the model",
        cofactor=normalizer.cofactor,
        components=0 if axes is None else axes.shape[1],
        variance_kept=None,
        metric=model.atlas.projection.metric,
    )


def _nearest_labels(labels: Array, placement: Placement) -> Array:
    """The label that holds the most of each row's affinity. Rows without one have no vote."""
    names, codes = np.unique(labels, return_inverse=True)
    winners = []
    for block in slices(len(placement.points), 10_000):
        near = codes[placement.neighbors[block]]
        weights = (placement.affinities[block] + 1e-9) * (names != "")[near]
        votes = ((near[:, :, None] == near[:, None]) * weights[:, None]).sum(axis=2)
        winners.append(near[np.arange(len(near)), votes.argmax(axis=1)])
    return np.asarray(names[np.concatenate(winners)])


def _judge(report: Report, findings: dict[str, Array], is_novel: Array) -> None:
    dataset, novel = report.dataset, int(is_novel.sum())
    report.quality["novel_rows"] = novel
    if NEAREST_LABEL in findings and dataset.labels is not None:
        own = dataset.labels[dataset.placed]
        if (known := own != "").any():
            plainly = np.vectorize(cache(data.plain_spelling), otypes=[object])
            agrees = plainly(own) == plainly(findings[NEAREST_LABEL])
            report.quality["label_agreement"] = float(agrees[known].mean())
    expected = (1 - ORDINARY_SHARE) * len(is_novel)
    if novel > 2 * expected + 3 * expected**0.5 or (findings["novelty"] > 2).any():
        report.warnings.append(
            f"{counted(novel, 'row')} of {len(is_novel):,} {'is' if novel == 1 else 'are'} unlike "
            "anything on the map (novelty above 1), and placed by the least distant rows"
        )
