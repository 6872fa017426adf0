"""One colour for each label throughout a batch."""

from collections.abc import Mapping, Sequence

from tsne_cli.plots.palette import COLORS, colored_classes
from tsne_cli.text import natural


def assign_colors(files: Sequence[Mapping[str, int]], kept: Mapping[str, str]) -> dict[str, str]:
    """From each file's class sizes. Labels that meet in a file differ, and all do while they can.

    A `kept` colour gives way only to a label that has it too and is now in the same file.
    """
    wanted = dict.fromkeys(name for counts in files for name in colored_classes(counts))
    meetings = [set(counts) for counts in files]
    if len(everyone := {*wanted, *kept}) <= len(COLORS):
        wanted, meetings = dict.fromkeys(sorted(everyone, key=natural)), [everyone]
    colors = {name: color for name, color in kept.items() if name not in wanted}
    taken = [{colors[name] for name in names & colors.keys()} for names in meetings]

    def give(name: str, choices: Sequence[str]) -> None:
        own = [used for names, used in zip(meetings, taken, strict=True) if name in names]
        if free := [color for color in choices if not any(color in used for used in own)]:
            colors[name] = free[0]
            for used in own:
                used.add(free[0])

    for name in wanted:
        give(name, [color for color in COLORS if color == kept.get(name)])
    for name in wanted:
        if name not in colors:
            give(name, COLORS)
    return colors
