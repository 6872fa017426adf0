"""Headers that are hard to tell from data: numbers above numbers, or text above text."""

import re
from itertools import pairwise

from tsne_cli.data.notation import Notation
from tsne_cli.data.vocabulary import is_heading

STARTS_WITH_DIGIT = re.compile(r"(array|tensor)?\W*\d")


def is_disguised_header(rows: list[list[str]], numeric: list[int], notation: Notation) -> bool:
    """Whether the first row names the columns, though it has no text where they have numbers."""
    first, later = rows[0], [row for row in rows[1:] if len(row) >= len(rows[0])]
    if not later:
        return False
    if len(later[-1]) == len(first) + 1 and not notation.is_number(later[-1][0]):
        return True
    worded = [index for index, cell in enumerate(first) if not notation.is_number(cell)]
    unrepeated = [index for index in worded if all(row[index] != first[index] for row in later)]
    if any(is_heading(first[index]) for index in unrepeated):
        return True
    # Below a header, the few values of a category recur, and its name does not.
    categories = [i for i in worded if 5 * len({row[i] for row in later}) <= len(later)]
    if len(set(categories) & set(unrepeated)) >= max(3, 0.8 * len(categories)):
        return True
    if len(first) > 1 and not first[0].strip() and _are_row_names([row[0] for row in later]):
        return True
    if not numeric:
        # Dates, lists and measurements with units start with a digit, and their names do not.
        spelled = [i for i in worded if all(STARTS_WITH_DIGIT.match(row[i]) for row in later[:5])]
        if spelled:
            return not any(STARTS_WITH_DIGIT.match(first[index]) for index in spelled)
        return len(unrepeated) == len(first) > 1
    shared = [index for index in numeric if index < len(first) and index not in worded]
    top, *below = ([notation.read(row[i]) or 0.0 for i in shared] for row in [first, *later[:5]])
    return _is_axis(top, below, are_whole=all(first[index].strip().isdigit() for index in shared))


def _are_row_names(cells: list[str]) -> bool:
    is_filled = all(cell.strip() and not re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells)
    return is_filled and len(set(cells)) == len(cells)


def _is_axis(top: list[float], below: list[list[float]], are_whole: bool) -> bool:
    """Whether numbers name their columns: 0, 1, 2 from pandas, years, or wavelengths."""
    has_zero_diagonal = not any(row[i] for i, row in enumerate([top, *below][: len(top)]))
    if len(top) < 2 or has_zero_diagonal:
        return False
    is_alone = not any(map(_is_monotonic, below))
    if are_whole and all(after - before == 1 for before, after in pairwise(top)):
        has_fractions = any(value % 1 for row in below for value in row)
        starts_like_one = top[0] == 0 or (len(top) > 2 and (top[0] == 1 or 1800 <= top[0] <= 2100))
        if starts_like_one and (has_fractions or (len(top) >= 5 and is_alone)):
            return True
    return len(top) >= 10 and _is_monotonic(top) and is_alone


def _is_monotonic(values: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)
