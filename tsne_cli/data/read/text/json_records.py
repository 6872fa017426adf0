"""JSON Lines, and JSON that is one list of records or of rows."""

import json
from collections.abc import Iterator
from typing import Any

from tsne_cli.data.read.source import Source
from tsne_cli.data.read.text.dialect import as_utf8, lines_of
from tsne_cli.data.read.text.layout import COMMENT_MARKS
from tsne_cli.data.table import Column, Table, check_shape, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.memory import SMALLER_HINT, require_memory
from tsne_cli.settings import Reading

# Numbers stay as they were typed, and are read like those of any other text file.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json(source: Source, reading: Reading) -> Table:
    name = source.name
    require_memory(8 * source.size, f"Reading {name}", SMALLER_HINT)
    content = as_utf8(name, source.read(), reading.encoding)
    lines: list[int] = []
    cells: dict[str, dict[int, str]] = {}
    are_objects = True
    for row, (line, record) in enumerate(_records(name, content)):
        lines.append(line)
        are_objects = isinstance(record, dict)
        fields = record if are_objects else {f"column_{i}": v for i, v in enumerate(record, 1)}
        for key, cell in _flatten(fields):
            cells.setdefault(key, {})[row] = cell
    check_shape(name, len(lines), len(cells))
    columns = [
        Column(
            key, text=text_array([own.get(row, "") for row in range(len(lines))]), named=are_objects
        )
        for key, own in zip(unique_names(cells), cells.values(), strict=True)
    ]
    if len(set(lines)) > 1:
        return Table(name, "JSON Lines", len(lines), columns, line_of=lines.__getitem__)
    return Table(name, "JSON", len(lines), columns)


def _records(name: str, content: bytes) -> Iterator[tuple[int, Any]]:
    """Each record, and the line on which its document starts."""
    lines = [
        (number, line)
        for number, line in enumerate(lines_of(content), start=1)
        if line.strip() and not line.startswith(COMMENT_MARKS)
    ]
    if len(lines) > 1 and lines[0][1].rstrip().endswith(("}", "]")):
        records = ((number, _decode(name, number, line)) for number, line in lines)
    else:
        whole = _decode(name, lines[0][0], "".join(line for _, line in lines))
        records = ((lines[0][0], item) for item in (whole if isinstance(whole, list) else [None]))
    for number, record in records:
        if not isinstance(record, dict | list):
            raise TsneError(
                f"{name}, line {number}: this JSON is not a series of records",
                "Write one object for each row, on a line each or in one list.",
            )
        yield number, record


def _decode(name: str, first_line: int, document: str) -> Any:
    try:
        return DECODER.decode(document.rstrip())
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise TsneError(
            f"{name}, line {line}: truncated or corrupt JSON ({error.msg})",
            "Fix the line, or export the file again.",
        ) from error


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        items = (item if isinstance(item, str) else _cell(item) or "NaN" for item in value)
        return f"[{', '.join(items)}]"
    return "" if value is None else json.dumps(value)
