"""One file on its way through a batch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

from tsne_cli.errors import TsneError
from tsne_cli.jobs.batch.inputs import Input
from tsne_cli.jobs.outputs.job_summary import SCORES

Status = Literal["to do", "done", "unchanged", "redrawn", "failed"]


class Record(TypedDict):
    """What is remembered of a file's embedding."""

    report: dict[str, Any]
    warnings: list[str]
    classes: dict[str, int]
    seconds: float
    layout: str
    """The same for files with the same columns and kind of values."""
    own_method: str
    """How the file would be normalised if it were alone."""


@dataclass(eq=False)
class Entry:
    input: Input
    key: str
    """Its name in the cache."""
    embedding: Path
    picture: Path | None
    scene: Path
    stamp: str
    noted: Record | None = None
    status: Status = "to do"
    is_new: bool = False
    """Whether this run embedded it."""
    error: TsneError | None = None
    warnings: list[str] = field(default_factory=list)
    """Of its picture."""

    @property
    def made(self) -> list[Path]:
        """What embedding it writes."""
        return [self.embedding, self.scene]

    @property
    def report(self) -> dict[str, Any]:
        return self.noted["report"] if self.noted else {}

    @property
    def classes(self) -> dict[str, int]:
        return self.noted["classes"] if self.noted else {}

    def line(self) -> dict[str, Any]:
        """For the batch's table."""
        read, quality = self.report.get("input", {}), self.report.get("quality", {})
        return {
            "file": self.input.name,
            "status": self.status,
            "rows": read.get("rows"),
            "features": read.get("features"),
            **{score: quality.get(score) for score in SCORES},
            "seconds": round(self.noted["seconds"], 3) if self.noted else None,
            "embedding": str(self.embedding) if self.noted or not self.error else None,
            "plot": str(self.picture) if self.picture and not self.error else None,
            "error": self.error and self.error.in_one_line(),
        }
