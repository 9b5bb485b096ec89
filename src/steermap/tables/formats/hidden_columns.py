"""Find the hidden columns of a sheet, of which calamine says nothing."""

import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

# In an xls file: the record that starts a sheet, and the types of two of those that follow.
_XLS_SHEET = re.compile(rb"\x09\x08\x10\x00\x00\x06[\x10\x20\x40]\x00")
_XLS_COLUMNS, _XLS_DIMENSIONS = 0x7D, 0x200


def hidden_columns(path: Path, sheet: int) -> set[int]:
    """Sheets and columns are counted from 0."""
    spans = _of_xlsx(path, sheet) if zipfile.is_zipfile(path) else _of_xls(path.read_bytes(), sheet)
    return {column for span in spans for column in span}


def _of_xlsx(path: Path, sheet: int) -> Iterator[range]:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        entry = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")[
            sheet
        ]
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        with archive.open("xl/" + target.lstrip("/").removeprefix("xl/")) as part:
            for _, element in ElementTree.iterparse(part, ["start"]):
                if element.tag.endswith("sheetData"):
                    return
                is_hidden = element.get("hidden") in ("1", "true") or element.get("width") == "0"
                if is_hidden and element.tag.endswith("}col"):
                    yield range(int(element.attrib["min"]) - 1, int(element.attrib["max"]))


def _of_xls(content: bytes, sheet: int) -> Iterator[range]:
    starts = [match.start() for match in _XLS_SHEET.finditer(content)]
    at = starts[sheet] if sheet < len(starts) else len(content)
    while at + 14 <= len(content):
        kind, size, first, last, width, _, flags = struct.unpack_from("<7H", content, at)
        if kind == _XLS_DIMENSIONS:
            return
        if kind == _XLS_COLUMNS and (flags & 1 or not width):
            yield range(first, last + 1)
        at += 4 + size
