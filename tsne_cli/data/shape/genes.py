"""The signs that a table has genes, proteins or taxa down its rows, and samples across."""

import re
from collections.abc import Sequence

import numpy as np

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.data.table import Column, Table
from tsne_cli.data.vocabulary import is_id_name
from tsne_cli.matrices import dense

IDS_SAMPLED, VALUES_SAMPLED = 500, 2000
ACCESSION = re.compile(
    r"""
    ENS[A-Z]*[GTP]\d{9,} | [NX][MPR]_\d{5,} | FBgn\d+ | WBGene\d+ | AT[1-5CM]G\d{5}
    | Y[A-P][LR]\d{3}[WC]                                        # genes and transcripts
    | \S+_at$ | ILMN_\d+ | A_\d\d_P\d+ | cg\d{8}                 # probes
    | ((sp|tr)\|)? ([OPQ]\d[A-Z\d]{3}\d | [A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2}) \b  # UniProt
    | (?i: (z?otu|asv|denovo|gene|protein|probe|taxon)([-_. ]?\d+$|:) | ([a-z]{3}-)?(mir|let)-\d )
    | [dk]__[A-Z] | [ACGT]{100} | chr\w+[-:_]\d+[-_]\d+          # taxa and regions
    """,
    re.VERBOSE,
)
# Large families, which make up a tenth of the named genes of a mammal.
GENE_FAMILY = re.compile(
    r"(?i)(RP[LS]|ZNF|ZFP|SLC|TMEM|CCDC|FAM|KRT|LINC|MRP[LS]|NDUF[A-Z]|ATP|EIF|RAB|CYP|ABC[A-G]"
    r"|ADAM|ANKRD|CD|IL|C\d+orf|CDK|MAPK|CX?C[LR]|COL|MMP|IFIT?|S100A|SOX|HOX[A-D]|FOX[A-Z]|WNT"
    r"|FGFR?|TNFR?SF|PSM[A-D]|HSP[A-H]|GPR|TRIM|USP|DDX|KIF|STAT|IRF|CASP)\d"
)
GENE_HEADING = re.compile(
    r"(?i)(?<![a-z])((ens|ensembl|entrez)?_?genes?(id|name|symbol)?|hgnc|hugo|entrez|ensembl"
    r"|transcripts?|proteins?|uniprot|probe(set)?s?(id)?|id_ref|otus?(id)?|asvs?|tax(on|a|onomy)"
    r"|clade|mirna|metabolites?|feature.?id)(?![a-z])"
)
SAMPLE_NAME = re.compile(
    r"(?i)(sample|patient|subject|donor|cell)[-_. ]?\d+$"
    r"|(GSM|[SED]R[RXS]|SAMN)\d{5}|TCGA[-.]|GTEX[-.]|.*\.bam$"
)
# Samples rank the genes alike. Different measurements of one gene do not.
AGREEMENT = 0.75


def names_genes(column: Column) -> bool:
    if column.is_numeric and not is_id_name(column.name):
        return False
    cells = [
        cell.strip()
        for cell in column.cells[sample_rows(len(column.cells), IDS_SAMPLED)].astype(str)
    ]
    if not differ(column):
        return False
    accessions, families = (
        np.mean([bool(pattern.match(cell)) for cell in cells])
        for pattern in (ACCESSION, GENE_FAMILY)
    )
    kinds = {found[1].upper() for cell in cells if (found := GENE_FAMILY.match(cell))}
    is_named_so = column.named and GENE_HEADING.search(column.name)
    return bool(is_named_so or accessions > 0.5 or (families > 0.02 and len(kinds) >= 3))


def differ(column: Column) -> bool:
    """Whether a column names its rows. A few genes share a symbol, or have none."""
    cells = column.cells[: 10 * VALUES_SAMPLED].tolist()
    return len(set(cells)) >= 0.7 * len(cells)


def columns_agree(table: Table, columns: Sequence[Column]) -> bool:
    """Whether every column ranks the rows much as the others do together."""
    values = dense(table.gather(columns, sample_rows(table.rows, VALUES_SAMPLED)))
    ranks = np.stack([_ranks(column) for column in np.nan_to_num(values, nan=-np.inf).T])
    others = ranks.sum(axis=0) - ranks
    products, lengths = (
        np.vecdot(ranks, others),
        np.vecdot(ranks, ranks) * np.vecdot(others, others),
    )
    return bool((products > AGREEMENT * np.sqrt(lengths)).all())


def _ranks(values: Array) -> Array:
    """Centred, with ties sharing their mean."""
    ordered = np.sort(values)
    return ordered.searchsorted(values) + ordered.searchsorted(values, "right") - float(len(values))
