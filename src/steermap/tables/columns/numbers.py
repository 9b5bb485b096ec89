"""Parse cells as numbers in any common format. A value never depends on other cells."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import row_name
from steermap.validation.matrix import Array

# Up to this share of words in a numeric column are typing errors, which should be reported.
MAX_INVALID_SHARE = 0.1
_MISSING_NUMBER = (
    r"(?i)^(|n\.?/?a\.?|[-+]?nan|null|none|missing|<na>|\\N|\?+|\.+|[-–—]+"
    r"|#(n/a|nv|div/0!|value!|ref!|name\?|num!|null!))$"
)
_MAY_BE_FORMATTED = r"^[^a-zA-Z]*[0-9０-９][^a-zA-Z]*$|^\s*(?i-u:true|false)\s*$"
_TYPOGRAPHY = {
    **{chr(0xFF00 + ord(plain) - 0x20): plain for plain in "0123456789.,+-%"},
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009", " "),
    "’": "'",
}
# Numbers that are valid with only one decimal mark. 1,234 and 1.234 are valid with both.
_UNAMBIGUOUS = {
    ".": r"(^|[^\d.])(0?\.\d+|\d{4,}\.\d+|\d+\.(\d{0,2}|\d{4,}))([^\d.,]|$)|,\d{3}[.,]|\.\d+[eE]",
    ",": r"(^|[^\d,])(0?,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([^\d.,]|$)|\.\d{3}[.,]|,\d+[eE]",
}
_ITEM = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_BRACKETED = r"(?i)^\s*(array\()?[\[({]([-+.\de,;\s]|nan|null|none)*\d([-+.\de,;\s]|nan|null|none)*"
_VECTOR = (
    rf"{_BRACKETED}[\])}}]\)?\s*$|^\s*([-+]?\d*\.\d+(e[-+]?\d+)?[,;\s]+){{2}}({_ITEM}[,;\s]*)+$"
)


class CellError(ValueError):
    """A cell is not a usable number. The caller knows what else the user can do about it."""


def is_missing(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.strip_chars().str.contains(_MISSING_NUMBER).fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def parse_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Return Float64, with null for a non-number. A comma is invalid if `decimal` is None."""
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False)
    plain = cells.str.strip_chars()
    if decimal == ",":
        plain = plain.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        failed = (numbers.is_null() & cells.is_not_null()).arg_true()
        failed = failed.filter(cells.gather(failed).str.contains(_MAY_BE_FORMATTED))
        if len(failed):
            numbers = numbers.scatter(failed, _parse_formatted(cells.gather(failed), decimal))
    return numbers


def _parse_formatted(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Parse numbers as a spreadsheet shows them: 1,234.5, (12), 12-, $12, 12%, TRUE."""
    text = (
        cells.str.replace_many(list(_TYPOGRAPHY), list(_TYPOGRAPHY.values()))
        .str.strip_chars()
        .str.replace(r"(?i)^true$", "1")
        .str.replace(r"(?i)^false$", "0")
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^(-?)\p{Sc} ?| ?\p{Sc}$", "${1}")
        .str.replace(r"^([\d.,' ]+)-$", "-${1}")
    )
    percent = text.str.ends_with("%")
    text = text.str.replace(r" ?%$", "")
    group = {".": "[, ']", ",": "[. ']", None: "[ ']"}[decimal]
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal or '.'}]\d*)?$")
    text = text.str.replace_all(group, "").zip_with(grouped, text)
    if decimal == ",":
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    hundredths = (text + "e-2").zip_with(percent, text)
    return hundredths.cast(pl.Float64, strict=False)


def any_numbers(cells: pl.Series) -> pl.Series:
    """Parse each cell with either decimal mark, which is enough to tell numbers from words."""
    numbers = parse_numbers(cells, ".")
    has_words = cells.dtype == pl.String and numbers.has_nulls()
    if has_words and cells.str.contains(r",|\.\d{3}\.").any():
        numbers = numbers.fill_null(parse_numbers(cells, ","))
    return numbers.fill_nan(None)


def invalid_cells(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return the positions of the cells that are neither a number nor missing."""
    unread = numbers.is_null().arg_true()
    return unread.filter(~is_missing(cells.gather(unread)))


def find_decimal(columns: Sequence[pl.Series], usual: str | None) -> str | None:
    """Detect the decimal mark of text columns. Return `usual` if they do not settle it."""
    if not columns:
        return usual
    cells = pl.concat(columns, rechunk=True)
    cells = cells.filter(cells.str.contains("[.,]"))
    cells = cells.filter(any_numbers(cells).is_not_null())
    points, commas = (cells.str.contains(_UNAMBIGUOUS[mark]).sum() for mark in ".,")
    if points or commas:
        return "." if points >= commas else ","
    if cells.is_empty() or usual:
        return usual
    if cells.str.contains(",").any() or any(map(_may_group_by_points, columns)):
        raise ValueError(
            f"{cells[0].strip()!r} could have a decimal mark or a thousands separator. "
            f"Name the decimal mark with {argument('decimal', '.')} or {argument('decimal', ',')}"
        )
    return "."


def _may_group_by_points(cells: pl.Series) -> bool:
    """A program that prints 1.2 as 1.200 prints 15 as 15.000, so a bare 15 suggests 1200."""
    return cells.str.contains(r"\.\d{3}").any() and cells.str.contains(r"^\s*-?\d+\s*$").any()


def is_vector(cells: pl.Series) -> pl.Series:
    """Return which text cells hold a list of numbers, such as [0.1, 0.2] or 0.1 0.2 0.3."""
    return cells.str.contains(_VECTOR).fill_null(False)


def column_numbers(cells: pl.Series, decimal: str | None, first_row: int = 0) -> pl.Series:
    """Return a column's numbers. A cell that is neither a number nor missing is an error."""
    if cells.dtype.is_float():
        return cells
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        if cells.dtype.is_nested():
            raise ValueError(f"column {cells.name!r} must hold single numbers, but holds lists")
        cells = cells.cast(pl.String)
    numbers = parse_numbers(cells, decimal)
    if len(invalid := invalid_cells(cells, numbers)):
        cell = cells[invalid[0]]
        remedy = "Correct or empty the cell"
        if any_numbers(pl.Series([cell]))[0] is not None:
            remedy = f"Use one decimal mark throughout and name it with {argument('decimal')}"
        raise CellError(
            f"column {cells.name!r} must hold numbers, but {row_name(first_row + invalid[0])} "
            f"holds {cell[:60]!r}. {remedy}."
        )
    return numbers


def vector_lengths(cells: pl.Series) -> Array:
    return _as_lists(cells).list.len().fill_null(0).to_numpy()


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        items = pl.when(~is_missing(cells)).then(cells).str.replace("array(", "", literal=True)
        return pl.select(items.str.extract_all(r"[^\s,;\[\](){}]+").alias(cells.name)).to_series()
    if isinstance(cells.dtype, pl.Array):
        return cells.arr.to_list()
    if cells.null_count() == len(cells):
        return pl.Series(cells.name, [None] * len(cells), pl.List(pl.Float64))
    if not isinstance(cells.dtype, pl.List):
        raise ValueError(f"column {cells.name!r} must hold vectors, but holds single values")
    return cells


def column_vectors(cells: pl.Series, width: int, first_row: int = 0) -> Array:
    """Return a column of vectors as a matrix. A missing vector is a row of NaN."""
    cells = _as_lists(cells)
    lengths = vector_lengths(cells)
    present = lengths > 0
    if len(uneven := np.flatnonzero(present & (lengths != width))):
        raise ValueError(
            f"column {cells.name!r} holds vectors of {width:,} numbers, but "
            f"{row_name(first_row + uneven[0])} has {lengths[uneven[0]]:,}. Correct that cell."
        )
    values = _vector_items(cells, present, first_row, width).to_numpy().reshape(-1, width)
    if present.all():
        return values
    vectors = np.full((len(cells), width), np.nan, values.dtype)
    vectors[present] = values
    return vectors


def _vector_items(cells: pl.Series, present: Array, first_row: int, width: int) -> pl.Series:
    items = cells.filter(present).explode() if present.any() else pl.Series(dtype=pl.Float64)
    if items.dtype.is_float():
        return items
    numbers = items.cast(pl.Float64, strict=False)
    invalid = invalid_cells(items, numbers)
    if items.dtype == pl.String and (items == "...").any():
        invalid = (items == "...").arg_true()  # NumPy prints a long vector without its middle.
    if len(invalid):
        row = first_row + np.flatnonzero(present)[invalid[0] // width] + 1
        raise CellError(
            f"column {cells.name!r} holds vectors, but {row_name(row - 1)} holds "
            f"{items[invalid[0]]!r}. "
            "Save the vectors again in full."
        )
    return numbers


def as_text(cells: pl.Series) -> pl.Series:
    """Return any column as text, with whole numbers written without a point."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        texts = [None if cell is None else str(cell)[:200] for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)
