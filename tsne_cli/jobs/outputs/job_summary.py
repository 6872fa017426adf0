"""How each of many jobs ended, as a table to show and to save."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tsne_cli.data.table import Column, text_array
from tsne_cli.data.write.output import Output, as_json
from tsne_cli.data.write.tables import write_text
from tsne_cli.errors import TsneError
from tsne_cli.mentions import Spelling, spelled
from tsne_cli.progress import Progress
from tsne_cli.version import __version__

SCORES = ("kl", "neighbors_kept", "distance_correlation")


@dataclass
class JobSummary:
    spelling: Spelling
    names: list[str]
    lines: list[dict[str, Any]]
    """Each has the same keys. An `error` of `None` means that the job is done."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)
    error: TsneError | None = None
    """A failure that belongs to no one line."""

    def errors(self) -> list[str]:
        failed = zip(self.names, self.lines, strict=True)
        return [f"{name}: {line['error']}" for name, line in failed if line["error"]]

    def write_table(self, output: Output) -> None:
        write_lines(output, spelled(self.lines, self.spelling), digits=6)
        self.outputs["table"] = output

    def write_report(self, output: Output | None, content: dict[str, Any]) -> None:
        if output:
            self.outputs["report"] = output
            output.write(as_json({"version": __version__} | spelled(content, self.spelling)))


def write_lines(
    output: Output,
    lines: list[dict[str, Any]],
    headings: Iterable[str] = (),
    progress: Progress | None = None,
    digits: int = 12,
) -> None:
    """As CSV. `headings` serve if there is no line."""
    names = lines[0] if lines else headings
    columns = [
        Column(name, text=text_array([_cell(line[name], digits) for line in lines]))
        for name in names
    ]
    with output.open(progress) as stream:
        write_text(stream, columns, ",")


def _cell(value: object, digits: int) -> str:
    return (
        "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    )
