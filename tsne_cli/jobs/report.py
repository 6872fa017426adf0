"""What a job read, chose, measured and wrote."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from tsne_cli import __version__
from tsne_cli.data import Dataset, Normalized
from tsne_cli.engine.plan import Plan
from tsne_cli.jobs.output import Output
from tsne_cli.jobs.progress import Stage
from tsne_cli.settings import Settings


@dataclass
class Report:
    source: str
    settings: Settings
    dataset: Dataset
    normalized: Normalized
    features: int
    components: int
    variance_kept: float | None
    plan: Plan
    threads: int
    notes: list[str]
    timings: dict[Stage, float]
    warnings: list[str] = field(default_factory=list)
    quality: dict[str, float | None] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)

    def to_json(self) -> str:
        report = {"version": __version__, "input": self._input(), "settings": self._settings()}
        if not self.settings.running.dry_run:
            report["quality"] = self.quality
            report["timings"] = {name: round(seconds, 4) for name, seconds in self.timings.items()}
            report["outputs"] = {kind: output.name for kind, output in self.outputs.items()}
        return json.dumps(report | {"notes": self.notes + self.warnings}, indent=2) + "\n"

    def _input(self) -> dict[str, Any]:
        dataset = self.dataset
        return {
            "source": self.source,
            "description": dataset.description,
            "rows": dataset.rows,
            "features": self.features,
            "label": dataset.label,
            "classes": dataset.classes,
            "ids": dataset.ids,
            "other_columns": [asdict(role) for role in dataset.roles if role.role != "feature"],
        }

    def _settings(self) -> dict[str, Any]:
        settings = self.settings
        typed = asdict(settings.columns) | asdict(settings.reading) | asdict(settings.preparing)
        return typed | {
            **{name: getattr(self.plan, name, None) for name in asdict(settings.tsne)},
            "label": self.dataset.label,
            "metric": self.dataset.metric,
            "normalize": self.normalized.method,
            "cofactor": self.normalized.cofactor,
            "pca": self.components,
            "variance_kept": self.variance_kept,
            "threads": self.threads,
        }
