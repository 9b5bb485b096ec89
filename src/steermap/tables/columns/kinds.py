"""What a column holds, judged by its cells and its name."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from steermap.tables.columns.numbers import (
    any_numbers,
    is_missing,
    is_vector,
    stray_cells,
    vector_lengths,
)

_JUDGED_CELLS = 2000
_DATE = r"^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[ -]\p{L}{3,9}\.?[ -]\d{2,4}|\d{1,2}:\d\d)"
_WITH_UNIT = r"^\s*([<>~≈] ?)?[-+−]?\d[\d.,' ]*\s*[\p{L}°µ%/²³.]{1,8}\s*$"
_ID_WORDS = {"id", "ids", "uuid", "uid", "barcode"}
_COUNTER_NAME = re.compile(
    r"(row|sample|serial|case|subject|record|obs)? ?(index|idx|no|nr|num|number|code|names?)?"
    r"|.* (no|nr)|sample code number|unnamed 0|index level 0|key"
)
_DATE_WORDS = {"date", "datum", "fecha", "datetime", "timestamp"}


class Kind(Enum):
    """The values are the reasons given for leaving a column out."""

    NUMBERS = "numbers"
    VECTORS = "vectors"
    TEXT = "text"
    DATES = "dates"
    IDS = "an id"
    EMPTY = "empty"
    OTHER = "neither numbers nor text"


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    # How many numbers a vector has.
    width: int = 1
    # What the user should hear if the column is left out.
    doubt: str | None = None


def judge(column: pl.Series, *, first: bool = False) -> Verdict:
    """`first` says that it is the table's first column, where row numbers are written."""
    verdict = _by_cells(column)
    if verdict.kind in (Kind.NUMBERS, Kind.TEXT):
        words = name_words(column.name)
        numeric = verdict.kind is Kind.NUMBERS
        if words and (words[-1] in _ID_WORDS or words[0] == "id") and is_discrete(column):
            return Verdict(Kind.IDS)
        if numeric and _numbers_rows(column, " ".join(words), first):
            return Verdict(Kind.IDS)
        if numeric and _holds_dates(column, words):
            return Verdict(Kind.DATES)
    return verdict


def name_words(name: str) -> list[str]:
    """MouseID and mouse_id are both mouse, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_distinct(column: pl.Series) -> bool:
    return column.n_unique() == len(column)


def may_number_samples(column: pl.Series) -> bool:
    """Large whole numbers, nearly all different."""
    if len(column) < 20 or not is_discrete(column):
        return False
    values = _sample_values(column)
    return bool(np.median(values) > 1000 and len(set(values)) > 0.85 * len(values))


def _by_cells(column: pl.Series) -> Verdict:
    dtype = column.dtype
    if column.null_count() == len(column):
        return Verdict(Kind.EMPTY)
    if dtype.is_numeric() or dtype == pl.Boolean:
        all_nan = dtype.is_float() and column[0] != column[0] and is_missing(column).all()
        return Verdict(Kind.EMPTY if all_nan else Kind.NUMBERS)
    if dtype.is_temporal():
        return Verdict(Kind.DATES)
    if isinstance(dtype, pl.List | pl.Array):
        return _by_lengths(_sample(column)) if dtype.inner.is_numeric() else Verdict(Kind.OTHER)
    if dtype == pl.String:
        return _by_text(column)
    return Verdict(Kind.TEXT if dtype in (pl.Categorical, pl.Enum) else Kind.OTHER)


def _by_text(column: pl.Series) -> Verdict:
    cells = _sample(column.filter(~is_missing(column)))
    if cells.is_empty():
        return Verdict(Kind.EMPTY)
    n_numbers = any_numbers(cells).count()
    n_words = len(cells) - n_numbers
    # A stray word is reported when the column is read, not hidden by calling it text.
    if n_words <= len(cells) / 10 or n_words <= min(2, n_numbers / 2):
        return Verdict(Kind.NUMBERS)
    if is_vector(cells).sum() > len(cells) / 2:
        return _by_lengths(cells)
    if cells.str.contains(_DATE).sum() > len(cells) / 2:
        return Verdict(Kind.DATES)
    if n_numbers + cells.str.contains(_WITH_UNIT).sum() < len(cells) / 2:
        return Verdict(Kind.TEXT)
    row = stray_cells(column, any_numbers(column))[0]
    doubt = (
        f"column {column.name!r} is left out, as it has text among its numbers: row {row + 1:,} "
        f"holds {column[row][:60]!r}. To make it a feature, leave only numbers in it."
    )
    return Verdict(Kind.TEXT, doubt=doubt)


def _by_lengths(cells: pl.Series) -> Verdict:
    lengths = Counter(length for length in vector_lengths(cells).tolist() if length)
    if not lengths:
        return Verdict(Kind.EMPTY)
    width, count = lengths.most_common(1)[0]
    if count > lengths.total() / 2:
        return Verdict(Kind.VECTORS, width)
    doubt = f"column {cells.name!r} is left out, as its lists differ in length"
    return Verdict(Kind.OTHER, doubt=doubt)


def _sample(column: pl.Series) -> pl.Series:
    present = column.drop_nulls()
    return present.gather_every(max(len(present) // _JUDGED_CELLS, 1))


def _sample_values(column: pl.Series) -> np.ndarray:
    return any_numbers(_sample(column)).drop_nulls().to_numpy()


def is_discrete(column: pl.Series) -> bool:
    return bool(np.all(np.floor(values := _sample_values(column)) == values))


def _numbers_rows(column: pl.Series, name: str, first: bool) -> bool:
    """A count of the rows, or what is left of one after filtering and sorting."""
    named = _COUNTER_NAME.fullmatch(name) is not None
    if not (first or named) or not is_discrete(column):
        return False
    if named and is_distinct(column):
        return True
    values = any_numbers(column).to_numpy()
    return (
        first and len(values) >= 10 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))
    )


def _holds_dates(column: pl.Series, words: list[str]) -> bool:
    """Years, a spreadsheet's day numbers, 20240131 or seconds since 1970, under a date's name."""
    if words == ["year"]:
        values = _sample_values(column)
        return is_discrete(column) and bool(np.all((values > 1800) & (values < 2200)))
    return bool(_DATE_WORDS.intersection(words)) and bool(np.all(_sample_values(column) > 10_000))
