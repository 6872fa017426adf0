"""What a typed cell means: a number, a missing value, or text."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Reading

MISSING_TEXT = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
)
# Among numbers these mean "no value" too, though each could be a class among text.
MISSING_NUMBER = frozenset(word.casefold() for word in MISSING_TEXT) | {
    *("-", "--", "–", "—", ".", "..", "none", "missing", "n.a.", "\\n"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"),
}

DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)[$€£¥]? ?(?P<digits>-?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?)"
    r"(?P<minus>-)? ?(?P<suffix>[%$€£¥]?)(?(open)\))"
)
GROUPED = {
    ".": re.compile(r"-?[1-9]\d{0,2}([,' ])(\d{2,3}\1)*\d{3}(\.\d*)?"),
    ",": re.compile(r"-?[1-9]\d{0,2}([.' ])(\d{3}\1)*\d{3}(,\d*)?"),
}


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    decimal: str = "."
    extra_missing: frozenset[str] = frozenset()

    @classmethod
    def of(cls, reading: Reading, decimal: str = ".") -> Notation:
        typed = joined_na_values(reading.na_values) or ""
        return cls(decimal, frozenset(word.strip() for word in typed.split(",")))

    @cached_property
    def missing_codes(self) -> list[float]:
        """The numbers among `na_values`."""
        numbers = map(Notation().read, self.extra_missing)
        return [number for number in numbers if number is not None and not math.isnan(number)]

    def is_missing_text(self, cell: str) -> bool:
        return (word := cell.strip()) in MISSING_TEXT or word in self.extra_missing

    def read(self, cell: str) -> float | None:
        """The cell's number, NaN if it is missing, or None if it is text."""
        if (number := self._plain(cell)) is not None:
            return number
        cell = unicodedata.normalize("NFKC", cell).strip()
        if cell.casefold() in MISSING_NUMBER or cell in self.extra_missing:
            return math.nan
        return self._decorated(cell.replace("−", "-").replace("\u2019", "'"))

    def is_number(self, cell: str) -> bool:
        return (number := self.read(cell)) is not None and not math.isnan(number)

    def read_all(self, cells: Sequence[str]) -> tuple[Array, list[int]]:
        """Each cell's number or NaN, and the positions of those that are text."""
        joined = "".join(cells)
        if "_" not in joined and (self.decimal == "." or "." not in joined):
            plain = cells if self.decimal == "." else [cell.replace(",", ".") for cell in cells]
            try:
                return np.fromiter(map(float, plain), np.float64, len(cells)), []
            except ValueError:
                pass
        meaning = {cell: self.read(cell) for cell in set(cells)}
        numbers = [meaning[cell] for cell in cells]
        text = [position for position, number in enumerate(numbers) if number is None]
        return np.array(numbers, dtype=np.float64), text

    def _plain(self, cell: str) -> float | None:
        # Python would read 1_2 as twelve.
        if "_" in cell or (self.decimal == "," and "." in cell):
            return None
        try:
            return float(cell.replace(self.decimal, "."))
        except ValueError:
            return None

    def _decorated(self, cell: str) -> float | None:
        """A number as a spreadsheet shows it: 12%, $1,200.50, (3.5) or 3.5-."""
        if not (parts := DECORATED.fullmatch(cell)):
            return None
        digits = parts["digits"]
        if grouped := GROUPED[self.decimal].fullmatch(digits):
            digits = digits.replace(grouped[1], "")
        if (number := self._plain(digits)) is None:
            return None
        if parts["open"] or parts["minus"] or parts["sign"] == "-":
            number = -number
        return number / 100 if parts["suffix"] == "%" else number


def joined_na_values(*lists: str | None) -> str | None:
    """Several lists as one. A lone `none` is no word, and becomes an empty item."""
    items = ["" if each.strip() == "none" else each for each in lists if each is not None]
    return ",".join(items) if items else None


def denies_codes(na_values: str | None) -> bool:
    """Whether the user said that no other number stands for a missing value."""
    items = joined_na_values(na_values)
    return items is not None and (items.strip().lower() == "none" or "" in items.split(","))


def guess_decimal(name: str, cells: Sequence[str], delimiter: str | None) -> str:
    """The decimal mark under which more cells are numbers."""
    point, comma = Notation("."), Notation(",")
    marked = [cell for cell in cells if "," in cell or "." in cell]
    readings = [(cell, point.is_number(cell), comma.is_number(cell)) for cell in marked]
    lead = sum(as_point - as_comma for _, as_point, as_comma in readings)
    doubtful = [cell for cell, *both in readings if all(both) and "," in cell]
    if lead or not doubtful:
        return "," if lead < 0 else "."
    if delimiter in (",", ";"):
        return "." if delimiter == "," else ","
    raise TsneError(
        f"{name}: the comma in {doubtful[0]!r} may mark decimals or thousands",
        f"Say which with {option('decimal', ',')} or {option('decimal', '.')}",
    )


# A sign or @ alone starts ordinary labels too (-/-, +ve, @name): a formula also calls a function,
# refers to another sheet or program, or does arithmetic.
FORMULA = re.compile(
    r"""\s*(
        [=\uff1d].
        | [-+@\uff0b\uff0d\uff20] .* ([\w.]\s*\( | [|!=] .)
        | [-+]+ \s* [("]* (\$?[a-z]{1,3}\$?)? [\d.]+ [)"]* \s* [-+*/^&] \s* [\w$("]
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def inert(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it."""
    return f"'{cell}" if FORMULA.match(cell) and Notation().read(cell) is None else cell
