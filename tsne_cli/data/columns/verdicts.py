"""A column's role, with the reason for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from tsne_cli.data.dataset import Role
from tsne_cli.data.table import Column


class Rank(IntEnum):
    """How likely a label a column is, from the least."""

    NONE = auto()
    CODE = auto()
    TEXT = auto()
    FIRST_OUTCOME = auto()
    QUALIFIED_GROUP = auto()
    """A name such as `marital_status`, which is as often a predictor's."""
    LAST_OUTCOME = auto()
    GROUP = auto()
    NAMED_OUTCOME = auto()
    CLASS = auto()
    AS_IN_MODEL = auto()


@dataclass(frozen=True, slots=True)
class Verdict:
    role: Role
    reason: str
    rank: Rank = Rank.NONE
    advice: str | None = None
    """The options that change it, if not the usual ones for its role."""
    is_category: bool = False
    """Whether it has levels, and no amounts."""
    is_private: bool = False
    """Whether the user left it out."""


FEATURE = Verdict("feature", "numbers")
EMPTY, BLANK = Verdict("carried", "empty"), Verdict("ignored", "empty")


def likeliest_label(
    verdicts: dict[Column, Verdict], favoured: Sequence[Column] = ()
) -> Column | None:
    """Of the possible labels: a `favoured` one, then by rank, then the table's last column."""
    labels = [column for column, verdict in verdicts.items() if verdict.role == "label"]
    last = next(reversed(verdicts), None)
    return max(labels, key=lambda c: (c in favoured, verdicts[c].rank, c is last), default=None)
