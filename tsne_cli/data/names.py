"""What a column's name gives away."""

import re
from functools import lru_cache

CLASS_WORDS = frozenset(
    "label labels class classes classe klasse clase target species celltype category diagnosis "
    "outcome annotation variety cultivar digit".split()
)
GROUP_WORDS = frozenset(
    "cluster clusters leiden louvain group type quality condition treatment genotype phenotype "
    "subtype segment status genre topic survived churn population".split()
)
DESIGN_WORDS = frozenset("batch donor patient subject replicate plate fold split".split())
CODE_WORDS = frozenset("id idx code name no number num index encoded".split())
COUNT_WORDS = frozenset("n num number count counts total age years score per".split())
ID_WORDS = frozenset("id ids uuid guid barcode barcodes zip zipcode postcode phone".split())
ID_NAMES = frozenset(
    "index idx row rows rowid rowname rownames rownumber no nr sno slno serial serialno key "
    "sample samplenumber sampleno samplecodenumber name event eventnumber obs case record "
    "level0 indexlevel0".split()
)
CALENDAR_NAMES = frozenset("month day hour minute weekday week quarter".split())
MOMENT_WORDS = frozenset("date datetime timestamp".split())

WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
GLUED_ID = re.compile(r"(user|customer|patient|sample|subject|cell|item|product|passenger)id")
UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1", re.IGNORECASE)
COORDINATE = re.compile(
    r"(?<![a-z])((t|vi|bh|opt|fit?|fi-t)[-_. ]?sne|umap|densmap|pacmap|trimap|phate)"
    r"[-_. ]?(dim)?[-_. ]?([0-3xyz](?![a-z])|$)",
    re.IGNORECASE,
)
COMPONENT = re.compile(r"(x_)?(pc|pca|pcoa|comp|component)[-_. ]?\d+", re.IGNORECASE)
SCATTER = re.compile(r"(v|b|r|uv)?[-_ ]?(fsc?|ssc?)\d?([-_. ]+(\w+[-_. ])?(a|h|w|lin|log|area|"
                     r"height|width|int|tof|peak))\b.*|[fs]sc", re.IGNORECASE)  # fmt: skip
MASS_CHANNEL = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]\b|^\d{2,3}[A-Z][a-z]?_")
INSTRUMENT = re.compile(
    r"time|hdr-t|(event|cell)[_ ]?length|center|offset|width|residual|file[_ ]?(num|number)"
    r"|event ?#?|bead[_ ]?dist|bc_separation_dist|mahalanobis_dist",
    re.IGNORECASE,
)
BARCODE = re.compile(r"(?<![A-Z])[ACGT]{12,}(?![A-Z])")


@lru_cache(maxsize=256)
def words(name: str) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `Patient id` are all (patient, id)."""
    return tuple(word.casefold() for word in WORD.findall(name))


def label_rank(name: str) -> int:
    """3 for a name like `species`, 2 like `cluster`, 1 like `batch`, and otherwise 0."""
    parts = words(name)
    if not parts or parts[0] in COUNT_WORDS:
        return 0
    if len(parts) > 1 and parts[-1] in CODE_WORDS:
        parts = parts[:-1]
    if parts[-1] in CLASS_WORDS or "".join(parts[-2:]) == "celltype":
        return 3
    if parts[-1] in GROUP_WORDS or parts[0] in ("leiden", "louvain") or parts == ("y",):
        return 2
    return int(len(parts) == 1 and parts[0] in DESIGN_WORDS)


def is_id_name(name: str) -> bool:
    parts = words(name)
    glued = "".join(parts)
    return (
        name == "#"
        or glued in ID_NAMES
        or bool(GLUED_ID.fullmatch(glued))
        or (bool(parts) and (parts[-1] in ID_WORDS or parts[0] in ("id", "zip")))
    )


def is_heading(cell: str) -> bool:
    """Whether a cell reads as a column's name, not as one of its values."""
    return len(words(cell)) <= 2 and (label_rank(cell) == 3 or is_id_name(cell))


def is_ambiguous_id(name: str) -> bool:
    return "".join(words(name)) in ("no", "key", "event", "case", "record", "rows", "obs")
