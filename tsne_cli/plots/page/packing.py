"""Arrays and text in few bytes, with nothing lost. `script/unpacking.js` reads them."""

import base64
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tsne_cli.arrays import Array, factorize, sample_rows
from tsne_cli.threads import usable_cores

# A double holds every whole number and every power of ten up to these.
LARGEST_WHOLE, MOST_DECIMALS = 2**53, 22
NO_NUMBER = 255

Packed = dict[str, Any]


class Packer:
    """Gathers blobs, each once. Its methods say which blobs to read, and how."""

    def __init__(self) -> None:
        self._blobs: dict[bytes, int] = {}
        self._numbers: dict[tuple[str, bytes], Packed] = {}

    def deflated(self) -> list[str]:
        with ThreadPoolExecutor(usable_cores()) as pool:
            blobs = pool.map(lambda blob: zlib.compress(blob, 2), self._blobs)
            return [base64.b64encode(blob).decode() for blob in blobs]

    def json(self, value: Any) -> Packed:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return {"$json": self._blob(text.encode(errors="replace"))}

    def naturals(self, values: Array) -> Packed:
        """Whole numbers from 0."""
        return {"$naturals": self._planes(values.astype(np.min_scalar_type(values.max(initial=0))))}

    def numbers(self, values: Array) -> Packed:
        """As their shortest decimals where those are short, and otherwise as doubles."""
        if (key := (values.dtype.str, values.tobytes())) not in self._numbers:
            self._numbers[key] = self._decimals(values) or self._doubles(values)
        return self._numbers[key]

    def cells(self, cells: Array) -> Packed:
        """Numbers, or each distinct text once and each row's place among them."""
        if cells.dtype != object:
            return {"numbers": self.numbers(cells)}
        return self.coded(*factorize(cells))

    def coded(self, texts: list[str], codes: Array) -> Packed:
        are_distinct = len(texts) == len(codes)
        return {"texts": self.json(texts), "codes": None if are_distinct else self.naturals(codes)}

    def _decimals(self, values: Array) -> Packed | None:
        # A few values show at little cost that a column has no short decimals.
        found = _shortest(values[sample_rows(len(values), 100)]) and _shortest(values)
        if not found:
            return None
        digits, decimals = found
        signed = 2 * abs(digits) + np.signbit(values)
        return {"$decimals": [self.naturals(signed), self.naturals(decimals)]}

    def _doubles(self, values: Array) -> Packed:
        # A short float goes by its text, as the double that equals it has more digits.
        doubles = (values.astype(str) if values.itemsize < 8 else values).astype(np.float64)
        return {"$doubles": self._planes(doubles)}

    def _planes(self, values: Array) -> list[int]:
        """All first bytes, all second bytes, and so on: like bytes deflate better together."""
        little = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        return [self._blob(p.tobytes()) for p in little.view("u1").reshape(-1, values.itemsize).T]

    def _blob(self, content: bytes) -> int:
        return self._blobs.setdefault(content, len(self._blobs))


def _shortest(values: Array) -> tuple[Array, Array] | None:
    """Each as the fewest digits that read back as it, and how many of those follow the point."""
    digits, decimals = np.zeros(len(values), np.int64), np.full(len(values), NO_NUMBER, np.uint8)
    rows = np.flatnonzero(~np.isnan(values))
    left = values[rows]
    for count in range(MOST_DECIMALS + 1):
        scaled = np.rint(left.astype(np.float64) * 10.0**count)
        if abs(scaled).max(initial=0) >= LARGEST_WHOLE // 2:
            return None
        fits = (scaled / 10.0**count).astype(values.dtype) == left
        digits[rows[fits]], decimals[rows[fits]] = scaled[fits], count
        rows, left = rows[~fits], left[~fits]
        if not len(rows):
            return digits, decimals
    return None
