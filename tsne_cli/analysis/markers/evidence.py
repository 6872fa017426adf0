"""What a group can be described by: numbers, genes, categories, words or pictures."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows, standardized
from tsne_cli.data.columns.rules import MOST_CLASSES
from tsne_cli.data.columns.scale import scale_of
from tsne_cli.data.dataset import Features, Metadata
from tsne_cli.data.normalize.auto import ColumnSample, are_counts
from tsne_cli.data.normalize.counts import depth_factors
from tsne_cli.data.table import Column, text_array
from tsne_cli.data.vocabulary import BARCODE
from tsne_cli.matrices import AnyMatrix, dense, values_of

# Text has this many words in a usual cell, and this share of its cells differ.
FEWEST_WORDS, DISTINCT_SHARE = 3, 0.3
# So many columns that only a number tells apart are coordinates, and mean nothing one by one.
FEWEST_COORDINATES = 16
# In an image, a pixel correlates this much more with the one below it than with one far aside.
SMALLEST_IMAGE, IMAGE_LIKENESS = 8, 0.2


class Evidence(NamedTuple):
    kind: Literal["number", "gene", "category", "word"]
    names: Sequence[str]
    matrix: AnyMatrix
    factors: Array | None = None
    """For raw counts, what brings each row to the same depth. Genes without them are logged."""
    is_leading: bool = True
    """Whether it may name a group. What only stands beside the data may not."""


def evidence_of(features: Features, metadata: Metadata, skipped: str | None) -> list[Evidence]:
    """`skipped` is the column that gave the groups."""
    beside = [c for c in _shared(metadata) if c.name not in (skipped, metadata.label)]
    texts = text_columns(metadata)
    levels = {features.names[place]: features.values(place) for place in features.levels}
    levels.pop(skipped or "", None)
    numbers = features.measurements()
    if skipped in numbers.names:
        kept = [place for place, name in enumerate(numbers.names) if name != skipped]
        numbers = replace(
            numbers, names=[numbers.names[place] for place in kept], matrix=numbers.matrix[:, kept]
        )
    is_mute = features.metric == "precomputed" or (are_coordinates(features) and bool(texts))
    found = [] if is_mute or not numbers.names else [_measured(numbers)]
    found += _categories(levels, is_leading=True)
    found += _words([column.as_text() for column in texts], is_leading=is_mute)
    return found + list(
        _categories({c.name: c.as_text() for c in beside if _is_category(c)}, False)
    )


def _measured(features: Features) -> Evidence:
    names, matrix = features.names, features.matrix
    if are_counts(features, ColumnSample.of(features)):
        return Evidence("gene", names, matrix, depth_factors(matrix))
    is_logged = features.kind == "counts" and scale_of(features) == "transformed"
    return Evidence(
        "gene" if is_logged and values_of(matrix).min() >= 0 else "number", names, matrix
    )


def _categories(columns: dict[str, Array], is_leading: bool) -> Iterator[Evidence]:
    from scipy.sparse import csr_array, hstack

    names, blocks = [], []
    for name, cells in columns.items():
        levels, codes = factorize(cells)
        ones = csr_array((np.ones(len(codes), np.float32), codes, np.arange(len(codes) + 1)))
        blocks.append(ones[:, np.flatnonzero(text_array(levels) != "")])
        names += [f"{name} = {level}" for level in levels if level]
    if names:
        yield Evidence("category", names, hstack(blocks, format="csr"), None, is_leading)


def _words(columns: list[Array], is_leading: bool) -> Iterator[Evidence]:
    """Which rows hold each word. One that comes only once says nothing of a group."""
    if not columns:
        return
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        token_pattern=r"\b[^\W\d_]\w+",
        stop_words="english",
        binary=True,
        min_df=2,
        dtype=np.float32,
    )
    with suppress(ValueError):  # No word is left.
        matrix = counter.fit_transform(map(" ".join, zip(*columns, strict=True)))
        yield Evidence("word", counter.get_feature_names_out().tolist(), matrix, None, is_leading)


def _shared(metadata: Metadata) -> list[Column]:
    """The carried columns of the placed rows, but for those that the user left out."""
    placed = slice(None) if metadata.placed.all() else np.flatnonzero(metadata.placed)
    return [c.take(placed) for c in metadata.carried if c.name not in metadata.private]


def _sample(column: Column) -> list[str]:
    return list(column.take(sample_rows(len(column.cells), 1000)).as_text().tolist())


def _is_category(column: Column) -> bool:
    cells = _sample(column)
    most = min(MOST_CLASSES, DISTINCT_SHARE * len(cells))
    return 1 < len(set(cells)) <= most and len(set(column.cells.tolist())) <= 2 * MOST_CLASSES


def text_columns(metadata: Metadata) -> list[Column]:
    def is_text(cells: list[str]) -> bool:
        words = [len(re.findall(r"[^\W\d_]{2,}(?:\W*\s|\W*$)", cell)) for cell in cells if cell]
        return len(set(cells)) > DISTINCT_SHARE * len(words) > 0 and sum(
            words
        ) >= FEWEST_WORDS * len(words)

    return [c for c in _shared(metadata) if not c.is_numeric and is_text(_sample(c))]


def example_column(features: Features, metadata: Metadata) -> Column | None:
    """What shows a typical row: its text or, where the columns say nothing, its name."""
    is_mute = features.metric == "precomputed" or are_coordinates(features)
    names = [
        c for c in _shared(metadata) if c.name in metadata.ids and not c.is_numeric and is_mute
    ]
    names = [
        c for c in names if np.mean([bool(re.fullmatch(r"\D+", cell)) for cell in _sample(c)]) > 0.5
    ]
    return next((c for c in text_columns(metadata) + names if not BARCODE.search(c.cells[0])), None)


def are_coordinates(features: Features) -> bool:
    stems = {re.sub(r"\d+", "", name) for name in features.names}
    is_numbered = len(stems) == 1 and len(features.names) >= FEWEST_COORDINATES
    some = values_of(features.matrix[:100])
    are_answers = bool(((some % 1 == 0) & (some >= 0)).all())
    return features.kind == "embedding" or (is_numbered and not features.kind and not are_answers)


def images_of(features: Features) -> Array | None:
    """The rows as pictures, if the file says so, or if each is square and its lines follow on."""
    rows, width = features.matrix.shape
    if not isinstance(matrix := features.matrix, np.ndarray):
        return None
    shape = tuple(length for length in features.row_shape if length > 1)
    if len(shape) == 2 and math.prod(shape) == width:
        return matrix.reshape(rows, *shape)
    if len(shape) == 3 and math.prod(shape) == width and 3 in (shape[0], shape[2]):
        return np.moveaxis(matrix.reshape(rows, *shape), 3 if shape[2] == 3 else 1, 3)
    if (side := math.isqrt(width)) < SMALLEST_IMAGE or side * side != width:
        return None
    sample = standardized(dense(matrix[sample_rows(rows, 300)]))
    below, aside = ((sample[:, step:] * sample[:, :-step]).mean() for step in (side, side // 2))
    return matrix.reshape(rows, side, side) if below > max(aside, 0) + IMAGE_LIKENESS else None
