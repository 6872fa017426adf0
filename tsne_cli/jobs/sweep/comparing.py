"""A sweep's maps beside each other: how well the seeds agree, and the contact sheet."""

from itertools import groupby
from typing import Any

from tsne_cli.analysis.agreement import agreement, turned_to_match
from tsne_cli.api.scenes import scene_of
from tsne_cli.data.dataset import Metadata
from tsne_cli.jobs.outputs.job_summary import SCORES
from tsne_cli.jobs.sweep.runs import Run
from tsne_cli.plots.panels import LONGEST_TITLE, Sheet, thumbnail
from tsne_cli.settings import Sweeping
from tsne_cli.text import printable
from tsne_cli.threads import Pool


def agreements_of(runs: list[Run], pool: Pool) -> list[dict[str, Any]]:
    """How alike the seeds of each setting came out."""
    agreements = []
    for setting, own in groupby(runs, lambda run: run.setting):
        if len(maps := [run.outcome.embedding for run in own if run.outcome]) > 1:
            agreements.append({**setting.as_line(), "seeds": len(maps), **agreement(maps, pool)})
    return agreements


def contact_sheet(runs: list[Run], metadata: Metadata, sweeping: Sweeping) -> Sheet:
    """Every map lies as the middle setting's first does, which is likest to them all."""
    done = [(run, run.outcome) for run in runs if run.outcome]
    firsts = [outcome for run, outcome in done if run.plan.seed == done[0][0].plan.seed]
    reference = firsts[len(firsts) // 2].embedding
    scene = scene_of(metadata, reference, {})
    coloring = scene.colorings()[0]
    panels = []
    for run, outcome in done:
        kl, kept, correlation = map(outcome.quality.get, SCORES)
        parts = *run.setting.spelled("perplexity ", "rate ", "weight "), f"seed {run.plan.seed}"
        caption = (
            f"{', '.join(parts)}\nneighbours kept {kept:.2f}, KL {kl:.2f}\n"
            f"distance correlation {correlation or 0:.2f}"
        )
        points = turned_to_match(outcome.embedding, reference)
        panels.append(thumbnail(caption, points, coloring))
    # A row for each setting, with its seeds, rates or weights across.
    across = sweeping.seeds if sweeping.seeds > 1 else sweeping.variants
    is_grid = 1 < across <= 8 and len(done) == len(runs) <= 8 * across
    return Sheet(
        printable(scene.title, LONGEST_TITLE), panels, across if is_grid else None, coloring
    )
