"""What was read, what was chosen and what was written, in a few lines."""

from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text

from tsne_cli.jobs.report import Report
from tsne_cli.settings import STANDARD_STREAM
from tsne_cli.text import counted, printable

HEADING_WIDTH = 11
MOST_COLUMN_LINES = 12
LONGEST_NAME = 40


def print_summary(console: Console, report: Report) -> None:
    sections = {
        "Read": _input(report),
        "Columns": _columns(report),
        "Prepared": _preparation(report),
        "t-SNE": _parameters(report),
        "Quality": _quality(report),
        "Notes": iter(report.notes),
        "Wrote": _outputs(report),
    }
    room = max(console.width - HEADING_WIDTH, 20)
    for heading, lines in sections.items():
        pieces = [piece for line in lines for piece in Text(printable(line)).wrap(console, room)]
        for number, piece in enumerate(pieces):
            shown = "" if number else heading
            console.print(Text.assemble((shown.ljust(HEADING_WIDTH), "bold cyan"), piece))


def _input(report: Report) -> Iterator[str]:
    dataset = report.dataset
    source = "standard input" if report.source == STANDARD_STREAM else report.source
    sizes = [counted(dataset.rows, "row"), counted(report.features, "feature")]
    if dataset.classes is not None:
        sizes.append(counted(dataset.classes, "class", "classes"))
    yield f"{source} ({dataset.description}): {', '.join(sizes)}"


def _columns(report: Report) -> Iterator[str]:
    """Columns alike in role and reason share a line. A dry run shows every line."""
    groups: dict[tuple[str, str], list[list[str]]] = {}
    flags: dict[tuple[str, str], str] = {}
    for key, run in groupby(report.dataset.roles, lambda column: (column.role, column.reason)):
        columns = list(run)
        groups.setdefault(key, []).append([column.name for column in columns])
        flags.setdefault(key, columns[0].flag)
    shown = len(groups) if report.settings.running.dry_run else MOST_COLUMN_LINES
    for (role, reason), runs in list(groups.items())[:shown]:
        yield f"{role}: {_names(runs)} ({reason}; change with {flags[role, reason]})"
    if len(groups) > shown:
        yield "and more, which --dry-run lists"


def _names(runs: list[list[str]]) -> str:
    """Long runs of neighbouring columns are given by their ends."""
    listed = []
    for run in runs[:8]:
        names = [
            printable(name, LONGEST_NAME)
            for name in (run if len(run) <= 6 else run[:: len(run) - 1])
        ]
        listed.append((", " if len(run) <= 6 else " to ").join(names))
    rest = sum(map(len, runs[8:]))
    return ", ".join(listed) + (f" and {rest:,} more" if rest else "")


def _preparation(report: Report) -> Iterator[str]:
    yield f"--normalize {report.normalized.method} ({report.normalized.reason})"
    if report.components:
        yield f"--pca {report.components} (keeps {report.variance_kept:.1%} of the variance)"


def _parameters(report: Report) -> Iterator[str]:
    plan = report.plan
    bandwidth = f"sigma {plan.sigma:g}" if plan.sigma else f"perplexity {plan.perplexity:.4g}"
    yield (
        f"{plan.method} method, {bandwidth}, {counted(plan.iterations, plan.optimizer + ' step')}, "
        f"{plan.init} start, seed {plan.seed}, {counted(report.threads, 'thread')}"
    )


def _quality(report: Report) -> Iterator[str]:
    names = "KL", "neighbours kept", "distance correlation"
    scores = zip(names, report.quality.values(), strict=False)
    if report.quality:
        yield ", ".join(f"{name} {score:.3f}" for name, score in scores if score is not None)


def _outputs(report: Report) -> Iterator[str]:
    for kind, output in report.outputs.items():
        name = f"the {kind} to standard output" if output.name == STANDARD_STREAM else output.name
        yield name + (" (replaced the earlier file)" if output.replaces else "")
    if report.settings.running.dry_run:
        yield "no map, as this is a dry run"
    else:
        yield f"in {sum(report.timings.values()):.1f} s"
