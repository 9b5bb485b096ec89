"""Infer what a column holds from its cells and its name."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from steermap.runtime.wording import row_name
from steermap.tables.columns.numbers import (
    MAX_INVALID_SHARE,
    any_numbers,
    invalid_cells,
    is_missing,
    is_vector,
    vector_lengths,
)

# Enough to estimate the share of words in a column to about a percent.
_SAMPLE_CELLS = 2000
_DATE = r"^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[ -]\p{L}{3,9}\.?[ -]\d{2,4}|\d{1,2}:\d\d)"
_WITH_UNIT = r"^\s*([<>~≈] ?)?[-+−]?\d[\d.,' ]*\s*[\p{L}°µ%/²³.]{1,8}\s*$"
IMAGE_FILE = r"(?i)\.(png|jpe?g|gif|webp|bmp|tiff?)$"
_ID_WORDS = {"id", "ids", "uuid", "uid", "barcode"}
_COUNTER_NAME = re.compile(
    r"(row|sample|serial|case|subject|record|obs)? ?(index|idx|no|nr|num|number|code|names?)?"
    r"|.* (no|nr)|sample code number|unnamed 0|index level 0|key"
)
_NUMBER_LIST = r"^\s*-?\d[\d.]*( ?[;|] ?-?\d[\d.]*)+\s*$"
_DATE_WORDS = {"date", "day", "datum", "fecha", "datetime", "timestamp"}


class Kind(Enum):
    """The values are the reasons given for leaving a column out."""

    NUMBERS = "numbers"
    VECTORS = "vectors"
    TEXT = "text"
    DATES = "dates"
    IDS = "an id"
    LISTS = "lists of numbers"
    EMPTY = "empty"
    OTHER = "neither numbers nor text"


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    # How many numbers a vector has.
    width: int = 1
    # The warning to give if the column is left out.
    warning: str | None = None
    # Whether it is plainly a measurement, with one unit typed beside each number.
    has_unit: bool = False


def infer_type(column: pl.Series, *, first: bool = False) -> ColumnType:
    """`first` says that it is the table's first column, where row numbers are written."""
    found = _by_cells(column)
    if found.kind in (Kind.NUMBERS, Kind.TEXT):
        words = name_words(column.name)
        numeric = found.kind is Kind.NUMBERS
        if words and (words[-1] in _ID_WORDS or words[0] == "id") and is_discrete(column):
            return ColumnType(Kind.IDS)
        if numeric and _is_row_counter(column, " ".join(words), first):
            return ColumnType(Kind.IDS)
        if numeric and _holds_dates(column, words):
            return ColumnType(Kind.DATES)
    return found


def name_words(name: str) -> list[str]:
    """Split a name into lower-case words: MouseID and mouse_id both give mouse, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_distinct(column: pl.Series) -> bool:
    return column.n_unique() == len(column)


def _by_cells(column: pl.Series) -> ColumnType:
    dtype = column.dtype
    if column.null_count() == len(column):
        return ColumnType(Kind.EMPTY)
    if dtype.is_numeric() or dtype == pl.Boolean:
        all_nan = dtype.is_float() and column[0] != column[0] and is_missing(column).all()
        return ColumnType(Kind.EMPTY if all_nan else Kind.NUMBERS)
    if dtype.is_temporal():
        return ColumnType(Kind.DATES)
    if isinstance(dtype, pl.List | pl.Array):
        return _by_lengths(_sample(column)) if dtype.inner.is_numeric() else ColumnType(Kind.OTHER)
    if dtype == pl.String:
        return _by_text(column)
    return ColumnType(Kind.TEXT if dtype in (pl.Categorical, pl.Enum) else Kind.OTHER)


def _by_text(column: pl.Series) -> ColumnType:
    cells = _sample(column.filter(~is_missing(column)))
    if cells.is_empty():
        return ColumnType(Kind.EMPTY)
    n_numbers = any_numbers(cells).count()
    n_words = len(cells) - n_numbers
    if n_words and is_vector(cells).sum() > len(cells) / 2:
        return _by_lengths(cells)
    if n_numbers and column.str.contains(_NUMBER_LIST).any():
        return ColumnType(Kind.LISTS)
    if n_words <= MAX_INVALID_SHARE * len(cells) or n_words <= min(2, n_numbers / 2):
        return ColumnType(Kind.NUMBERS)
    if cells.str.contains(_DATE).sum() > len(cells) / 2:
        return ColumnType(Kind.DATES)
    with_unit = cells.str.contains(_WITH_UNIT) & ~cells.str.contains(IMAGE_FILE)
    if n_numbers + with_unit.sum() < len(cells) / 2:
        return ColumnType(Kind.TEXT)
    row = invalid_cells(column, any_numbers(column))[0]
    warning = (
        f"column {column.name!r} is left out, as it has text among its numbers, first in "
        f"{row_name(row)}. To make it a feature, leave only numbers in it."
    )
    units = cells.filter(with_unit).str.extract(r"(\D+)$").str.strip_chars()
    # Doses and times such as 5mg and 24h are categories, and repeat.
    has_unit = units.n_unique() == 1 and min(len(units), cells.n_unique()) > len(cells) / 2
    return ColumnType(Kind.TEXT, warning=warning, has_unit=has_unit)


def _by_lengths(cells: pl.Series) -> ColumnType:
    lengths = Counter(length for length in vector_lengths(cells).tolist() if length)
    if not lengths:
        return ColumnType(Kind.EMPTY)
    width, count = lengths.most_common(1)[0]
    if count > lengths.total() / 2:
        return ColumnType(Kind.VECTORS, width)
    warning = f"column {cells.name!r} is left out, as its lists differ in length"
    return ColumnType(Kind.OTHER, warning=warning)


def _sample(column: pl.Series) -> pl.Series:
    present = column.drop_nulls()
    return present.gather_every(max(len(present) // _SAMPLE_CELLS, 1))


def _sample_values(column: pl.Series) -> np.ndarray:
    return any_numbers(_sample(column)).drop_nulls().to_numpy()


def is_discrete(column: pl.Series) -> bool:
    return bool(np.all(np.floor(values := _sample_values(column)) == values))


def _is_row_counter(column: pl.Series, name: str, first: bool) -> bool:
    """Detect row numbers. Under a name such as "index" they may be filtered or reordered."""
    named = _COUNTER_NAME.fullmatch(name) is not None
    if not (first or named) or not is_discrete(column):
        return False
    if named and is_distinct(column):
        return True
    values = any_numbers(column).to_numpy()
    starts_a_count = first and len(values) >= 10 and values[0] in (0, 1)
    return starts_a_count and bool(np.all(np.diff(values) == 1))


def _holds_dates(column: pl.Series, words: list[str]) -> bool:
    """Detect years, Excel day numbers, 20240131 or Unix times, under a name that means a date."""
    if words == ["year"]:
        values = _sample_values(column)
        return is_discrete(column) and bool(np.all((values > 1800) & (values < 2200)))
    return bool(_DATE_WORDS.intersection(words)) and bool(np.all(_sample_values(column) > 10_000))
