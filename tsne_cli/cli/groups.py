"""Clusters and the audit, as the summary tells of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tsne_cli.text import counted, printable

MOST_LINES = 40
VERDICTS = "distinct ends at a gap in the data; gradual is a slice of a continuum"


def clusters_in_words(lines: Sequence[Mapping[str, Any]], has_table: bool) -> Iterator[str]:
    if lines:
        distinct = sum(line["verdict"] == "distinct" for line in lines)
        yield f"{len(lines):,}, of which {distinct:,} {'is' if distinct == 1 else 'are'} distinct"
        yield VERDICTS if has_table else "tsne explain says what marks each"


def group_table(
    lines: Sequence[Mapping[str, Any]], width: int
) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """The headings and the lines, with as many columns as a terminal of this width can show."""
    shown = [
        dict(line)
        | {
            "labels": line.get("labels", "").partition("), ")[0].removesuffix(")")
            + ")" * ("labels" in line)
        }
        | {"group": printable(str(line["group"]), 40), "name": printable(line["name"], 70)}
        | {"apart": line["apart_by"] and f"{line['nearest']}: {line['apart_by']}"}
        for line in sorted(lines, key=lambda line: -line["rows"])[:MOST_LINES]
    ]
    headings = {
        "group": "group",
        "rows": "rows",
        "verdict": "verdict",
        "name": "name",
        "labels": "mostly",
        "apart": "against its nearest",
    }
    headings = {key: text for key, text in headings.items() if any(line[key] for line in shown)}
    widths = (max(len(str(line[key])) for line in shown) + 2 for key in headings if key != "apart")
    if sum(widths) + 24 > width:
        headings.pop("apart", None)
    return headings, shown


def audit_in_words(audit: Mapping[str, Any]) -> Iterator[str]:
    if (outvoted := audit.get("outvoted_rows")) is not None:
        yield (
            f"{counted(outvoted, 'row')} whose neighbours vote for another label"
            + ", above all:" * bool(outvoted)
        )
    for each in audit.get("worst_rows", ()):
        row, label, voted = (printable(each[key], 40) for key in ("row", "label", "neighbor_label"))
        agreement = each["label_agreement"]
        yield f"  row {row} is labelled {label}, among {voted} (agreement {agreement:.2f})"
    if pairs := audit.get("confused_classes"):
        listed = (
            f"{' and '.join(printable(name, 40) for name in p['classes'])} ({p['rows']:,})"
            for p in pairs[:3]
        )
        yield f"most confused: {', '.join(listed)}"
    if audit:
        twins = counted(audit["duplicate_rows"], "duplicate")
        yield f"{twins}: the same as an earlier row, or nearly"
