"""Excel workbooks, xlsx and xls."""

import logging
import re
import warnings
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.tables.arguments import argument
from steermap.tables.formats.layout import Layout, find_layout, without_empty_rows
from steermap.tables.formats.npy import ARCHIVE_ERRORS
from steermap.tables.formats.records import Record
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, first_line, listed, match_column
from steermap.validation.parameters import nearest_match

# Enough rows to pass any titles and see some data.
_HEAD_ROWS = 200
# A sheet with fewer numbers than this holds notes, not a table.
_MIN_TABLE_CELLS = 20
# fastexcel holds the whole rectangle that a sheet's values span, and then its columns.
_BYTES_PER_CELL = 64
_FILLED_CELL = re.compile(rb'c [^>]*?\br="([A-Z]{1,3})(\d{1,10})"[^>/]*>')
_ADVICE = "Delete stray cells far from the table, or save the sheet as CSV."

# fastexcel logs every empty column, which Python prints if there is no handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_spreadsheet(path: Path, options: ReadOptions) -> Table:
    try:
        if zipfile.is_zipfile(path):
            _require_memory(path)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _named_sheet(book, options.sheet) if options.sheet else _data_sheet(book)
        layout = find_layout(_head(book, sheet), options)
        frame = _body(book, sheet, layout)
    except (fastexcel.FastExcelError, *ARCHIVE_ERRORS) as error:
        raise ValueError(
            f"{path.name} is damaged, locked by a password, or not a workbook "
            f"({first_line(error)}). Save it again as xlsx or CSV."
        ) from error
    note = f"Sheet {sheet!r}, with {'a' if layout.named else 'no'} header."
    return Table(frame, named=layout.named, decimal=options.decimal, notes=[note, *layout.notes])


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


def _named_sheet(book: fastexcel.ExcelReader, typed: str) -> str:
    if (sheet := match_column(typed, names := book.sheet_names)) is None:
        raise ValueError(
            f"{argument('sheet')}: there is no sheet {typed!r}.{nearest_match(typed, names)} "
            f"The sheets, numbered from 0, are: {listed(names)}."
        )
    return sheet


def _data_sheet(book: fastexcel.ExcelReader) -> str:
    """Return the first sheet that holds a table of numbers, rather than notes."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sizes = {sheet: _count_numbers(book, sheet) for sheet in book.sheet_names}
    enough = min(_MIN_TABLE_CELLS, max(sizes.values()))
    tables = [sheet for sheet, size in sizes.items() if size >= enough]
    if len(tables) > 1:
        warn(
            f"the workbook has tables on several sheets ({listed(tables)}), and {tables[0]!r} "
            f"is read. Choose another with {argument('sheet')}."
        )
    return tables[0]


def _count_numbers(book: fastexcel.ExcelReader, sheet: str) -> int:
    try:
        with warnings.catch_warnings(action="ignore"):
            layout = find_layout(_head(book, sheet), ReadOptions(header=True))
    except (ValueError, fastexcel.FastExcelError):  # It is empty, or a chart.
        return 0
    return len(layout.numeric) * layout.sample.height


def _head(book: fastexcel.ExcelReader, sheet: str) -> list[Record]:
    head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=_HEAD_ROWS, dtypes="string")
    rows = head.to_polars().fill_null("").rows()
    return [Record(line, list(cells)) for line, cells in enumerate(rows)]


def _body(book: fastexcel.ExcelReader, sheet: str, layout: Layout) -> pl.DataFrame:
    def load(dtypes: fastexcel.DType | None) -> pl.DataFrame:
        return book.load_sheet(
            sheet,
            header_row=None,
            skip_rows=layout.first_line,
            schema_sample_rows=None,
            dtypes=dtypes,
        ).to_polars()

    frame = load(None)
    frame.columns = layout.names
    if any(frame[name].dtype == pl.String for name in layout.numeric):
        pairs = zip(frame, load("float"), strict=True)
        frame = pl.DataFrame([_restore_digits(column, numbers) for column, numbers in pairs])
    return without_empty_rows(frame)


def _restore_digits(column: pl.Series, numbers: pl.Series) -> pl.Series:
    """In a column that also holds words, fastexcel rounds numbers to text with nine decimals."""
    if column.dtype != pl.String:
        return column
    rounded = (column.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, column).alias(column.name)
