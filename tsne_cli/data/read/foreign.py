"""Formats that are not read. Each is named for what it is, with the way to convert it."""

import re
from collections.abc import Iterable

from tsne_cli.errors import TsneError

FROM_R = "In R, load it and export the table or matrix with write.csv()."
UNPACK = "Unpack it, and name the data file inside."
PICTURES = "Stack the pictures, or their embeddings, in one NPY file with a row for each."
AS_TABLE = "Export the table as CSV or Parquet."
GENOTYPES = "Make a table of samples with PLINK 2: their principal components, or allele counts."
TORCH = "a PyTorch file", "Save the tensor with numpy.save(path, tensor.numpy()) or safetensors."
MUDATA = "a MuData file (.h5mu)", 'Write one modality, as in mdata["rna"].write_h5ad(path).'
ZARR = "a zarr store", "Write it with anndata's write_h5ad, or an array with numpy.save."

# By how the file starts.
STARTS = {
    rb"[XAB]\n\0\0\0[\x02\x03]|A\n[23]\n\d+\n\d+\n": ("an R object (.rds)", FROM_R),
    rb"RD[XAB][23]\n": ("an R workspace (.RData, .rda)", FROM_R),
    rb"MATLAB 7\.3": ("a MATLAB 7.3 file", "In MATLAB, save it again with the option -v7."),
    rb"MuData": MUDATA,
    rb"##fileformat=VCF|BCF\x02": ("a VCF or BCF file of variants", GENOTYPES),
    rb"l\x1b\x01": ("a PLINK file of genotypes", GENOTYPES),
    rb"SQLite format 3": ("an SQLite database", AS_TABLE),
    rb"(?s).{8}DUCK[\x00-\x7f]\0\0\0": ("a DuckDB database", AS_TABLE),
    rb"\x89PNG": ("a PNG picture", PICTURES),
    rb"\xff\xd8\xff": ("a JPEG picture", PICTURES),
    rb"GIF8[79]a": ("a GIF picture", PICTURES),
    rb"II\*\0|MM\0\*": ("a TIFF picture", PICTURES),
    rb"%PDF-": ("a PDF document", AS_TABLE),
    rb"(?i)\s*<(\?xml|!doctype html|html)": ("an XML or HTML document", AS_TABLE),
    rb"(?s).{257}ustar[\0 ][0 ]": ("a tar archive", UNPACK),
    rb"7z\xbc\xaf|Rar!\x1a": ("a 7z or RAR archive", UNPACK),
    rb"\$FL[23]@": ("an SPSS file", "Convert it with pandas.read_spss and to_parquet."),
    rb"<stata_dta>|[n-s][\x01\x02]\x01\0": (
        "a Stata file",
        "Convert it with pandas.read_stata and to_parquet.",
    ),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": (
        "a SAS file",
        "Convert it with pandas.read_sas and to_parquet.",
    ),
    rb"Obj\x01|ORC[\x00-\x08\x0b\x0c\x0e-\x1f]": ("an Avro or ORC file", AS_TABLE),
    rb"CDF[\x01\x02\x05]": (
        "a netCDF file",
        "Open it with xarray, and save an array with numpy.save.",
    ),
    rb"\0\0[\x08-\x0e][\x01-\x04]\0": (
        "an IDX file, as MNIST comes in",
        "Read it with idx2numpy, and save it with numpy.save.",
    ),
    rb"\d+ \d+\n[^ \n]+ (?s:.)*[\x00-\x08\x0e-\x1f]": (
        "a binary word2vec file",
        "Convert it with gensim's save_word2vec_format(path, binary=False).",
    ),
    rb"\x80\x02\x8a\x0a\x6c\xfc\x9c": TORCH,
    rb"\x80[\x02-\x05]": (
        "a pickle, which can run code when it is opened",
        "Save the data as NPY, Parquet or CSV.",
    ),
}
# By a file in the archive or folder.
MEMBERS = {
    r"[^/]+/data\.pkl": TORCH,
    r"(.*/)?(\.zgroup|\.zarray|zarr\.json)": ZARR,
    r"word/document\.xml|ppt/presentation\.xml": ("a Word or PowerPoint document", AS_TABLE),
}
# By a path in the HDF5 file.
HDF5_PATHS = {
    "mod": MUDATA,
    "cell.names": ("an h5Seurat file", 'In R, use SeuratDisk::Convert(path, dest = "h5ad").'),
    "[^/]+/block0_items|[^/]+/_i_table": (
        "a pandas HDF5 store",
        "Convert it with pandas.read_hdf and to_parquet.",
    ),
}


def refuse_by_start(name: str, head: bytes) -> None:
    for magic, (what, remedy) in STARTS.items():
        if re.match(magic, head):
            raise _foreign(name, what, remedy)


def refuse_by_part(name: str, parts: Iterable[str], known: dict[str, tuple[str, str]]) -> None:
    for part in parts:
        for pattern, (what, remedy) in known.items():
            if re.fullmatch(pattern, part):
                raise _foreign(name, what, remedy)


def _foreign(name: str, what: str, remedy: str) -> TsneError:
    return TsneError(f"Cannot read {name}: it is {what}", remedy)
