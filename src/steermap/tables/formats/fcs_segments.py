"""Parse the HEADER, TEXT and DATA segments of an FCS file.

FlowIO is not used: it lets a blank value hide the next keyword, and reads neither supplemental
TEXT, 24-bit integers nor the mixed types of FCS 3.2.
"""

import re
from dataclasses import dataclass

import numpy as np

from steermap.runtime.wording import counted
from steermap.validation.matrix import Array


@dataclass(frozen=True)
class DataSet:
    version: str
    # Keywords in upper case, without the "$". One with a blank value is absent.
    keywords: dict[str, str]
    # As they are stored, with a column for each channel.
    events: Array

    def of_channels(self, suffix: str, default: str = "") -> list[str]:
        """Return a keyword of each channel: "N" gives $P1N, $P2N and so on."""
        numbers = range(1, self.events.shape[1] + 1)
        return [self.keywords.get(f"P{n}{suffix}", default) for n in numbers]


def data_sets(content: bytes) -> list[DataSet]:
    """Raise a ValueError or a LookupError if the file is damaged."""
    found, rest = [], memoryview(content)
    while True:
        text_start, text_end, *data = (int(bytes(rest[at : at + 8])) for at in (10, 18, 26, 34))
        delimiter = chr(rest[text_start])
        keywords = _keywords(rest[text_start : text_end + 1], delimiter)
        if start := int(keywords.get("BEGINSTEXT", 0)):
            supplement = _segment(rest, start, int(keywords["ENDSTEXT"]) - start)
            keywords = _keywords(rest[start : start + len(supplement) + 1], delimiter) | keywords
        found.append(DataSet(bytes(rest[3:6]).decode(), keywords, _events(rest, keywords, data)))
        if (following := int(keywords.get("NEXTDATA", 0))) <= 0:
            return found
        rest = rest[following:]


def _segment(content: memoryview, start: int, size: int) -> memoryview:
    if start + size > len(content):
        raise ValueError(f"it ends {counted(start + size - len(content), 'byte')} early")
    return content[start : start + size]


def _keywords(segment: memoryview, delimiter: str) -> dict[str, str]:
    """A doubled delimiter is a literal one in a value, but after a keyword it is a blank value."""
    try:
        text = str(segment, "utf-8")
    except UnicodeDecodeError:  # Only FCS 3.1 settled the encoding.
        text = str(segment, "latin-1")
    d = re.escape(delimiter)
    # A standard keyword is never a value, so a delimiter that was not doubled cannot hide one.
    pair = rf"(?<![^{d}])([^{d}]++){d}(?!\$[A-Z]\w*{d})((?:[^{d}]|{d}{d})*+)(?:{d}|\Z)"
    return {
        keyword.strip().lstrip("$").upper(): value.strip().replace(2 * delimiter, delimiter)
        for keyword, value in re.findall(pair, text)
        if value.strip()
    }


def _events(content: memoryview, keywords: dict[str, str], in_header: list[int]) -> Array:
    if keywords.get("MODE", "L").upper() != "L":
        raise ValueError("it holds histograms")
    sizes = []
    for n in range(1, int(keywords["PAR"]) + 1):
        size, odd_bits = divmod(int(keywords[f"P{n}B"]), 8)
        if odd_bits or not 0 < size <= 8:
            raise ValueError(f"channel {n} has {keywords[f'P{n}B']} bits")
        sizes.append(size)
    if not sizes:
        raise ValueError("it has no channels")
    rows = _rows(content, keywords, in_header, sum(sizes))
    order = [int(place) for place in keywords["BYTEORD"].split(",")]
    if order not in (sorted(order), sorted(order, reverse=True)):
        raise ValueError(f"its byte order is {keywords['BYTEORD']}")
    events = np.empty((len(rows), len(sizes)), order="F")
    for n, cells in enumerate(np.split(rows, np.cumsum(sizes[:-1], dtype=int), axis=1), 1):
        events[:, n - 1] = _channel(
            cells if order == sorted(order) else cells[:, ::-1], keywords, n
        )
    return events


def _rows(content: memoryview, keywords: dict[str, str], in_header: list[int], width: int) -> Array:
    """Return each event's bytes. Of the two stated places, one may be absent, zero or wrong."""
    in_text = [int(keywords.get(name, 0)) for name in ("BEGINDATA", "ENDDATA")]
    sizes = [(start, end + 1 - start) for start, end in (in_header, in_text) if start > 0]
    n_events = int(keywords["TOT"]) if "TOT" in keywords else sizes[0][1] // width
    if not n_events:
        return np.empty((0, width), np.uint8)
    # Many cytometers state an end that is one byte off.
    starts = {start for start, size in sizes if -1 <= size - n_events * width < max(width, 2)}
    if len(starts) != 1:
        raise ValueError(f"its offsets do not fit the {counted(n_events, 'event')} that it states")
    stored = _segment(content, starts.pop(), n_events * width)
    return np.frombuffer(stored, np.uint8).reshape(n_events, width)


def _channel(cells: Array, keywords: dict[str, str], n: int) -> Array:
    """`cells` holds the bytes of channel `n`, the least significant first."""
    kind = keywords.get(f"P{n}DATATYPE", keywords["DATATYPE"]).upper()
    if kind in ("F", "D"):
        return np.ascontiguousarray(cells).view(f"<f{cells.shape[1]}")[:, 0]
    if kind != "I":
        raise ValueError(f"its data type is {kind}")
    whole = np.pad(cells, [(0, 0), (0, 8 - cells.shape[1])]).copy(order="C").view("<u8")[:, 0]
    # The bits above the range are not part of the value.
    n_bits = min((int(float(keywords[f"P{n}R"])) - 1).bit_length(), 64)
    return whole & np.uint64(2**n_bits - 1)
