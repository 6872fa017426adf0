"""`tsne score`: how faithful a map is, whichever tool made it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsne_cli.analysis.scores import scores_of
from tsne_cli.analysis.trust import class_agreement, trustworthiness
from tsne_cli.api.groups import class_labels
from tsne_cli.api.pipeline import check_settings, plan_for, prepare
from tsne_cli.api.report import Report
from tsne_cli.arrays import Matrix, classes_of
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.load import input_files, load_dataset, load_with_map
from tsne_cli.data.write.output import Output
from tsne_cli.engine.fit import Fit, find_affinities, without_repeats
from tsne_cli.engine.neighbors.spaces import Space
from tsne_cli.jobs.outputs.deliver import write_report
from tsne_cli.jobs.outputs.destinations import check_apart_from, check_outputs, optional_output
from tsne_cli.progress import Progress
from tsne_cli.settings import STANDARD_STREAM, Settings
from tsne_cli.text import natural
from tsne_cli.threads import open_pool

# A t-SNE map is tens to hundreds of units wide. Far from that, its KL says nothing.
NARROWEST, WIDEST = 1e-3, 1e4


def score(source: str, map_path: str, settings: Settings, progress: Progress) -> Report:
    check_settings(settings)
    output = optional_output(settings.writing.report, "report")
    inputs = [source, map_path, *map(str, input_files(source, settings, map_path))]
    check_outputs({output: "json"}, inputs)
    check_apart_from([Output(STANDARD_STREAM, "report")], inputs)  # Where the scores are printed.
    with open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset, points = load_with_map(partial(load_dataset, source), map_path, settings)
        plan = plan_for(dataset.features, replace(settings.tsne, dims=points.shape[1]))
        report, _, space, *_ = prepare(dataset, settings, pool, progress, plan, keep_features=False)
        del dataset
        fewer, plan, stand_ins = without_repeats(space, plan)
        with progress.stage("affinities", plan.rows):
            p = find_affinities(fewer, plan, progress)[0]
        with progress.stage("score"):
            points -= np.median(points, axis=0)
            width = float(np.ptp(points, axis=0).max())
            has_kl = NARROWEST < width < WIDEST
            embedding = (points if has_kl else points * (100 / width)).astype(np.float32)
            quality = scores_of(Fit(embedding, p.unthinned, None, [], stand_ins), space, plan.dof)
            space = space.unreduced or space
            quality["trustworthiness"] = trustworthiness(space, embedding)
            quality |= _agreement(space, embedding, report.metadata)
    if not has_kl:
        note = f"no KL, as the map is {width:.3g} wide and so not t-SNE's"
        report, quality["kl"] = replace(report, notes=[*report.notes, note]), None
    return write_report(replace(report, quality=quality, warnings=p.warnings), output, progress)


def _agreement(space: Space, embedding: Matrix, metadata: Metadata) -> dict[str, Any]:
    if (labels := class_labels(metadata)) is None:
        return {}
    members = classes_of(labels)
    names = sorted((name for name in members if name and len(members[name]) > 1), key=natural)
    found = class_agreement(space, embedding, [members[name] for name in names])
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
