"""Which categories are features, and their levels as numbers."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array, factorize
from tsne_cli.data.columns.labels import plain_spelling, read_classes
from tsne_cli.data.columns.verdicts import Rank, Verdict
from tsne_cli.data.notation import Notation
from tsne_cli.data.table import Column
from tsne_cli.data.vocabulary import CLUSTER_WORDS, words_in
from tsne_cli.mentions import option
from tsne_cli.text import natural

WEAK_RANKS = (Rank.TEXT, Rank.QUALIFIED_GROUP)
# A column that is taken for a category by hand must still repeat its values.
MOST_LEVELS_PER_ROW = 0.7


class Encoded(NamedTuple):
    codes: Column
    """Each row's place among the levels. The `unseen` ones all come after them."""
    levels: list[str]
    unseen: list[str]


def as_category(chooser: str) -> Verdict:
    return Verdict("feature", chooser, advice=option("categorical"), is_category=True)


def repeats(column: Column) -> bool:
    cells = column.as_text().tolist()
    return len(set(cells)) <= MOST_LEVELS_PER_ROW * len(cells)


def possible_categories(verdicts: dict[Column, Verdict], takes_all: bool) -> list[Column]:
    """An outcome, a batch or a set of clusters is no predictor, unless all are asked for."""
    return [
        column
        for column, verdict in verdicts.items()
        if verdict.role == "label"
        and verdict.is_category
        and (takes_all or _is_predictor(column, verdict.rank))
    ]


def _is_predictor(column: Column, rank: Rank) -> bool:
    is_group = rank is Rank.GROUP and not CLUSTER_WORDS.intersection(words_in(column.name))
    return column.origin == "table" and (rank in WEAK_RANKS or is_group)


def encode(
    column: Column, chosen: Array | None, levels: list[str] | None, notation: Notation
) -> Encoded:
    """The levels are a model's, or else those of the chosen rows."""
    names, codes = factorize(read_classes(column, notation)[0])
    present = [names[code] for code in np.unique(codes if chosen is None else codes[chosen])]
    levels = sorted(filter(None, present), key=natural) if levels is None else levels
    places: dict[str, float] = {plain_spelling(level): place for place, level in enumerate(levels)}
    places |= {level: place for place, level in enumerate(levels)} | {"": np.nan}
    place_of = {
        name: places.get(name, places.get(plain_spelling(name), len(levels))) for name in names
    }
    numbers = np.array(list(place_of.values()), np.float32)[codes]
    unseen = [name for name in present if place_of[name] == len(levels)]
    return Encoded(Column(column.name, numbers=numbers, is_nominal=True), levels, unseen)
