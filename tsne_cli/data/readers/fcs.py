"""FCS files from flow and mass cytometers: reading with compensation, and copying with the map."""

import io
import re
import warnings
from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import flowio
import numpy as np
from numpy.typing import NDArray

from tsne_cli.data import names
from tsne_cli.data.source import Source
from tsne_cli.data.table import Column, Original, Table, check_shape, unique_names
from tsne_cli.errors import TsneError
from tsne_cli.matrices import Array
from tsne_cli.settings import Settings

SPILLOVER_KEYWORDS = ("spillover", "spill")
MASS_CYTOMETERS = re.compile(r"cytof|helios|dvs|fluidigm", re.IGNORECASE)


def read_fcs(source: Source, settings: Settings) -> Table:
    check_shape(source.name, 1, 1, 6 * source.size)
    flow = _open(source)
    events = _linear_events(flow)
    detectors: list[str] = flow.pnn_labels
    is_mass = MASS_CYTOMETERS.search(flow.text.get("cyt", "")) or names.are_mass_channels(detectors)
    description = f"FCS {flow.version}"
    spillover = next(filter(None, map(flow.text.get, SPILLOVER_KEYWORDS)), None)
    if spillover and settings.preparing.compensate:
        description += ", compensated" * _compensate(source.name, events, detectors, spillover)
    columns = [
        Column(name, numbers=events[:, slot], slot=slot, aliases=_marker_names(marker))
        for slot, (name, marker) in enumerate(
            zip(unique_names(detectors), flow.pns_labels, strict=True)
        )
    ]
    table = Table(source.name, description, len(events), columns, events)
    if int(flow.text.get("nextdata", 0)):
        table.notes.append("read the first of the file's data sets")
    original = Original("fcs", partial(_copy_with_map, source))
    return replace(table, kind="mass" if is_mass else "flow", original=original)


def _open(source: Source) -> Any:
    with source.open() as stream, warnings.catch_warnings(action="ignore"):
        # Many instruments end their data one byte late, which does no harm.
        return flowio.FlowData(stream, ignore_offset_error=True, nextdata_offset=0)


def _linear_events(flow: Any) -> Array:
    """The stored values, with logarithmic amplifiers undone."""
    events: Array = flow.as_array(preprocess=False)
    if len(events) != flow.event_count:
        raise EOFError(f"it announces {flow.event_count:,} events and has {len(events):,}")
    for number, channel in flow.channels.items():
        decades, floor = channel["pne"]
        if decades and flow.data_type.upper() == "I":
            events[:, number - 1] = floor * 10 ** (decades * events[:, number - 1] / channel["pnr"])
    return events if flow.data_type.upper() == "D" else events.astype(np.float32)


def _marker_names(marker: str) -> tuple[str, ...]:
    """A marker as written, and without the metal or dye beside it: 141Pr_CD3, CD3 FITC."""
    parts = re.split(r"[_\s]+", marker.strip())
    return tuple(dict.fromkeys(filter(None, [marker.strip(), *parts])))


def _compensate(name: str, events: Array, detectors: list[str], spillover: str) -> bool:
    """Undo the spillover between detectors in place, and say whether there was any."""
    count, *fields = (field.strip() for field in spillover.split(","))
    try:
        size = int(count)
        channels = [
            detectors.index(field) if field in detectors else range(len(detectors))[int(field) - 1]
            for field in fields[:size]
        ]
        matrix = np.array(fields[size:], dtype=float).reshape(size, size)
        inverse = np.linalg.inv(matrix)
    except (ValueError, IndexError) as error:
        if any(detector.startswith(("Comp-", "FJComp-")) for detector in detectors):
            return False
        raise TsneError(
            f"{name}: its spillover matrix does not fit its channels, or cannot be inverted",
            "Add --no-compensate to use the values as they are.",
        ) from error
    if np.array_equal(matrix, np.eye(size)):
        return False
    # einsum keeps clear of BLAS, whose sums depend on the number of threads.
    events[:, channels] = np.einsum("ed,dc->ec", events[:, channels], inverse)
    return True


def _copy_with_map(
    source: Source,
    stream: BinaryIO,
    coordinates: NDArray[np.float32],
    chosen: NDArray[np.intp] | None,
    findings: Sequence[Column],
) -> None:
    """The uncompensated events and their keywords, with a channel for each added number."""
    flow = _open(source)
    events = _linear_events(flow)[slice(None) if chosen is None else chosen]
    axes = [f"tsne_{axis + 1}" for axis in range(coordinates.shape[1])]
    numeric = [column for column in findings if column.numbers is not None]
    axes += [f"tsne_{column.name}" for column in numeric]
    coordinates = np.column_stack([coordinates, *(column.cells for column in numeric)])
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
