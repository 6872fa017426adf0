"""What a job read, chose, measured and wrote."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from tsne_cli.data import Dataset
from tsne_cli.engine.plan import Plan
from tsne_cli.jobs.output import Output
from tsne_cli.jobs.progress import Progress, Stage
from tsne_cli.plots.scene import Scene
from tsne_cli.settings import Metric, Normalization, Settings
from tsne_cli.version import __version__


@dataclass(frozen=True)
class Preparation:
    """What happened between the file's numbers and the engine's."""

    features: int
    normalize: Normalization
    reason: str
    cofactor: float | None
    components: int
    variance_kept: float | None
    metric: Metric


@dataclass
class Report:
    source: str
    settings: Settings
    dataset: Dataset
    preparation: Preparation
    threads: int
    notes: list[str]
    timings: dict[Stage, float]
    plan: Plan | None = None
    warnings: list[str] = field(default_factory=list)
    quality: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    scene: Scene | None = None

    def as_dict(self) -> dict[str, Any]:
        report = {"version": __version__, "input": self._input(), "settings": self._settings()}
        if not self.settings.running.dry_run:
            report["quality"] = self.quality
            report["timings"] = {name: round(seconds, 4) for name, seconds in self.timings.items()}
            report["outputs"] = {kind: output.name for kind, output in self.outputs.items()}
        return report | {"notes": self.notes + self.warnings}

    def write(self, output: Output | None, progress: Progress) -> None:
        if output:
            self.outputs["report"] = output
            output.write(as_json(self.as_dict()), progress)

    def _input(self) -> dict[str, Any]:
        dataset = self.dataset
        return {
            "source": self.source,
            "description": dataset.description,
            "rows": dataset.rows,
            "features": self.preparation.features,
            "label": dataset.label,
            "classes": dataset.classes,
            "ids": dataset.ids,
            "other_columns": [asdict(role) for role in dataset.roles if role.role != "feature"],
        }

    def _settings(self) -> dict[str, Any]:
        settings, preparation = self.settings, self.preparation
        chosen = asdict(settings.columns) | asdict(settings.reading) | asdict(settings.preparing)
        if self.plan:
            chosen |= {name: getattr(self.plan, name, None) for name in asdict(settings.tsne)}
            scales = self.plan.perplexities
            chosen["perplexity"] = list(scales) if len(scales) > 1 else next(iter(scales), None)
        return chosen | {
            "label": self.dataset.label,
            "metric": preparation.metric,
            "normalize": preparation.normalize,
            "cofactor": preparation.cofactor,
            "pca": preparation.components,
            "variance_kept": preparation.variance_kept,
            "threads": self.threads,
        }


def as_json(content: object) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
