"""JSON Lines, and JSON that is one list of records or of rows."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tsne_cli.data.readers.dialect import as_utf8, lines_of
from tsne_cli.data.source import Source
from tsne_cli.data.table import SMALLER_HINT, Column, Table, check_shape, text_array, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.memory import require_memory
from tsne_cli.settings import Settings

# Numbers stay as they were typed, and are read like those of any other text file.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json(source: Source, settings: Settings) -> Table:
    name = source.name
    require_memory(8 * source.size, f"Reading {name}", SMALLER_HINT)
    content = as_utf8(name, source.read(), settings.reading.encoding)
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
    table = Table(name, "JSON", len(lines), columns)
    is_lines = len(set(lines)) > 1
    return (
        replace(table, description="JSON Lines", line_of=lines.__getitem__) if is_lines else table
    )


def _records(name: str, content: bytes) -> Iterator[tuple[int, Any]]:
    first = next(line for line in lines_of(content) if line.strip()).strip()
    is_lines = first.endswith(("}", "]")) and len(first.encode()) < len(content.strip())
    documents = enumerate(lines_of(content), start=1) if is_lines else [(1, content.decode())]
    for line, document in documents:
        if not document.strip():
            continue
        try:
            value = DECODER.decode(document)
        except json.JSONDecodeError as error:
            raise TsneError(
                f"{name}, line {line + (0 if is_lines else error.lineno - 1)}: truncated or corrupt JSON ({error.msg})",
                "Fix the line, or export the file again.",
            ) from error
        for record in value if isinstance(value, list) and not is_lines else [value]:
            if not isinstance(record, dict | list) or not (is_lines or isinstance(value, list)):
                raise TsneError(
                    f"{name}, line {line}: this JSON is not a series of records",
                    "Write one object for each row, on a line each or in one list.",
                )
            yield line, record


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
        return f"[{', '.join(_cell(item) or 'NaN' for item in value)}]"
    return "" if value is None else json.dumps(value)
