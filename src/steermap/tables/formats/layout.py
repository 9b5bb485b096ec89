"""Find the header and the start of the data among the first rows of a text file or a sheet."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.numbers import any_numbers, is_missing, is_vector
from steermap.tables.formats.conventions import Convention, find_convention, refuse_triangle
from steermap.tables.formats.records import MAX_TITLE_LINES, Record, modal_width, preamble_length
from steermap.tables.options import ReadOptions
from steermap.tables.table import distinct_names
from steermap.validation.matrix import Array

_COMMON_NAMES = {"id", "name", "index", "label", "class", "target", "sample", "group", "y"}
# How far below a line such as "Rows,150" to look for the real header.
_HEADER_LOOKAHEAD = 20
# A first row is an outlier if this share of its numbers is far outside their columns' ranges.
_OUTLIER_SHARE = 0.7
# Among rows of data, fewer than this share have eight or more numbers in order by chance.
_CHANCE_ORDERED_SHARE = 0.02


@dataclass(frozen=True)
class Layout:
    names: list[str]
    named: bool
    first_line: int
    # The first data rows as text, and the columns in which they hold mostly numbers.
    sample: pl.DataFrame
    numeric: list[str]
    notes: list[str]
    convention: Convention | None = None


class _Grid:
    """The non-empty rows, padded to one width, with the kind of each cell."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records
        rows = [cells for _, cells in records]
        # Titles and headers are at the top, so the lower half shows what the data is like.
        self.half = half = (preamble_length(rows) + len(rows)) // 2
        self.width = modal_width(rows[half:])
        padded = [cell for cells in rows for cell in (cells + [""] * self.width)[: self.width]]
        cells = pl.Series(padded, dtype=pl.String).str.strip_chars()
        self.text = self._shaped(cells)
        self.values = self._shaped(any_numbers(cells))
        self.filled = self.text != ""
        self.number = ~np.isnan(self.values) | self._shaped(is_vector(cells))
        self.word = ~self.number & ~self._shaped(is_missing(cells))
        self.numeric = self.number[half:].sum(axis=0) > self.word[half:].sum(axis=0)

    def _shaped(self, cells: pl.Series) -> Array:
        return cells.to_numpy().reshape(-1, self.width)

    def first_data_row(self) -> int:
        """Return the first row that has numbers where the later rows have them."""
        numbers = self.number[:, self.numeric].sum(axis=1)
        words = self.word[:, self.numeric].sum(axis=1)
        starts = (numbers > words) & (numbers >= np.median(numbers[self.half :]) / 2)
        starts &= [not cells[0].startswith("# ") for _, cells in self.records]
        for row in np.flatnonzero(starts):
            near = slice(row, row + _HEADER_LOOKAHEAD)
            headers = (numbers[near] == 0) & (words[near] == self.numeric.sum())
            if self.filled[row].sum() > 2 or self.filled[row].all() or not headers.any():
                return int(row)
        return int(starts.argmax())

    def line(self, row: int) -> str:
        return f"line {self.records[row].line + 1}"

    def show(self, row: int) -> str:
        """Only errors quote a line, since notes and warnings go into the results."""
        text = " ".join(" ".join(self.records[row].cells[:30]).split())
        return f"{self.line(row)} ({text[:50] + '...' if len(text) > 50 else text!r})"


def find_layout(records: list[Record], options: ReadOptions) -> Layout:
    records = [record for record in records if any(map(str.strip, record.cells))]
    if not records:
        raise ValueError("the file is empty")
    if options.precomputed is not False:
        refuse_triangle(records)
    grid = _Grid(records)
    convention = find_convention(records) if grid.numeric.any() else None
    if convention and options.header not in (None, convention.header is not None):
        convention = None
    header, start = (
        (convention.header, convention.start) if convention else _header_and_start(grid, options)
    )
    if start == len(records):
        raise ValueError("the file has a header, but no rows of data")
    cells = [""] * grid.width if header is None else _header_cells(grid, header, start)
    names = distinct_names(cells)
    notes = [convention.note] if convention else _report_skipped(grid, header, start, options)
    columns = zip(names, grid.text[start:].T, strict=False)
    sample = pl.DataFrame([pl.Series(name, text.tolist(), pl.String) for name, text in columns])
    numeric = [name for name, kind in zip(names, grid.numeric, strict=False) if kind]
    return Layout(
        names, header is not None, records[start].line, sample, numeric, notes, convention
    )


def _report_skipped(grid: _Grid, header: int | None, start: int, options: ReadOptions) -> list[str]:
    """Every row above the data that is not the header gets a note or a warning."""
    above = start if header is None else header
    if above > MAX_TITLE_LINES and options.header is None:
        remedy = argument("header", False if header is None else grid.records[header].line + 1)
        raise ValueError(
            f"the table seems to start at {grid.show(above)}, below more than {MAX_TITLE_LINES} "
            f"other lines. If that is right, pass {remedy}."
        )
    for row in range(above + 1, start):
        warn(f"{grid.line(row)} holds no numbers, and is skipped as part of the header")
    note = f"Skipped {counted(above, 'line')} above the table, from {grid.line(0)}."
    return [note] if above else []


def _header_and_start(grid: _Grid, options: ReadOptions) -> tuple[int | None, int]:
    if not isinstance(options.header, bool | None):
        lines = [record.line + 1 for record in grid.records]
        if options.header not in lines:
            raise ValueError(f"{argument('header', options.header)}: that line is empty or too far")
        return lines.index(options.header), lines.index(options.header) + 1
    if options.header is False or not grid.numeric.any():
        top = _below_titles(grid)
        return (None, top) if options.header is False else (top, top + 1)
    start = grid.first_data_row()
    with_words = np.flatnonzero(grid.word[:start, grid.numeric].any(axis=1)).tolist()
    if candidates := [row for row in with_words if _spans_table(grid, row)]:
        header = max(candidates, key=lambda row: _header_rank(grid, row, start))
        # In a transposed table, a row of words describes the samples.
        return header, header + 1 if options.transpose else _below_units(grid, header, start)
    top = min(_below_titles(grid), start)
    if options.header or _is_numeric_header(grid, top, options):
        return top, top + 1
    if top and not grid.records[top - 1].cells[0].startswith("#"):
        warn(
            f"{grid.line(top - 1)} is skipped, as it does not fit the {grid.width:,} columns below "
            f"it. If it is the header, check {argument('sep')} and {argument('decimal')}, or give "
            f"its line with {argument('header')}."
        )
    return None, top


def _below_titles(grid: _Grid) -> int:
    titles = [
        not _spans_table(grid, row) or cells[0].startswith("# ")
        for row, (_, cells) in enumerate(grid.records)
    ]
    return titles.index(False) if False in titles else 0


def _spans_table(grid: _Grid, row: int) -> bool:
    cells = _uncommented(grid.records[row].cells)
    if grid.width > 1 and not any(map(str.strip, cells[1:])) and grid.word[row, 0]:
        return False
    return len(cells) >= grid.width - 1


def _header_rank(grid: _Grid, row: int, start: int) -> tuple[bool, bool, int, int]:
    """Prefer a row that is as wide as the data, is next to it, and names the most columns."""
    line, cells = grid.records[row]
    cells = _uncommented(cells)
    fits = not any(map(str.strip, cells[grid.width :]))
    adjoins = grid.records[start].line - line == start - row
    comment = grid.records[row].cells[0].startswith("#") and row < start - 1
    return fits and not comment, adjoins, len({cell.strip() for cell in cells} - {""}), -row


def _below_units(grid: _Grid, header: int, start: int) -> int:
    """Skip rows of units below the header. Rows that only have missing values are data."""
    for row in range(header + 1, start):
        units = grid.word[row, grid.numeric].any() or set("".join(grid.text[row])) <= set("-:")
        words = np.flatnonzero(grid.word[row] & ~grid.numeric)
        has_class = any(grid.text[row, column] in grid.text[start:, column] for column in words)
        if grid.number[row, grid.numeric].any() or has_class or not units:
            return row
    return start


def _is_numeric_header(grid: _Grid, top: int, options: ReadOptions) -> bool:
    """Return whether a first row of numbers names the columns, as years and wavelengths do."""
    if top + 1 == len(grid.records):
        return False
    first, below = grid.text[top], grid.text[top + 1 :]
    names = _COMMON_NAMES | {normalized(name) for name in options.named_columns}
    for column in np.flatnonzero(grid.word[top]):
        if normalized(first[column]) in names and first[column] not in below[:, column]:
            return True
    short = len(grid.records[top].cells) == grid.width - 1 and grid.filled[top + 1 :, -1].all()
    if short or (not first[0] and _looks_like_row_names(grid, top + 1)):
        return True
    if _numbers_are_names(grid, top):
        return True
    if grid.word[top, grid.numeric].any():
        raise ValueError(
            f"{grid.show(top)} has both words and numbers above columns of numbers. "
            f"Pass {argument('header', True)} if it names the columns, or "
            f"{argument('header', False)} if it is data."
        )
    return False


def _looks_like_row_names(grid: _Grid, start: int) -> bool:
    names = grid.text[start:, 0]
    counts = np.all(grid.values[start:, 0] % 1 == 0) and len(names) > 2
    return len(set(names)) == len(names) and bool(counts or grid.word[start:, 0].all())


def _numbers_are_names(grid: _Grid, top: int) -> bool:
    """Numbers are column names if they are in order, and differ from the numbers below them."""
    columns = np.isfinite(grid.values[top]) & np.isfinite(grid.values[top + 1 :]).any(axis=0)
    first, below = grid.values[top, columns], grid.values[top + 1 :, columns]
    if len(first) < 2:
        return False
    with np.errstate(all="ignore"):
        steps = np.diff(first)
        low, high = np.nanmin(below, axis=0), np.nanmax(below, axis=0)
        whole = np.array([cell.isdecimal() for cell in grid.text[top, columns]])
        unlike = (first < 2 * low - high) | (first > 2 * high - low)
        unlike |= whole & np.all(below % 1 != 0, axis=0)
        also_ordered = np.all(np.diff(below) * steps > 0, axis=1).mean()
    if first[0] in (0, 1) and np.all(steps == 1) and whole.all():
        if unlike.all() or (len(first) > 3 and also_ordered < 0.5):
            return True
        if first[0] == 0 and len(first) > 2 and unlike.any():
            return True
    ordered = bool(np.all(steps > 0) or np.all(steps < 0))
    outlying = unlike.mean() > _OUTLIER_SHARE and len(below) > 4
    years = len(first) > 2 and 1900 < first[0] < 2100 and np.all(steps == 1) and also_ordered < 1
    rarely_ordered = len(first) > 7 and also_ordered < _CHANCE_ORDERED_SHARE
    if years or (ordered and (outlying or rarely_ordered)):
        warn(f"{grid.line(top)} is read as a header. If not, pass {argument('header', False)}.")
        return True
    if outlying or (ordered and len(first) > 2 and whole.all() and np.ptp(steps) == 0):
        warn(f"{grid.line(top)} is read as data. For a header, pass {argument('header', True)}.")
    return False


def _header_cells(grid: _Grid, header: int, start: int) -> list[str]:
    cells = grid.records[header].cells
    # A lone # before a full set of names starts a comment. Otherwise it is a column's name.
    if cells[0].startswith("# ") or (cells[0] == "#" and len(cells) > grid.width):
        cells = _uncommented(cells)
    if len(cells) == grid.width - 1 and grid.filled[start:, -1].any():
        return ["", *cells]  # R writes no name above the row names.
    return cells + [""] * (grid.width - len(cells))


def _uncommented(cells: list[str]) -> list[str]:
    """NumPy writes its header as a comment."""
    return cells[1:] if cells[0] == "#" else [cells[0].removeprefix("# "), *cells[1:]]


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop rows whose cells are all empty. A row of NA is data, and stays."""
    empty = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        text = column.dtype == pl.String
        empty &= (column.str.strip_chars() == "").fill_null(True) if text else column.is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)
