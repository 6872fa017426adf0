"""The one shape that every reader gives: named columns over a block of numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tsne_cli.arrays import Array
from tsne_cli.data.cytometry import Stated
from tsne_cli.data.stored import Stored, loaded
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, dense, widened
from tsne_cli.memory import SMALLER_HINT, require_memory
from tsne_cli.mentions import option
from tsne_cli.settings import Format
from tsne_cli.text import LONGEST_QUOTE, quoted

Kind = Literal["counts", "flow", "mass", "embedding", "pixels"]
"""What a file says that its numbers are, where it says so."""

Origin = Literal["table", "matrix", "names", "metadata"]
"""A `table` column's role is worked out. `matrix` columns are features, and `names` name the
rows. `metadata` stands beside a matrix: it may be a label or an id, but is no feature."""

FEWEST_GENES = 100
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000_000
BYTES_PER_COLUMN = 500


@dataclass(frozen=True, eq=False, slots=True)
class Column:
    """One column, as numbers (NaN where missing), as text, or as both."""

    name: str
    origin: Origin = "table"
    numbers: Array | None = None
    """These may be `Stored`, when only some rows are wanted."""
    text: Array | None = None
    vectors: Array | Stored | None = None
    """A list of numbers for each row, until `unpack_vectors` makes columns of them."""
    slot: int | None = None
    """Its place in `Table.block`, if it has one."""
    unreadable: tuple[int, ...] = ()
    """The rows whose cells are neither numbers nor missing."""
    named: bool = True
    zero_padded: bool = False
    is_nominal: bool = False
    """Whether the format states that it holds categories, even if they are spelled as numbers."""
    aliases: tuple[str, ...] = ()
    typed: Any = None
    """The cells in Arrow or NumPy, where the input gave them a type that an output can keep."""

    @property
    def is_numeric(self) -> bool:
        return self.numbers is not None or self.slot is not None

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def cells(self) -> Array:
        """The text if it is known, and otherwise the numbers."""
        cells = self.numbers if self.text is None else self.text
        assert cells is not None
        return cells

    def take(self, rows: NDArray[np.integer] | slice) -> Column:
        """The same column, with these rows only and apart from any block."""
        numbers, text = (None if part is None else part[rows] for part in (self.numbers, self.text))
        typed = None if self.typed is None else _take_typed(self.typed, rows)
        return replace(self, numbers=numbers, text=text, typed=typed, slot=None, unreadable=())

    def pick(self, rows: NDArray[np.integer]) -> Column:
        """As `take`, with an empty cell for each row of -1."""
        column, absent = self.take(np.maximum(rows, 0)), rows < 0
        if not absent.any():
            return column
        text = np.where(absent, "", column.as_text())
        numbers = None if column.numbers is None else np.where(absent, np.nan, column.numbers)
        return replace(column, numbers=numbers, text=text, typed=None)

    def as_text(self) -> Array:
        return numbers_as_text(self.cells) if self.text is None else self.text


class Original(NamedTuple):
    """An input that can be written again with the map added."""

    format: Format
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True, eq=False)
class Table:
    """What a file holds, before any column has a role."""

    name: str
    format: str
    rows: int
    columns: list[Column]
    block: AnyMatrix | Stored | None = None
    """Numeric columns side by side, so that they can become the features without a copy."""
    kind: Kind | None = None
    details: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    retype: Callable[[Sequence[int]], list[Array]] | None = None
    """Reads slots of the block again, as they were typed."""
    line_of: Callable[[int], int] | None = None
    turn: Callable[[], Table] | None = None
    """Reads the cells again with rows and columns swapped, so that a row can be the label."""
    has_distances: bool = False
    """Whether the `matrix` columns were found to be a square of distances."""
    is_compensated: bool = False
    stated: Stated = field(default_factory=Stated)
    spent: tuple[str, ...] = ()
    """The options that chose among the file's own columns, before it was turned."""
    has_own_axes: bool = False
    """Whether the features are stored components, which mean something else in any other file."""
    genes: Callable[[], Table] | None = None
    """Reads an AnnData's expression of all genes, if the features are something made from it."""
    row_shape: tuple[int, ...] = ()
    """That of each row, in an array of more than two dimensions."""
    decimal: str = "."
    original: Original | None = None
    index: Any = None
    """That of a pandas DataFrame, for the table of results to share."""

    @property
    def description(self) -> str:
        return ", ".join([self.format, *self.details])

    @property
    def has_header(self) -> bool:
        return any(column.named for column in self.columns if column.origin in ("table", "matrix"))

    def place(self, row: int, column: Column) -> str:
        """Where a cell is, for an error message."""
        where = f"line {self.line_of(row)}" if self.line_of else f"row {row + 1}"
        return f"{self.name}, {where}, column {column.name!r}"

    def detach(self, columns: Sequence[Column]) -> list[Column]:
        """These columns with their own cells, as typed, so that the block can be let go."""
        slots = [c.slot for c in columns if c.slot is not None and c.text is None]
        typed = dict(zip(slots, self.retype(slots), strict=True)) if self.retype and slots else {}
        if isinstance(self.block, Stored) and slots:  # One pass through the file for them all.
            own = dict(zip(slots, dense(loaded(self.block[:, slots])).T, strict=True))
            columns = [replace(c, numbers=own[c.slot]) if c.slot in own else c for c in columns]
        return [
            column
            if column.slot is None
            else replace(
                column,
                numbers=self.numbers(column).copy(),
                text=typed.get(column.slot, column.text),
                slot=None,
            )
            for column in columns
        ]

    def check_readable(
        self, columns: Sequence[Column], chosen: NDArray[np.intp] | None = None
    ) -> None:
        """Stop at the first cell of a numeric column that is neither a number nor missing."""
        for column in (column for column in columns if column.unreadable):
            rows = (
                column.unreadable if chosen is None else np.intersect1d(column.unreadable, chosen)
            )
            if len(rows):
                cell = self.detach([column])[0].as_text()[rows[0]].strip()
                others = f" (the first of {len(rows):,} such cells)" * (len(rows) > 1)
                remedy = option("na_values", cell[:LONGEST_QUOTE])
                if re.fullmatch(r"-?\d*[.,]\d+", cell):
                    remedy = option("decimal", "," if "," in cell else ".")
                elif rows[0] == 0 and not column.named:
                    remedy = option("header", True)
                raise TsneError(
                    f"{self.place(int(rows[0]), column)}: {quoted(cell)} is not a number{others}",
                    f"Fix the cell, or add {remedy} or {option('exclude', column.name)}.",
                )

    def numbers(self, column: Column) -> Array:
        if column.numbers is not None:
            return cast(Array, loaded(column.numbers))
        assert self.block is not None and column.slot is not None
        return dense(widened(loaded(self.block[:, column.slot : column.slot + 1]))).ravel()

    def _numbers_at(self, column: Column, rows: Array | None) -> Array:
        return cast(
            Array, loaded(self.numbers(column) if column.numbers is None else column.numbers, rows)
        )

    def gather(self, columns: Sequence[Column], rows: Array | None = None) -> AnyMatrix:
        """Numeric columns as floats: a view, where all rows already stand side by side."""
        return widened(self.as_stored(columns, rows))

    def as_stored(self, columns: Sequence[Column], rows: Array | None = None) -> AnyMatrix:
        """The same, but those of a large file may be of a narrow type."""
        slots = [column.slot for column in columns if column.slot is not None]
        block: Any = self.block
        if block is None or len(slots) < len(columns):
            check_shape(self.name, self.rows if rows is None else len(rows), len(columns))
            return as_floats(np.stack([self._numbers_at(column, rows) for column in columns]).T)
        if slots != list(range(block.shape[1])):
            is_run = slots == list(range(slots[0], slots[-1] + 1))
            block = block[:, slice(slots[0], slots[-1] + 1) if is_run else slots]
        return cast(AnyMatrix, loaded(block, rows))


def _take_typed(typed: Any, rows: NDArray[np.integer] | slice) -> Any:
    if isinstance(rows, slice) or isinstance(typed, np.ndarray):
        return typed[rows]
    import pyarrow as pa

    # From a buffer, since `pa.array` imports pandas.
    places = pa.py_buffer(rows.astype(np.int64))
    return typed.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, places]))


def check_shape(name: str, rows: int, columns: int, needed: float | None = None) -> None:
    """Refuse a shape past the limits or the memory, before anything is allocated for it."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise TsneError(
            f"{name} claims {rows:,} rows and {columns:,} columns",
            f"The limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.",
        )
    cells = 8 * rows * columns if needed is None else needed
    purpose = f"Reading {name} ({rows:,} × {columns:,})"
    require_memory(cells + BYTES_PER_COLUMN * columns, purpose, SMALLER_HINT)


def matrix_table(
    name: str,
    format: str,
    matrix: AnyMatrix | Stored,
    *,
    feature_names: Sequence[str] | None = None,
    beside: Sequence[Column] = (),
    **more: Any,
) -> Table:
    """A table whose features are a whole matrix, followed by the columns `beside` it."""
    rows, width = matrix.shape
    names = unique_names([""] * width if feature_names is None else feature_names)
    named = feature_names is not None
    features = [Column(name, "matrix", slot=slot, named=named) for slot, name in enumerate(names)]
    return Table(name, format, rows, [*features, *beside], matrix, **more)


def unique_names(names: Iterable[str]) -> list[str]:
    """Names with the blanks filled in by position, and the repeats numbered."""
    copies: dict[str, int] = {}
    for position, typed in enumerate(names, start=1):
        name = stem = typed.strip() or f"column_{position}"
        while name in copies:
            copies[stem] += 1
            name = f"{stem}_{copies[stem]}"
        copies[name] = 1
    return list(copies)


def as_floats(values: Array) -> Array:
    """Any real array as native float32 where that loses nothing, and otherwise as float64."""
    fits_float32 = np.can_cast(values.dtype, np.float32)
    if not fits_float32 and values.dtype.kind in "iu" and values.size:
        fits_float32 = max(-int(values.min()), int(values.max())) <= 2**24
    with np.errstate(over="ignore"):
        return values.astype(np.float32 if fits_float32 else np.float64, copy=False)


def column_of(name: str, values: Array) -> Column:
    return Column(name, text=values) if values.dtype == object else Column(name, numbers=values)


def scattered(values: Array, rows: Array | slice, count: int) -> Array:
    """The values at these of `count` rows, with NaN or no text at the others."""
    blank = "" if values.dtype == object else np.nan
    is_whole = values.dtype.kind in "iu"
    if is_whole and len(values) == count:
        return values
    whole = np.full((count, *values.shape[1:]), blank, np.float64 if is_whole else values.dtype)
    whole[rows] = values
    return whole


def text_array(cells: Sequence[str]) -> Array:
    """Strings as objects: NumPy's own strings would all be as wide as the longest."""
    return np.array(cells, dtype=object)


def numbers_as_text(numbers: Array) -> Array:
    """The shortest text for each number: whole ones without a point, missing ones empty."""
    distinct, codes = np.unique(numbers, return_inverse=True)
    words = ["" if word == "nan" else word.removesuffix(".0") for word in map(str, distinct)]
    return text_array(words)[codes]


def expression_kind(genes: int) -> Kind | None:
    """A few columns are a marker panel or other measurements, not a transcriptome."""
    return "counts" if genes >= FEWEST_GENES else None
