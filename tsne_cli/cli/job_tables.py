"""The ends of `batch` and `sweep`: a line for each job."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.console import Console

from tsne_cli.cli.messages import print_error
from tsne_cli.cli.summary import output_lines, print_input, print_sections, print_table
from tsne_cli.jobs.outputs.job_summary import JobSummary

if TYPE_CHECKING:
    from tsne_cli.jobs.sweep.job import Swept

SETTING_HEADINGS = {
    "perplexity": "perplexity",
    "learning_rate": "rate",
    "global_weight": "weight",
    "seed": "seed",
    "init": "start",
}
SCORE_HEADINGS = {
    "kl": "KL",
    "neighbors_kept": "neighbours kept",
    "distance_correlation": "distance correlation",
    "seconds": "seconds",
}


def print_batch(console: Console, summary: JobSummary, dry_run: bool) -> None:
    rest = {"embedding": "embedding"} if dry_run else {"rows": "rows"} | SCORE_HEADINGS
    _print_lines(console, summary, {"file": "file", "status": "status"} | rest)
    counts = Counter(line["status"] for line in summary.lines)
    sections = {
        "Files": [", ".join(f"{count:,} {status}" for status, count in counts.items())],
        "Notes": summary.notes,
        "Wrote": ["no map, as this is a dry run"]
        if dry_run
        else list(output_lines(summary.outputs)),
    }
    print_sections(console, sections)


def print_sweep(console: Console, swept: Swept) -> None:
    print_input(console, swept.report)
    dry_run = swept.report.settings.running.dry_run
    setting = {key: text for key, text in SETTING_HEADINGS.items() if key in swept.summary.lines[0]}
    _print_lines(
        console, swept.summary, setting | ({"embedding": "map"} if dry_run else SCORE_HEADINGS)
    )
    is_mixed = len({line["perplexity"] for line in swept.summary.lines}) > 1 and not dry_run
    written = [*swept.summary.outputs.values()]
    sections = {
        "Seeds": _agreement_lines(swept.agreements),
        "Notes": ["KL cannot be compared across perplexities, so nothing is ranked by it"]
        * is_mixed,
        "Wrote": ["no map, as this is a dry run"]
        if dry_run
        else [
            f"each map in {written[0].path.parent.name}/",
            *output_lines(swept.summary.outputs),
        ],
    }
    print_sections(console, sections)


def status_after(summary: JobSummary, shown: bool) -> int:
    """The exit status. Errors that no table has shown are printed first."""
    for error in () if shown else summary.errors():
        print_error(error, None)
    if summary.error:
        print_error(summary.error.message, summary.error.hint)
    return int(bool(summary.errors() or summary.error))


def _print_lines(console: Console, summary: JobSummary, headings: dict[str, str]) -> None:
    """Errors follow the table, where they have the whole width."""
    print_table(console, headings, summary.lines)
    print_sections(console, {"Failed": summary.errors()})


def _agreement_lines(agreements: list[dict[str, Any]]) -> Iterator[str]:
    for each in agreements:
        rate = f", rate {each['learning_rate']}" * (each["learning_rate"] != "auto")
        rate += f", weight {each.get('global_weight')}" * ("global_weight" in each)
        setting = f"at perplexity {each['perplexity']}{rate}, " if each["perplexity"] else ""
        correlation = each["distance_correlation"]
        layout = (
            "holds" if correlation >= 0.9 else "partly holds" if correlation >= 0.6 else "is chance"
        )
        yield (
            f"{setting}{each['seeds']} seeds agree on {each['neighbors_shared']:.0%} of "
            f"neighbours, and the layout {layout} (distance correlation {correlation:.2f})"
        )
