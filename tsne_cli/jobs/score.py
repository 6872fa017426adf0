"""`tsne score`: how faithful a map is, whichever tool made it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tsne_cli import data
from tsne_cli.engine import trust
from tsne_cli.engine.arrays import Array, Matrix
from tsne_cli.engine.methods import build_objective
from tsne_cli.engine.plan import make_plan
from tsne_cli.engine.pool import open_pool
from tsne_cli.engine.spaces import Space
from tsne_cli.errors import TsneError
from tsne_cli.jobs import stages
from tsne_cli.jobs.destinations import check_outputs, check_standard_input, optional_output
from tsne_cli.jobs.embed import check_settings
from tsne_cli.jobs.progress import Progress
from tsne_cli.jobs.report import Report
from tsne_cli.plots.palette import classes_of, natural
from tsne_cli.settings import Settings
from tsne_cli.text import counted

# A t-SNE map is tens to hundreds of units wide. Far from that, its KL says nothing.
NARROWEST, WIDEST = 1e-3, 1e4


def score(source: str, map_path: str, settings: Settings, progress: Progress) -> Report:
    check_standard_input(map_path, source, settings.columns.labels)
    check_settings(settings)
    output = optional_output(settings.writing.report, "--report")
    check_outputs({output: "json"}, [source, Path(map_path), *data.input_files(source, settings)])
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset, points = _read(source, map_path, settings)
        plan = make_plan(replace(settings.tsne, dims=points.shape[1]), len(points))
        ready = stages.make_ready(dataset, source, settings, plan, pool, progress)
        report, space = ready.report, ready.prepared.space
        del ready, dataset
        with progress.stage("affinities", plan.rows):
            objective = build_objective(space, plan, progress.advance)
        with progress.stage("score"):
            points -= np.median(points, axis=0)
            width = float(np.ptp(points, axis=0).max())
            has_kl = NARROWEST < width < WIDEST
            embedding = (points if has_kl else points * (100 / width)).astype(np.float32)
            report.quality = stages.scores(space, stages.Result(embedding, objective, []))
            if not has_kl:
                report.quality["kl"] = None
                report.notes.append(f"no KL, as the map is {width:.3g} wide and so not t-SNE's")
            report.quality["trustworthiness"] = trust.trustworthiness(space, embedding)
            if (labels := report.dataset.labels) is not None:
                shown = data.shown_as(report.dataset.label or "", labels[report.dataset.placed])
                report.quality |= _agreement(space, embedding, shown)
        report.warnings += objective.warnings
    report.write(output, progress)
    return report


def _read(source: str, map_path: str, settings: Settings) -> tuple[data.Dataset, Array]:
    """The rows that the map holds, and their points."""
    map = data.read_map(map_path)
    dataset = data.load(source, settings)
    points, how = data.coordinates_for(dataset, map, source)
    dataset.notes.append(f"matched the map's {', '.join(map.axes)} to the rows {how}")
    is_mapped: Array = np.isfinite(points.sum(axis=1))
    if not is_mapped.all():
        dataset.notes.append(f"left out {counted(int((~is_mapped).sum()), 'row')} not on the map")
        features, placed = dataset.features[is_mapped], dataset.placed.copy()
        placed[placed] = is_mapped
        features = features[:, is_mapped] if dataset.metric == "precomputed" else features
        dataset, points = replace(dataset, features=features, placed=placed), points[is_mapped]
    if len(points) and not np.ptp(points, axis=0).any():
        raise TsneError(f"{map_path} puts every row at one point, so there is nothing to score")
    return dataset, points


def _agreement(space: Space, embedding: Matrix, labels: Array) -> dict[str, Any]:
    if labels.dtype.kind == "f":
        return {}
    members = classes_of(labels)
    names = sorted((name for name in members if name and len(members[name]) > 1), key=natural)
    found = trust.class_agreement(space, embedding, [members[name] for name in names])
    classes = [
        {
            "label": name,
            "rows": len(members[name]),
            "in_data": each.in_data,
            "on_map": each.on_map,
            "nearest_other": None if each.rival is None else names[each.rival],
            "verdict": each.verdict,
        }
        for name, each in zip(names, found, strict=True)
    ]
    return {"classes": classes} if classes else {}
