"""What was read, what was chosen and what was written, in a few lines."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.text import Text

from tsne_cli.api.report import Report
from tsne_cli.cli.flags import for_terminal
from tsne_cli.cli.groups import MOST_LINES, audit_in_words, clusters_in_words, group_table
from tsne_cli.cli.meanings import advice_on, scores_in_words, verdict_on
from tsne_cli.data.columns.labels import FEW_VALUES, shown_as
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.write.output import Output
from tsne_cli.plots.scene import Scene
from tsne_cli.settings import STANDARD_STREAM, Tsne
from tsne_cli.text import counted, printable

HEADING_WIDTH = 11
MOST_COLUMN_LINES = 12
MOST_CLASS_LINES = 50
LONGEST_NAME = 40
# Features are alike if none weighs more than this many times the average.
ALIKE = 1.5


def print_summary(console: Console, report: Report, scene: Scene | None) -> None:
    dry_run = report.settings.running.dry_run
    ending = (
        "no map, as this is a dry run" if dry_run else f"in {sum(report.timings.values()):.1f} s"
    )
    has_table = "clusters" in report.outputs
    sections = _input_sections(report) | {
        "t-SNE": _parameters(report),
        "Quality": [
            *scores_in_words(report.quality, int(report.metadata.placed.sum())),
            *advice_on(report),
        ],
        "Groups"
        if has_table and not report.settings.analysis.wants_clusters
        else "Clusters": clusters_in_words(report.clusters, has_table),
    }
    print_sections(console, sections)
    if has_table:
        print_table(console, *group_table(report.clusters, console.width))
        if (rest := len(report.clusters) - MOST_LINES) > 0:
            console.print(f"and {rest:,} smaller ones")
    written = [*output_lines(report.outputs), ending]
    print_sections(
        console, {"Audit": audit_in_words(report.audit), "Notes": report.notes, "Wrote": written}
    )
    is_able = console.color_system and console.encoding.startswith("utf") and console.width >= 30
    if scene and is_able:
        from tsne_cli.cli.preview import preview

        console.print(*preview(scene, HEADING_WIDTH, console.width), sep="\n", no_wrap=True)


def print_input(console: Console, report: Report) -> None:
    print_sections(console, _input_sections(report) | {"Notes": report.notes})


def print_scores(console: Console, report: Report) -> None:
    print_sections(
        console, {"Quality": scores_in_words(report.quality, int(report.metadata.placed.sum()))}
    )
    if classes := report.quality.get("classes"):
        meaning = "the share of each class's nearest neighbours that are of that class"
        print_sections(console, {"Classes": [meaning]})
        worst = sorted(classes, key=lambda each: each["on_map"] - each["in_data"])[
            :MOST_CLASS_LINES
        ]
        lines = [each | {"verdict": verdict_on(each)} for each in classes if each in worst]
        headings = {
            "label": "class",
            "rows": "rows",
            "in_data": "in the data",
            "on_map": "on the map",
        }
        print_table(console, headings | {"verdict": ""}, lines)
        if rest := len(classes) - len(worst):
            console.print(f"and {rest:,} that the map harms less, which --report lists")


def print_sections(console: Console, sections: Mapping[str, Iterable[str]]) -> None:
    room = max(console.width - HEADING_WIDTH, 20)
    for heading, lines in sections.items():
        pieces = [piece for line in lines for piece in Text(for_terminal(line)).wrap(console, room)]
        for number, piece in enumerate(pieces):
            shown = "" if number else heading
            console.print(Text.assemble((shown.ljust(HEADING_WIDTH), "bold cyan"), piece))


def print_table(console: Console, headings: dict[str, str], lines: list[dict[str, Any]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold cyan")
    for key, heading in headings.items():
        is_number = any(isinstance(line[key], int | float) for line in lines)
        # Long headings over short numbers break into two lines, or they would crowd out the names.
        shown = "\n".join(heading.rsplit(" ", 1)) if is_number and console.is_terminal else heading
        table.add_column(
            shown, justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
        )
    for line in lines:
        table.add_row(
            *(Text(_cell(line[key], key)) for key in headings),
            style="red" if line.get("error") else None,
        )
    for segments in console.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        text.rstrip()
        console.print(text)


def _cell(value: object, key: str) -> str:
    if isinstance(value, float):
        return f"{value:.{1 if key == 'seconds' else 3}f}"
    return f"{value:,}" if isinstance(value, int) else for_terminal(str(value or ""))


def output_lines(outputs: Mapping[str, Output]) -> Iterator[str]:
    for kind, output in outputs.items():
        name = f"the {kind} to standard output" if output.name == STANDARD_STREAM else output.name
        yield name + (" (replaced the earlier file)" if output.replaces else "")


def _input_sections(report: Report) -> dict[str, Iterable[str]]:
    return {"Read": _input(report), "Columns": _columns(report), "Prepared": _preparation(report)}


def _input(report: Report) -> Iterator[str]:
    metadata = report.metadata
    source = "standard input" if metadata.source == STANDARD_STREAM else metadata.source
    sizes = [counted(metadata.rows, "row"), counted(report.features, "feature")]
    if metadata.classes is not None and not _is_measured(metadata):
        sizes.append(counted(metadata.classes, "class", "classes"))
    yield f"{source} ({metadata.description}): {', '.join(sizes)}"


def _is_measured(metadata: Metadata) -> bool:
    if metadata.labels is None or (metadata.classes or 0) <= FEW_VALUES:
        return False
    return shown_as(metadata.label or "", metadata.labels).dtype.kind == "f"


def _columns(report: Report) -> Iterator[str]:
    """Columns alike in role and reason share a line. A dry run shows every line."""
    groups: dict[tuple[str, str], list[list[str]]] = {}
    flags: dict[tuple[str, str], str] = {}
    for key, run in groupby(report.metadata.roles, lambda column: (column.role, column.reason)):
        columns = list(run)
        groups.setdefault(key, []).append([column.name for column in columns])
        flags.setdefault(key, columns[0].flag)
    shown = len(groups) if report.settings.running.dry_run else MOST_COLUMN_LINES
    for (role, reason), runs in list(groups.items())[:shown]:
        advice = flags[role, reason] and f"; change with {flags[role, reason]}"
        yield f"{role}: {_names(runs)} ({reason}{advice})"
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
    normalizer, projection = report.normalizer, report.projection
    yield f"--normalize {normalizer.method} ({normalizer.reason})"
    if projection.components:
        kept = projection.variance_kept
        reason = normalizer.reason if kept is None else f"keeps {kept:.1%} of the variance"
        yield f"--pca {projection.components} ({reason})"
    if report.influence and report.influence[0].share * report.features > ALIKE:
        shares = (
            f"{printable(name, LONGEST_NAME)} {share:.{int(share < 0.1)}%}"
            for name, share in report.influence[:3]
        )
        yield f"largest shares of the distances: {', '.join(shares)}"


def _parameters(report: Report) -> Iterator[str]:
    if (plan := report.plan) is None:
        return
    scales = "+".join(f"{each:.4g}" for each in plan.perplexities)
    metric = report.projection.metric
    parts = [
        f"{plan.method} method",
        f"{metric} metric" * (metric not in ("euclidean", "precomputed")),
        f"sigma {plan.sigma:g}" if plan.sigma else f"perplexity {scales}",
        counted(plan.dims, "dimension") * (plan.dims != 2),
        f"exaggeration {plan.exaggeration:g}" * (plan.exaggeration != 1),
        f"dof {plan.dof:g}" * (plan.dof != 1),
        f"global weight {plan.global_weight:g}" * bool(plan.global_weight),
        counted(plan.iterations, plan.optimizer + " step"),
        f"{plan.init} start",
        f"seed {plan.seed}",
        counted(report.threads, "thread"),
        f"device {plan.device}" * (plan.device != Tsne.device),
    ]
    yield ", ".join(filter(None, parts))
