"""A copy of an FCS file with the map added."""

import io
import re
from array import array
from collections.abc import Sequence
from typing import BinaryIO

import flowio
import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.fcs import linear_events, open_fcs
from tsne_cli.data.table import Column, Original, unique_names


def write_fcs(
    stream: BinaryIO, original: Original, chosen: Array | None, added: Sequence[Column]
) -> None:
    """The uncompensated events and their keywords, with a channel for each added number."""
    flow = open_fcs(original.open)
    events = linear_events(flow)[slice(None) if chosen is None else chosen]
    axes = [column.name for column in added if column.is_numeric]
    coordinates = np.column_stack([column.cells for column in added if column.is_numeric])
    detectors = [f"input_{name}" if name in axes else name for name in flow.pnn_labels]
    keywords = {k: v for k, v in flow.text.items() if v and not re.fullmatch(r"p\d+e|datatype", k)}
    for number, channel in flow.channels.items():
        decades, floor = channel["pne"]
        if decades and flow.data_type.upper() == "I":
            keywords[f"p{number}r"] = f"{floor * 10**decades:.0f}"
    for number in range(len(detectors) + 1, len(detectors) + len(axes) + 1):
        keywords[f"p{number}r"] = f"{np.nanmax(np.abs(coordinates)) + 1:.0f}"
    values = array("f", np.hstack([events, coordinates]).astype(np.float32).tobytes())
    content = io.BytesIO()
    markers = flow.pns_labels + [""] * len(axes)
    flowio.create_fcs(content, values, unique_names(detectors + axes), markers, keywords)
    stream.write(content.getbuffer())
