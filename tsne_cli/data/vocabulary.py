"""What a column's name gives away."""

import re
from enum import Enum, auto
from functools import lru_cache


class Hint(Enum):
    """How strongly a name suggests a label."""

    CLASS = auto()
    GROUP = auto()
    DESIGN = auto()


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLASS_WORDS = _vocabulary(
    "label labels class classes cls classe klasse clase target targets species celltype category "
    "diagnosis outcome annotation variety cultivar digit"
)
CLUSTER_WORDS = _vocabulary("cluster clusters leiden louvain")
GROUP_WORDS = CLUSTER_WORDS | _vocabulary(
    "group type quality condition treatment genotype phenotype "
    "subtype segment status genre topic survived churn churned population response result"
)
LOOSE_GROUP_WORDS = _vocabulary("status type group quality condition result response")
DESIGN_WORDS = _vocabulary("batch donor patient subject replicate plate fold split")
BATCH_NAMES = _vocabulary(
    "batch donor patient subject individual replicate plate sample origident run lane library "
    "chemistry technology platform dataset study"
)
CODE_WORDS = _vocabulary("id idx code name no number num index encoded train test")
COUNT_WORDS = _vocabulary("n num number count counts total age years score per rooms children")
ID_WORDS = _vocabulary("id ids uuid guid barcode barcodes zipcode postcode")
# NO is also a gas, and a key a musical one.
DOUBTFUL_ID_NAMES = _vocabulary("no key event case record rows obs phone")
ID_NAMES = DOUBTFUL_ID_NAMES | _vocabulary(
    "index idx row rowid rowname rownames rownumber nr sno slno serial serialno serialnumber "
    "sample samplenumber sampleno samplecodenumber name eventnumber level0 indexlevel0 zip "
    "userid customerid patientid sampleid subjectid cellid itemid productid passengerid"
)
CALENDAR_NAMES = _vocabulary("year yr month day hour minute weekday dayofweek week quarter")
MOMENT_WORDS = _vocabulary("date datetime timestamp")

MAP_KEY = "X_tsne"

WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
UNNAMED = re.compile(r"(?i)Unnamed: \d+(\.\d+)?|\.\.\.1")
COORDINATE = re.compile(
    r"(?i)(?<![a-z])((t|vi|bh|opt|fit?|fi-t)[-_. ]?sne|umap|densmap|pacmap|trimap|phate)"
    r"[-_. ]?(dim)?[-_. ]?([0-3xyz](?![a-z])|$)"
)
COMPONENT = re.compile(r"(?i)(x_)?(pc|pca|pcoa|comp|component)[-_. ]?\d+")
BARCODE = re.compile(r"(?<![A-Z])[ACGT]{12,}(?![A-Z])")


@lru_cache(maxsize=256)
def words_in(name: str) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `Patient id` are all (patient, id)."""
    return tuple(word.casefold() for word in WORD.findall(name))


def label_hint(name: str) -> Hint | None:
    """CLASS for a name like `species`, GROUP for one like `cluster`, DESIGN for `batch`."""
    parts = words_in(name)
    if not parts or parts[0] in COUNT_WORDS:
        return None
    is_coded = len(parts) > 1 and parts[-1] in CODE_WORDS
    parts = parts[:-1] if is_coded else parts
    if parts[-1] in CLASS_WORDS or parts[-2:] == ("cell", "type"):
        return Hint.CLASS
    if parts[-1] in GROUP_WORDS or parts[0] in ("leiden", "louvain") or parts == ("y",):
        return Hint.GROUP
    return Hint.DESIGN if len(parts) == 1 and parts[0] in DESIGN_WORDS and not is_coded else None


def is_batch_name(name: str) -> bool:
    """`batch`, `donor_id` or Seurat's `orig.ident`, but not `batch_size`."""
    parts = words_in(name)
    parts = parts[:-1] if len(parts) > 1 and parts[-1] in CODE_WORDS else parts
    return "".join(parts) in BATCH_NAMES or parts[-1:] == ("batch",)


def is_id_name(name: str) -> bool:
    parts = words_in(name)
    if not parts:
        return name == "#"
    starts_with_id = parts[0] == "id" and not parts[-1].isdigit()
    return "".join(parts) in ID_NAMES or parts[-1] in ID_WORDS or starts_with_id


def is_heading(cell: str) -> bool:
    """Whether a cell reads as a column's name, not as one of its values."""
    is_plain = len(words_in(cell)) <= 2 and not re.search(r"\d", cell)
    return is_plain and (label_hint(cell) is Hint.CLASS or is_id_name(cell))


MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_OR_TIME = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}|\d\d?:\d\d|\d{{4}}-\d\d$|\d\d?[- ]{MONTH}[- ,]+\d\d"
    rf"|{MONTH} \d\d?,? \d{{4}}",
    re.IGNORECASE,
)


def is_count_name(name: str) -> bool:
    """`n_visits`, or any plural, such as `cylinders`."""
    words = words_in(name)
    return bool(COUNT_WORDS.intersection(words) or (words and re.search("[^siua]s$", words[-1])))
