"""FCS files from flow and mass cytometers, compensated by their spillover matrix."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import flowio
import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.data.read.source import Source
from tsne_cli.data.table import Column, Kind, Original, Table, check_shape, unique_names
from tsne_cli.data.vocabulary import are_mass_channels
from tsne_cli.errors import TsneError
from tsne_cli.mentions import option
from tsne_cli.settings import Reading

SPILLOVER_KEYWORDS = ("spillover", "spill")
MASS_CYTOMETERS = re.compile(r"cytof|helios|dvs|fluidigm", re.IGNORECASE)


def read_fcs(source: Source, reading: Reading) -> Table:
    check_shape(source.name, 1, 1, 6 * source.size)
    flow = open_fcs(source.open)
    events = linear_events(flow)
    detectors: list[str] = flow.pnn_labels
    is_mass = MASS_CYTOMETERS.search(flow.text.get("cyt", "")) or are_mass_channels(detectors)
    spillover = next(filter(None, map(flow.text.get, SPILLOVER_KEYWORDS)), "")
    is_compensated = reading.compensate and _compensate(source.name, events, detectors, spillover)
    columns = [
        Column(name, numbers=events[:, slot], slot=slot, aliases=_marker_names(marker))
        for slot, (name, marker) in enumerate(
            zip(unique_names(detectors), flow.pns_labels, strict=True)
        )
    ]
    kind: Kind = "mass" if is_mass else "flow"
    table = Table(source.name, f"FCS {flow.version}", len(events), columns, events, kind)
    if int(flow.text.get("nextdata", 0)):
        table.notes.append("read the first of the file's data sets")
    details, original = ("compensated",) * is_compensated, Original("fcs", source.open)
    return replace(table, details=details, is_compensated=is_compensated, original=original)


def open_fcs(opener: Callable[[], IO[bytes]]) -> Any:
    with opener() as stream, warnings.catch_warnings(action="ignore"):
        # Many instruments end their data one byte late, which does no harm.
        return flowio.FlowData(stream, ignore_offset_error=True, nextdata_offset=0)


def linear_events(flow: Any) -> Array:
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
    if not spillover:
        return False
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
            f"Add {option('compensate', False)} to use the values as they are.",
        ) from error
    if np.array_equal(matrix, np.eye(size)):
        return False
    # einsum keeps clear of BLAS, whose sums depend on the number of threads.
    events[:, channels] = np.einsum("ed,dc->ec", events[:, channels], inverse)
    return True
