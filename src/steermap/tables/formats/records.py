"""Split lines of text into cells, and detect the separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl

from steermap.tables.columns.numbers import any_numbers, is_vector
from steermap.tables.formats.text_blocks import MAX_LINE_BYTES

# In order of preference: commas and spaces are also found inside numbers and names.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Enough cells to compare separators, and few enough to parse once for each of them.
_SAMPLE_CELLS = 4000
# The preambles of instrument exports are shorter than this.
MAX_TITLE_LINES = 50
# A separator that scores this share of the best one ties with it, and preference decides.
_NEAR_TIE = 0.8
# The last rows of a file's head are data, however long its preamble, but for a few footnotes.
_LAST_ROWS = 9
_NUMBER_OR_GAP = re.compile(r"(?i)\W*(\d[\d.,' ]*(e[-+]?\d+)?|n/?a|nan|null)?\W*")
_BRACKETED = re.compile(r"(?s)\s*(array\()?[\[({].*[\])}]\s*")


class Record(NamedTuple):
    line: int  # Counted from 0.
    cells: list[str]


class _Fit(NamedTuple):
    """For one separator: the share of rows of the modal width, and digits per row in numbers."""

    regular: float
    digits: float


def split_records(text: str, sep: str) -> list[Record]:
    """Return every record. A line with a stray quote is split on its own."""
    lines = text.removesuffix("\n").split("\n")
    if sep == " ":
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    if '"' not in text:
        return [Record(number, _split(line, sep)) for number, line in enumerate(lines)]
    records, start = [], 0
    with _long_cells():
        while start < len(lines):
            rest = (lines[number] + "\n" for number in range(start, len(lines)))
            padded = sep == " " or f'{sep} "' in lines[start]
            reader = csv.reader(rest, delimiter=sep, skipinitialspace=padded, strict=True)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error:
                cells, used = _split_leniently(lines[start], sep), 1
            if used > 1 and _joins_rows(lines[start : start + used], cells, sep):
                cells, used = _split_leniently(lines[start], sep), 1
            records.append(Record(start, cells))
            start += used
    return records


def find_separator(text: str) -> str:
    """Return the separator that gives rows of equal width and leaves most numbers intact.

    csv.Sniffer ignores the numbers, so it is misled by titles, decimal commas and aligned columns.
    """
    fits = {sep: _fit(text, sep) for sep in SEPARATORS if sep in text or sep in " \t"}
    tabs, spaces = fits["\t"], fits[" "]
    if tabs.digits:  # Tabs count as spaces too, so only their regularity can tell.
        del fits[" " if tabs.regular >= spaces.regular else "\t"]
    scores = {sep: (0.01 + fit.digits) * fit.regular for sep, fit in fits.items()}
    best = max(scores.values(), default=0)
    return next((sep for sep, score in scores.items() if score and score >= _NEAR_TIE * best), "\t")


def modal_width(rows: list[list[str]]) -> int:
    """Return the most common number of cells in a row; in a tie, that of the later rows."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def preamble_length(rows: list[list[str]]) -> int:
    """Return how many rows at the top are too narrow to belong to the table below them."""
    width = modal_width(rows[-_LAST_ROWS:]) if rows else 1
    wide = (n for n, cells in enumerate(rows[:-2]) if len(cells) >= width - 1 and any(cells[1:]))
    return next(wide, 0) if width > 1 else 0


def _joins_rows(lines: list[str], cells: list[str], sep: str) -> bool:
    """Return whether quotes that span lines are stray ones, with rows of the table between them.

    They are if the lines are equally wide on their own, and the quotes hide cells of data.
    """
    spanning = [cell for cell in cells if "\n" in cell and not _BRACKETED.fullmatch(cell)]
    hidden = (part for cell in spanning for part in re.split(f"[\n{re.escape(sep)}]", cell)[1:-1])
    if not any(sep == "\t" or _NUMBER_OR_GAP.fullmatch(part) for part in hidden):
        return False
    first, *later = (len(_split_leniently(line, sep)) for line in lines if line.strip())
    if not later or first < max(len(cells), 2):
        return False
    return later[-1] == first or later.count(first) > len(later) / 2


def _fit(text: str, sep: str) -> _Fit:
    rows = [cells for _, cells in split_records(text, sep) if any(map(str.strip, cells))]
    rows = rows[max(min(len(rows) // 2, MAX_TITLE_LINES), preamble_length(rows)) :]
    if len(set(map(len, rows))) == len(rows) > 3 and len(rows[-1]) == 1:
        rows.pop()  # An upper triangle, which must be split to be recognised, ends in one cell.
    if not rows or (width := modal_width(rows)) == 1:
        return _Fit(0, 0)
    regular = [cells for cells in rows if len(cells) == width]
    sample = regular[-max(_SAMPLE_CELLS // width, 2) :]
    cells = pl.Series([cell for cells in sample for cell in cells], dtype=pl.String)
    numeric = any_numbers(cells).is_not_null() | is_vector(cells)
    unsplit = cells.filter(~numeric).str.contains(r"\d[,;|]\S|[,;|]\d")
    if sep == " " and unsplit.sum() >= len(sample):
        return _Fit(0, 0)  # The spaces are inside names and dates, between other separators.
    digits = cells.filter(numeric).str.count_matches(r"\d").sum()
    return _Fit(len(regular) / len(rows), float(digits) / len(sample))


def _split(line: str, sep: str) -> list[str]:
    # Other white space, such as a no-break space, may be part of a word.
    return list(filter(None, line.split(sep))) if sep == " " else line.split(sep)


def _split_leniently(line: str, sep: str) -> list[str]:
    """Quotes count only where they enclose a whole cell. Any other is an ordinary character."""
    mark = re.escape(sep)
    start, padding = (" +", "") if sep == " " else (mark, " *")
    cell = rf'{start}(?:{padding}"((?:[^"]|"")*+)"{padding}(?={mark}|$)|([^{mark}]*))'
    return [plain or quoted.replace('""', '"') for quoted, plain in re.findall(cell, sep + line)]


@contextmanager
def _long_cells() -> Iterator[None]:
    """One cell may hold a whole vector, which exceeds the csv module's default limit."""
    before = csv.field_size_limit(MAX_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)
