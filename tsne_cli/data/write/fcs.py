"""A copy of an FCS file with the map added.

FlowIO's writer would lose any keyword with a slash, so the keywords are copied as they are stored.
"""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.fcs import is_logarithmic, linear_events, linear_range, open_fcs
from tsne_cli.data.table import Column, Original, unique_names

HEADER_BYTES = 58
# The header has eight digits for an offset. Past that, only the keywords give it.
LARGEST_OFFSET = 99_999_999
SEGMENTS = ("BEGINSTEXT", "ENDSTEXT", "BEGINDATA", "ENDDATA")


def write_fcs(
    stream: BinaryIO, original: Original, chosen: Array | None, added: Sequence[Column]
) -> None:
    """The uncompensated events and their keywords, with a channel for each added number."""
    flow = open_fcs(original.open)
    axes = [column for column in added if column.is_numeric]
    events = linear_events(flow, original.open)[slice(None) if chosen is None else chosen]
    events = np.column_stack([events, *(axis.cells.astype(events.dtype) for axis in axes)])
    with original.open() as source:

        def segment(start: int, stop: int) -> bytes:
            source.seek(start)
            return source.read(stop - start + 1) if 0 < start < stop else b""

        stored = segment(flow.header["text_start"], flow.header["text_stop"])
        more = segment(*(int(flow.text.get(key.lower(), "").strip() or 0) for key in SEGMENTS[:2]))
    keywords = _describe(flow, events, [axis.name for axis in axes])
    # Offsets have a fixed width, so the text's length does not depend on them.
    start = HEADER_BYTES + len(_text(stored, keywords | dict.fromkeys(SEGMENTS, f"{0:020}")))
    data = start + len(more), start + len(more) + events.nbytes - 1
    offsets = (*((start, data[0] - 1) if more else (0, 0)), *data)
    keywords |= {key: f"{offset:020}" for key, offset in zip(SEGMENTS, offsets, strict=True)}
    places = HEADER_BYTES, start - 1, *(data if data[1] <= LARGEST_OFFSET else (0, 0)), 0, 0
    header = f"FCS{max(flow.version, '3.1')}    " + "".join(f"{place:8}" for place in places)
    stream.write(header.encode() + _text(stored, keywords) + more)
    stream.write(events.astype(events.dtype.newbyteorder("<"), copy=False).tobytes())


def _describe(flow: Any, events: Array, axes: list[str]) -> dict[str, str]:
    """The standard keywords that change. An empty one is dropped."""
    keywords: dict[str, Any] = {
        **dict.fromkeys(("BEGINANALYSIS", "ENDANALYSIS", "NEXTDATA"), 0),
        "BYTEORD": "1,2,3,4",
        "DATATYPE": "F" if events.itemsize == 4 else "D",
        "MODE": "L",
        "PAR": events.shape[1],
        "TOT": len(events),
    }
    names = unique_names([f"input_{n}" if n in axes else n for n in flow.pnn_labels] + axes)
    for number, name in enumerate(names, 1):
        own: dict[str, Any] = {"B": 8 * events.itemsize, "E": "0,0", "DATATYPE": ""}
        if number > flow.channel_count:
            own |= {
                "N": name,
                "R": f"{np.nanmax(np.abs(events[:, number - 1]), initial=0) + 1:.0f}",
            }
        elif flow.pnn_labels[number - 1] in axes:
            own |= {"N": name}
        elif is_logarithmic(flow, number):
            own |= {"R": f"{linear_range(flow, number):.0f}", "G": ""}
        keywords |= {f"P{number}{key}": value for key, value in own.items()}
    return {key: str(value) for key, value in keywords.items()}


def _text(stored: bytes, keywords: dict[str, str]) -> bytes:
    """The stored keywords with these replaced. Within a word, the delimiter is doubled."""
    mark = stored[:1]
    word = b"(?:[^%b]|%b{2})+" % (re.escape(mark), re.escape(mark))
    words = re.findall(word, stored[1:])
    replaced = {f"${key}".encode() for key in keywords}
    pairs = [
        pair
        for pair in zip(words[::2], words[1::2], strict=False)
        if pair[0].upper() not in replaced
    ]
    pairs += [
        (f"${key}".encode(), value.encode().replace(mark, 2 * mark))
        for key, value in keywords.items()
        if value
    ]
    return mark + b"".join(key + mark + value + mark for key, value in pairs)
