"""Matrix Market files, alone or with the barcodes and genes of a 10x folder."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tsne_cli.data.read.npy import as_csr
from tsne_cli.data.read.source import (
    Source,
    choose_key,
    naming_damage,
    open_source,
    other_keys,
    swapped_because,
)
from tsne_cli.data.read.text.dialect import as_utf8
from tsne_cli.data.table import (
    FEWEST_GENES,
    Column,
    Table,
    as_floats,
    check_shape,
    matrix_table,
    text_array,
)
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix, values_of
from tsne_cli.mentions import option
from tsne_cli.settings import Reading

PARTS = {
    "matrix": ("matrix.mtx",),
    "barcodes": ("barcodes.tsv",),
    "genes": ("features.tsv", "genes.tsv"),
}
GENE_EXPRESSION = "Gene Expression"
CELL_RANGER_MARK = b"%metadata_json:"


def companion_files(path: Path) -> dict[str, Path]:
    """The files of the 10x triple in a folder, or of the one that a matrix file belongs to."""
    if path.is_dir():
        matrices = sorted(path.glob("[!.]*matrix.mtx*")) or sorted(path.glob("matrix.mtx*"))
        if len({matrix.name.partition("matrix.mtx")[0] for matrix in matrices}) != 1:
            return {}
        path = matrices[0]
    # GEO puts a sample's name before each of the three.
    prefix, found, _ = path.name.partition("matrix.mtx")
    return {
        part: file
        for part, stems in PARTS.items()
        for stem in stems
        for suffix in (".gz", "")
        if found and (file := path.with_name(prefix + stem + suffix)).is_file()
    }


def read_10x_folder(folder: Path, reading: Reading) -> Table:
    files = companion_files(folder)
    if absent := [stems[0] for part, stems in PARTS.items() if part not in files]:
        raise TsneError(
            f"{folder} is a folder, but not one 10x sample: it needs {', '.join(absent)}",
            "Name a data file, or the folder that holds matrix.mtx, barcodes.tsv and features.tsv.",
        )
    source = open_source(str(files["matrix"]))
    with naming_damage(source.name, "Matrix Market file"):
        return replace(_read_10x(source, files, reading), name=str(folder))


def read_matrix_market(source: Source, reading: Reading) -> Table:
    if (files := companion_files(Path(source.name))).keys() == PARTS.keys():
        return _read_10x(source, files, reading)
    matrix = _read_matrix(source)
    table = partial(matrix_table, source.name, "Matrix Market")
    if reading.transpose is None and CELL_RANGER_MARK in source.head():
        note = swapped_because("Cell Ranger stores genes by cells")
        return table(_compressed(source, matrix.T), kind="counts", notes=[note])
    matrix = _compressed(source, matrix)
    if reading.transpose is None and _has_features_down(matrix):
        raise TsneError(
            f"{source.name} may hold genes or words down its rows, whose totals differ far more "
            "than its columns' do",
            f"Add {option('transpose', True)} to map the columns, "
            f"or {option('transpose', False)} to map the rows.",
        )
    return table(matrix)


def _has_features_down(matrix: AnyMatrix) -> bool:
    """Among counts, the totals of genes span orders of magnitude, and those of cells do not."""
    values = values_of(matrix)
    if matrix.shape[0] < FEWEST_GENES or values.min(initial=0) < 0 or (values[:1000] % 1).any():
        return False
    across, down = (np.log1p(matrix.sum(axis=axis)).std() for axis in (0, 1))
    return bool(down > max(1, 1.5 * across))


def cells_table(
    name: str,
    format: str,
    counts: AnyMatrix,
    barcodes: Sequence[str],
    genes: Sequence[str],
    types: Sequence[str],
    key: str | None,
) -> Table:
    """Cells by genes. Antibody and guide counts are on other scales, so one type is read."""
    if counts.shape != (len(barcodes), len(genes)):
        raise TsneError(
            f"{name} has {counts.shape[0]:,} cells and {counts.shape[1]:,} genes, "
            f"but {len(barcodes):,} barcodes and {len(genes):,} gene names",
            "Use the files of one sample.",
        )
    choices = list(dict.fromkeys(types))
    default = GENE_EXPRESSION if GENE_EXPRESSION in choices else choices[0]
    chosen = choose_key(name, key, choices, default)
    if len(choices) > 1:
        kept = np.flatnonzero(np.array(types) == chosen)
        counts, genes = counts[:, kept], [genes[index] for index in kept.tolist()]
    beside = [Column("barcode", "names", text=text_array(barcodes))]
    table = matrix_table(name, format, counts, feature_names=genes, beside=beside)
    return replace(table, kind="counts", notes=other_keys(chosen, choices))


def _read_10x(source: Source, files: dict[str, Path], reading: Reading) -> Table:
    barcodes, genes = (_read_lines(files[part], reading) for part in ("barcodes", "genes"))
    matrix = _read_matrix(source)
    # Other tools write the same three files with the cells down the rows.
    matrix = (
        matrix if matrix.shape == (len(barcodes), len(genes)) != matrix.shape[::-1] else matrix.T
    )
    return cells_table(
        source.name,
        "10x counts",
        _compressed(source, matrix),
        [cells[0] for cells in barcodes],
        [cells[:2][-1] for cells in genes],
        [cells[2] if len(cells) > 2 else GENE_EXPRESSION for cells in genes],
        reading.key,
    )


def _read_lines(path: Path, reading: Reading) -> list[list[str]]:
    text = as_utf8(str(path), open_source(str(path)).read(), reading.encoding).decode()
    return [line.split("\t") for line in text.splitlines() if line]


def _read_matrix(source: Source) -> Any:
    from scipy.io import mminfo, mmread

    content = source.read()
    rows, columns, entries, storage, field, _ = mminfo(io.BytesIO(content))
    shape = sorted((rows, columns), reverse=True)  # It may yet be turned.
    check_shape(source.name, shape[0], shape[1], 32 * entries if storage == "coordinate" else None)
    if entries > len(content):
        raise EOFError(f"it announces {entries:,} entries in {len(content):,} bytes")
    if field == "complex":
        raise TsneError(f"{source.name} holds complex numbers", "Save their magnitudes instead.")
    return mmread(io.BytesIO(content.rstrip() + b"\n"), spmatrix=False)


def _compressed(source: Source, matrix: Any) -> AnyMatrix:
    return as_floats(matrix) if isinstance(matrix, np.ndarray) else as_csr(source.name, matrix)
