"""FCS files from flow and mass cytometers. FlowIO reads the keywords, and NumPy the events."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import flowio
import numpy as np

from tsne_cli.arrays import Array, offsets_of, sample_rows
from tsne_cli.data.cytometry import Channel, Stated, are_mass_channels, are_raw, non_markers
from tsne_cli.data.read.source import Source
from tsne_cli.data.read.spillover import spillover_of
from tsne_cli.data.table import Column, Kind, Original, Table, check_shape, unique_names
from tsne_cli.settings import Reading

MASS_CYTOMETERS = re.compile(r"cytof|helios|dvs|fluidigm", re.IGNORECASE)
EVENTS_SAMPLED = 20_000
# The usual cofactor is for 18 bits. An instrument with a scale of four decades needs it smaller.
USUAL_COFACTOR_PER_RANGE, SHORT_RANGE = 150 / 2**18, 10_000


def read_fcs(source: Source, reading: Reading) -> Table:
    check_shape(source.name, 1, 1, 6 * source.size)
    flow = open_fcs(source.open)
    events = linear_events(flow, source.open)
    if reading.apply_gains:
        events /= np.array([gain_of(flow, n + 1) for n in range(flow.channel_count)], events.dtype)
    stains = map(str.strip, flow.pns_labels)
    channels = list(map(Channel, unique_names(flow.pnn_labels), stains, strict=True))
    is_mass = bool(MASS_CYTOMETERS.search(flow.text.get("cyt", "")))
    is_mass = is_mass or are_mass_channels(flow.pnn_labels)
    aside = non_markers(channels)
    markers = [slot for slot, channel in enumerate(channels) if channel not in aside]
    stated = _stated(flow, markers, is_mass)
    columns = [
        Column(name, numbers=events[:, slot], slot=slot, aliases=_marker_names(marker))
        for slot, (name, marker) in enumerate(channels)
    ]
    kind: Kind = "mass" if is_mass else "flow"
    table = Table(source.name, f"FCS {flow.version}", len(events), columns, events, kind)
    if int(flow.text.get("nextdata", 0)):
        table.notes.append("read the first of the file's data sets")
    sample = np.nan_to_num(events[sample_rows(len(events), EVENTS_SAMPLED)])
    is_compensated = False
    if reading.compensate and len(events) and (spill := spillover_of(source.name, flow)):
        is_raw = not markers or are_raw(sample[:, markers], stated, is_mass)
        # flowCore leaves the matrix in the files that it has compensated.
        if not is_raw or (_is_from_r(flow) and not spill.shows_in(sample)):
            table.notes.append("the values are compensated already, so their spillover is not used")
        else:
            spill.undo(events)
            table = replace(table, details=("compensated",))
        is_compensated = True
    original = Original("fcs", source.open)
    return replace(table, is_compensated=is_compensated, stated=stated, original=original)


def open_fcs(opener: Callable[[], IO[bytes]]) -> Any:
    """The header and keywords. Either may lack the place of the events, or have it wrong."""

    def parsed(**how: bool) -> Any:
        with opener() as stream, warnings.catch_warnings(action="ignore"):
            return flowio.FlowData(stream, only_text=True, nextdata_offset=0, **how)

    try:
        return parsed(use_header_offsets=True)
    except flowio.exceptions.FCSParsingError:
        return parsed(ignore_offset_discrepancy=True)


def linear_events(flow: Any, opener: Callable[[], IO[bytes]]) -> Array:
    """The stored values, with logarithmic amplifiers undone."""
    text, numbers = flow.text, range(1, flow.channel_count + 1)
    kinds = [_data_type(flow, number) for number in numbers]
    if text.get("mode", "L").upper() != "L" or not set(kinds) <= set("IFD"):
        raise ValueError("it holds histograms or text, and no list of events")
    edges = offsets_of([int(text[f"p{number}b"]) // 8 for number in numbers])
    with opener() as stream:
        stream.seek(_data_start(flow, size := flow.event_count * int(edges[-1])))
        records = np.frombuffer(stream.read(size), np.uint8).reshape(flow.event_count, edges[-1])
    order = "<" if text["byteord"].strip().startswith("1") else ">"
    if set(kinds) == {"F"}:
        return records.view(f"{order}f4").astype(np.float32)
    events = np.empty((len(records), len(kinds)), np.float64 if "D" in kinds else np.float32)
    for number, kind in zip(numbers, kinds, strict=True):
        cells, channel = records[:, edges[number - 1] : edges[number]], flow.channels[number]
        if kind != "I":
            events[:, number - 1] = cells.view(f"{order}f{cells.shape[1]}")[:, 0]
            continue
        # Whole numbers have any width, and the bits above their range are flags.
        values = cells @ 256 ** np.arange(cells.shape[1])[:: 1 if order == "<" else -1]
        values &= 2 ** min(int(channel["pnr"] - 1).bit_length(), 62) - 1
        decades, floor = channel["pne"]
        events[:, number - 1] = (
            floor * 10 ** (decades * values / channel["pnr"]) if decades else values
        )
    return events


def _data_type(flow: Any, number: int) -> str:
    return str(flow.text.get(f"p{number}datatype", flow.data_type)).strip().upper()


def _data_start(flow: Any, size: int) -> int:
    """Where the header and the keywords disagree, by the pair of offsets that fits the events."""
    pairs = [(flow.header["data_start"], flow.header["data_stop"])]
    pairs += [(int(flow.text.get("begindata", 0)), int(flow.text.get("enddata", 0)))]
    # Many instruments end their data one byte late.
    fitting = [
        int(start)
        for start, stop in pairs
        if start and size <= stop - start + 1 <= size + 1 and start + size <= flow.file_size
    ]
    if size and not fitting:
        raise EOFError(f"its {flow.event_count:,} events do not fit the place that it gives them")
    return next(iter(fitting), 0)


def is_logarithmic(flow: Any, number: int) -> bool:
    return bool(flow.channels[number]["pne"][0]) and _data_type(flow, number) == "I"


def gain_of(flow: Any, number: int) -> float:
    """The standard gives a logarithmic amplifier none."""
    return 1 if is_logarithmic(flow, number) else float(flow.channels[number]["png"]) or 1


def linear_range(flow: Any, number: int) -> float:
    decades, floor = (channel := flow.channels[number])["pne"]
    return float(floor * 10**decades if is_logarithmic(flow, number) else channel["pnr"])


def _is_from_r(flow: Any) -> bool:
    return any(key.startswith(("flowcore", "transformation")) for key in flow.text)


def _stated(flow: Any, markers: list[int], is_mass: bool) -> Stated:
    numbers = [slot + 1 for slot in markers]
    top = max((linear_range(flow, number) for number in numbers), default=np.inf)
    if _is_from_r(flow):  # It rewrites the ranges. `applied` means only that it made values linear.
        return Stated("transformed" if flow.text.get("transformation") == "custom" else None)
    cofactor = USUAL_COFACTOR_PER_RANGE * top if top <= SHORT_RANGE and not is_mass else None
    is_original = flow.text.get("originality", "").lower() == "original"
    is_raw = is_original or any(is_logarithmic(flow, number) for number in numbers)
    return Stated("raw" if is_raw else None, cofactor and float(f"{cofactor:.2g}"))


def _marker_names(marker: str) -> tuple[str, ...]:
    """A marker as written, and without the metal or dye beside it: 141Pr_CD3, CD3 FITC."""
    return tuple(dict.fromkeys(filter(None, [marker, *re.split(r"[_\s]+", marker)])))
