"""What a run read, chose, measured and wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from tsne_cli.analysis.influence import Influence
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.normalize.normalizer import Normalizer
from tsne_cli.data.write.output import Output
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.mentions import spelled
from tsne_cli.progress import Stage
from tsne_cli.settings import DEFAULT_RESOLUTION, KEYWORDS, Settings
from tsne_cli.version import __version__


@dataclass(frozen=True)
class Report:
    settings: Settings
    metadata: Metadata
    features: int
    normalizer: Normalizer
    projection: Projection
    threads: int
    timings: Mapping[Stage, float]
    notes: Sequence[str]
    plan: Plan | None = None
    influence: Sequence[Influence] = ()
    warnings: Sequence[str] = ()
    quality: Mapping[str, Any] = field(default_factory=dict)
    clusters: Sequence[Mapping[str, Any]] = ()
    """A line for each cluster, or for each group that was explained."""
    audit: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Output] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        report: dict[str, Any] = {
            "version": __version__,
            "input": self._input(),
            "settings": self._settings(),
        }
        if not self.settings.running.dry_run:
            report["quality"] = dict(self.quality)
            report |= {"clusters": list(self.clusters)} if self.clusters else {}
            report |= {"audit": dict(self.audit)} if self.audit else {}
            report["timings"] = {name: round(seconds, 4) for name, seconds in self.timings.items()}
            report["outputs"] = {kind: output.name for kind, output in self.outputs.items()}
        report["notes"] = [*self.notes, *self.warnings]
        return dict(spelled(report, self.settings.running.spelling))

    def _input(self) -> dict[str, Any]:
        metadata = self.metadata
        return {
            "source": metadata.source,
            "description": metadata.description,
            "rows": metadata.rows,
            "features": self.features,
            "label": metadata.label,
            "classes": metadata.classes,
            "ids": metadata.ids,
            "influence": [each._asdict() for each in self.influence],
            "other_columns": [asdict(role) for role in metadata.roles if role.role != "feature"],
        }

    def _settings(self) -> dict[str, Any]:
        settings = self.settings
        chosen = vars(settings.columns) | vars(settings.reading) | vars(settings.preparing)
        chosen = {
            n: list(v) if isinstance(v, tuple) else v for n, v in chosen.items() if n in KEYWORDS
        }
        if self.plan:
            chosen |= {
                name: getattr(self.plan, name, None)
                for name in vars(settings.tsne)
                if name in KEYWORDS
            }
            scales = self.plan.perplexities
            chosen["perplexity"] = list(scales) if len(scales) > 1 else next(iter(scales), None)
        if settings.analysis.wants_clusters:
            chosen["resolution"] = settings.analysis.resolution or DEFAULT_RESOLUTION
        return chosen | {
            "label": self.metadata.label,
            "labels": settings.columns.labels and str(settings.columns.labels),
            "metric": self.projection.metric,
            "normalize": self.normalizer.method,
            "cofactor": self.normalizer.cofactor,
            "pca": self.projection.components,
            "variance_kept": self.projection.variance_kept,
            "threads": self.threads,
        }
