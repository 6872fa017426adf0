"""What a page holds beside its scene."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tsne_cli.arrays import Array
from tsne_cli.matrices import AnyMatrix


class PageColumn(NamedTuple):
    name: str
    cells: Array
    """Text as it was typed, or numbers."""
    values: Array | None = None
    """What to colour by, if not the cells: floats for a measure, and text for classes."""
    is_saved: bool = True
    """Whether a download has it."""


@dataclass(frozen=True)
class PageFeatures:
    names: Sequence[str]
    matrix: AnyMatrix
    absent: Array
    """The rows that the data has nothing for."""
    filled: Sequence[str]
    """The features whose gaps were filled."""
    are_genes: bool
    factors: Array | None
    """For raw counts, what brings each row to the same depth."""
    images: Array | None
    """A view of the matrix, with a picture for each row."""


@dataclass(frozen=True)
class Contents:
    columns: list[PageColumn]
    inert: Callable[[str], str]
    """Keeps a spreadsheet from running a cell of a download."""
    ids: Collection[str]
    label: str | None
    texts: Collection[str]
    """The columns that hold sentences."""
    predicted: Collection[str]
    """The columns and colourings that are guesses."""
    features: PageFeatures | None
    neighbors: Array | None
    """Each row's nearest in the data, which are rows of the scene's backdrop if it has one."""
    left_out: list[str]
    """What the page is too large for, in words."""
