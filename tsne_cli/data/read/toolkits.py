"""The formats of other toolkits, each through its library: ARFF, libsvm, MATLAB and safetensors."""

import io
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.npy import ArrayHeader, array_column, as_csr, bundle_table
from tsne_cli.data.read.source import Source
from tsne_cli.data.read.text.dialect import as_utf8
from tsne_cli.data.table import Column, Table, matrix_table, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.matrices import dense
from tsne_cli.settings import Reading

# A fuller matrix is a table of measurements, whose columns may differ in unit.
SPARSE_SHARE = 0.25
QUOTED = re.compile(r"""(?<![^\s,{])(['"])(\\.|(?!\1)[^\\\n])+\1(?![^\s,}])""")


def read_arff(source: Source, reading: Reading) -> Table:
    from scipy.io.arff import loadarff

    text = as_utf8(source.name, source.read(), reading.encoding).decode()
    if re.search(r"(?im)^@attribute\s.*\s(string|relational)\s*$|^\{\s*\d+ ", text):
        raise TsneError(
            f"Cannot read {source.name}: it is ARFF with sparse rows, or free text or bags",
            "Save it as CSV, with Weka or the package liac-arff.",
        )
    # SciPy guesses the quotes from the first row, and takes neither accents nor ", ".
    text = QUOTED.sub(lambda found: _as_one_word(found[0][1:-1]), text)
    escaped = re.sub(r"[ \t]*,[ \t]*", ",", text).encode("ascii", "xmlcharrefreplace").decode()
    records, header = loadarff(io.StringIO(escaped, newline=None))

    def column(name: str, values: Array) -> Column:
        if values.dtype.kind != "S":
            return array_column(name, values)
        cells = [unescape(cell.decode()) for cell in values.tolist()]
        return Column(name, text=text_array(cells), is_nominal=True)

    names = unique_names(unescape(name) for name in header.names())
    columns = [column(name, records[key]) for name, key in zip(names, header.names(), strict=True)]
    return Table(source.name, "ARFF", len(records), columns)


def _as_one_word(text: str) -> str:
    return re.sub(r"\\?([^\w?.+-])", lambda found: f"&#{ord(found[1])};", text)


def read_libsvm(source: Source, reading: Reading) -> Table:
    from sklearn.datasets import load_svmlight_file

    text = as_utf8(source.name, source.read(), reading.encoding)
    # A file without a feature 0 would otherwise shift against one that has it.
    matrix, targets = load_svmlight_file(io.BytesIO(text), zero_based=True, multilabel=True)
    matrix = as_csr(source.name, matrix)
    first = 0 if matrix[:, :1].sum() else 1
    matrix, names = matrix[:, first:], [f"column_{n}" for n in range(first, matrix.shape[1])]
    if matrix.size > SPARSE_SHARE * np.prod(matrix.shape):
        matrix = dense(matrix)
    if all(len(each) == 1 for each in targets):
        target = Column("label", "metadata", numbers=np.ravel(targets))
    else:
        joined = [" ".join(f"{label:g}" for label in each) for each in targets]
        target = Column("label", "metadata", text=text_array(joined))
    return matrix_table(source.name, "libsvm", matrix, feature_names=names, beside=[target])


def read_matlab(source: Source, reading: Reading) -> Table:
    from scipy.io import loadmat

    def arrays(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in variables.items():
            if isinstance(value, dict):
                yield from arrays(value, f"{prefix}{key}.")
            elif getattr(value, "ndim", 0) and value.dtype != object:
                yield prefix + key, value
            elif getattr(value, "ndim", 0) and all(isinstance(each, str) for each in value.flat):
                yield prefix + key, value.astype(str)

    content: Any = io.BytesIO(source.read())
    found = dict(arrays(loadmat(content, simplify_cells=True)))
    return _bundle(source, "MATLAB", found, reading)


def read_safetensors(source: Source, reading: Reading) -> Table:
    from safetensors import deserialize

    def array(tensor: dict[str, Any]) -> Array:
        kind, data = tensor["dtype"], tensor["data"]
        if kind == "BF16":  # NumPy lacks it. It is the upper half of a float32.
            values = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
        elif plain := re.fullmatch(r"([FIU])(\d+)|BOOL", kind):
            code = f"<{plain[1].lower()}{int(plain[2]) // 8}" if plain[1] else "?"
            values = np.frombuffer(data, code)
        else:
            raise TsneError(f"{source.name} holds numbers of type {kind}", "Save them as F32.")
        return values.reshape(tensor["shape"])

    tensors = {key: array(tensor) for key, tensor in sorted(deserialize(source.read()))}
    return _bundle(source, "safetensors", tensors, reading)


def _bundle(source: Source, format: str, arrays: dict[str, Any], reading: Reading) -> Table:
    headers = {key: ArrayHeader(array.shape, array.dtype) for key, array in arrays.items()}
    return bundle_table(source.name, format, headers, arrays.__getitem__, reading)
