"""Excel workbooks, xlsx and xls."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from steermap.runtime.arguments import argument
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, first_line, listed
from steermap.tables.columns.numbers import find_decimal
from steermap.tables.formats.hidden_columns import hidden_columns
from steermap.tables.formats.layout import Layout, find_layout, without_empty_rows
from steermap.tables.formats.records import Record
from steermap.tables.formats.signatures import ARCHIVE_ERRORS
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, match_column
from steermap.validation.parameters import nearest_match

# Enough rows to pass any titles and see some data.
_HEAD_ROWS = 200
# A sheet with fewer numbers than this holds notes, not a table.
_MIN_TABLE_CELLS = 20
# The whole rectangle that a sheet's values span is held by calamine, by Python and by Polars.
_BYTES_PER_CELL = 96
_FILLED_CELL = re.compile(rb'c [^>]*?\br="([A-Z]{1,3})(\d{1,10})"[^>/]*>')
_ADVICE = "Delete stray cells far from the table, or save the sheet as CSV."
# A column takes the first type that holds all its cells. Any other column is text.
_COLUMN_TYPES: list[tuple[set[type], Any]] = [
    ({float, int}, pl.Float64),
    ({bool}, pl.Boolean),
    ({datetime.date}, pl.Date),
    ({datetime.date, datetime.datetime}, pl.Datetime),
    ({datetime.time}, pl.Time),
    ({datetime.timedelta}, pl.Duration),
]

# calamine gives "" for an empty cell, and for one that holds an error such as #DIV/0!.
Rows = list[list[Any]]


def read_spreadsheet(path: Path, options: ReadOptions) -> Table:
    try:
        if zipfile.is_zipfile(path):
            _require_memory(path)
        with path.open("rb") as file:  # Given a path, calamine would trust its suffix.
            book = CalamineWorkbook.from_filelike(file)
        name, notes = (_named_sheet(book, options.sheet), []) if options.sheet else _choose(book)
        sheet = _with_merged_cells(book, name)
        rows: Rows = sheet.to_python()
        n_merged = _fill_merged_cells(sheet, rows)
        unseen = hidden_columns(path, book.sheet_names.index(name))
    except (CalamineError, ParseError, *ARCHIVE_ERRORS) as error:
        raise ValueError(
            f"{path.name} is damaged, locked by a password, or not a workbook "
            f"({first_line(error)}). Save it again as xlsx or CSV."
        ) from error
    except OverflowError as error:
        raise ValueError(
            f"a cell of {path.name} is formatted as a time, but its number is too large for one. "
            "Format it as a number."
        ) from error
    if not rows:
        raise ValueError(" ".join([f"sheet {name!r} is empty.", *notes]))
    layout = find_layout(_head(sheet, rows), options)
    body = rows[layout.first_line - _origin(sheet)[0] :]
    frame, decimal = _body(body, layout, options)
    notes = [f"Sheet {name!r}, with {'a' if layout.named else 'no'} header.", *notes, *layout.notes]
    if n_empty := len(body) - frame.height:
        notes.append(f"Skipped {counted(n_empty, 'row')} with only empty or error cells.")
    if n_merged:
        notes.append(f"Gave the value of {counted(n_merged, 'merged cell')} to each row it spans.")
    hidden = [name for at, name in enumerate(frame.columns, _origin(sheet)[1]) if at in unseen]
    if hidden and options.transpose:  # They would be rows, which no option can name.
        frame, notes = (
            frame.drop(hidden),
            [*notes, f"Skipped {counted(len(hidden), 'hidden column')}."],
        )
    return Table(frame, named=layout.named, decimal=decimal, hidden=hidden, notes=notes)


def _require_memory(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        require_memory(2 * unpacked, f"unpacking {path.name}", "Save the sheet as CSV.")
        for part in archive.infolist():
            rows = columns = 0
            with archive.open(part) as stream:
                tail = b""
                while chunk := stream.read(1 << 22):
                    cells, tail = _FILLED_CELL.findall(tail + chunk), chunk[-200:]
                    rows = max([rows, *map(int, {row for _, row in cells})])
                    columns = max([columns, *map(_column_number, {name for name, _ in cells})])
                    job = f"a sheet of {rows:,} rows and {columns:,} columns"
                    require_memory(rows * columns * _BYTES_PER_CELL, job, _ADVICE)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _with_merged_cells(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In OpenDocument files.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, typed: str) -> str:
    if (sheet := match_column(typed, names := book.sheet_names)) is None:
        raise ValueError(
            f"{argument('sheet')}: there is no sheet {typed!r}.{nearest_match(typed, names)} "
            f"The sheets, numbered from 0, are: {listed(names)}."
        )
    return sheet


def _choose(book: CalamineWorkbook) -> tuple[str, list[str]]:
    """Return the first visible sheet that holds a table of numbers, and a note on hidden ones."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    hidden = [sheet.name for sheet in sheets if sheet.name not in visible]
    notes = [f"Hidden sheets, which {argument('sheet')} can name: {listed(hidden)}."] * bool(hidden)
    if not visible:
        raise ValueError(" ".join(["the workbook has no visible sheet of cells.", *notes]))
    if len(sheets) == 1:
        return visible[0], notes
    sizes = {
        name: _count_numbers(book.get_sheet_by_name(name, load_merged_cells=False))
        for name in visible
    }
    if hidden and not any(sizes.values()):
        raise ValueError(f"no visible sheet holds a table of numbers. {notes[0]}")
    enough = min(_MIN_TABLE_CELLS, max(sizes.values()))
    tables = [name for name, size in sizes.items() if size >= enough]
    if len(tables) > 1:
        warn(
            f"the workbook has tables on several sheets ({listed(tables)}), and {tables[0]!r} "
            f"is read. Choose another with {argument('sheet')}."
        )
    return tables[0], notes


def _count_numbers(sheet: CalamineSheet) -> int:
    try:
        with warnings.catch_warnings(action="ignore"):
            head = _head(sheet, sheet.to_python(nrows=_HEAD_ROWS))
            layout = find_layout(head, ReadOptions(header=True))
    except ValueError:  # It is empty, or has only a title.
        return 0
    return len(layout.numeric) * layout.sample.height


def _origin(sheet: CalamineSheet) -> tuple[int, int]:
    """calamine leaves out the empty rows above the values, and the empty columns before them."""
    return sheet.start or (0, 0)


def _fill_merged_cells(sheet: CalamineSheet, rows: Rows) -> int:
    """Copy each merged cell's value down its column, and return how many were copied.

    A row with nothing of its own stays empty: it is only the lower part of a tall row.
    """
    first_row, first_column = _origin(sheet)
    n_copied = 0
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        top, bottom, column = top - first_row, bottom - first_row, left - first_column
        if 0 <= top < len(rows) and 0 <= column < len(rows[top]) and rows[top][column] != "":
            below = [row for row in rows[top + 1 : bottom + 1] if row.count("") < len(row)]
            for row in below:
                row[column] = rows[top][column]
            n_copied += bool(below)
    return n_copied


def _head(sheet: CalamineSheet, rows: Rows) -> list[Record]:
    numbered = enumerate(rows[:_HEAD_ROWS], _origin(sheet)[0])
    return [Record(line, [_text(cell) for cell in cells]) for line, cells in numbered]


def _body(rows: Rows, layout: Layout, options: ReadOptions) -> tuple[pl.DataFrame, str | None]:
    """Return the columns, and the decimal mark of the numbers among their text."""
    columns = dict(zip(layout.names, zip(*rows, strict=True), strict=True))
    typed = {name: _typed_column(name, cells) for name, cells in columns.items()}
    mixed = [cell for name in layout.numeric if typed[name] is None for cell in columns[name]]
    decimal: str | None = options.decimal
    if not decimal and any(isinstance(cell, float) and cell % 1 for cell in mixed):
        # Only text has a decimal mark. True numbers are then written with the same one.
        texts = pl.Series([cell for cell in mixed if isinstance(cell, str)], dtype=pl.String)
        decimal = find_decimal([texts], options.usual_decimal) or "."
    for name in [name for name, column in typed.items() if column is None]:
        cells = [_text(cell, decimal) or None for cell in columns[name]]
        typed[name] = pl.Series(name, cells, pl.String)
    return without_empty_rows(pl.DataFrame(typed)), decimal


def _typed_column(name: str, cells: Sequence[Any]) -> pl.Series | None:
    """Return None if the cells hold text, or values of several types."""
    values = [None if cell == "" else cell for cell in cells]
    found = set(map(type, values)) - {type(None)}
    dtype = next((dtype for types, dtype in _COLUMN_TYPES if found <= types), None)
    return None if dtype is None else pl.Series(name, values, dtype, strict=False)


def _text(cell: Any, decimal: str | None = None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
