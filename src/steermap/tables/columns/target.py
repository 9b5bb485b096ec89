"""A column of a table as a continuous target."""

import numpy as np
import polars as pl

from steermap.tables.columns.numbers import (
    any_numbers,
    as_text,
    find_decimal,
    parse_numbers,
    stray_cells,
)
from steermap.validation.targets import Measurements, as_target


def column_values(column: pl.Series, decimal: str | None, flag: str = "--target") -> Measurements:
    """`decimal` is the file's decimal mark, if its other columns have shown it."""
    where = f"{flag}: column {column.name!r}"
    cells = _cells(column)
    if cells.dtype == pl.String:
        decimal = decimal or find_decimal([cells], None)
    numbers = parse_numbers(cells, decimal)
    if len(strays := stray_cells(cells, numbers)):
        cell = cells[strays[0]]
        remedy = "Correct or empty the cell; or, if the column holds classes, use --label"
        if any_numbers(pl.Series([cell]))[0] is not None:
            remedy = "Use one decimal mark throughout and name it with --decimal"
        raise ValueError(
            f"{where} must hold numbers, but row {strays[0] + 1:,} holds {cell[:60]!r}. {remedy}."
        )
    values = Measurements(numbers.to_numpy().astype(np.float64))
    if len(infinite := np.flatnonzero(np.isinf(values.values))):
        raise ValueError(
            f"{where} is infinite in row {infinite[0] + 1:,}. Correct or empty the cell."
        )
    if not values.known.any():
        raise ValueError(f"{where} has no value in any row. Choose another column.")
    return values


def holds_measurements(column: pl.Series) -> bool:
    """Whether the cells are numbers that look like a measurement, and not like class codes."""
    cells = _cells(column)
    numbers = any_numbers(cells)
    # As in a feature, a few stray words are faults to report. They do not make the column text.
    if len(stray_cells(cells, numbers)) > numbers.count() / 10:
        return False
    finite = numbers.filter(numbers.is_finite()).to_numpy()
    return isinstance(as_target(finite, len(finite)), Measurements)


def _cells(column: pl.Series) -> pl.Series:
    """Numbers as they are, and anything else as text: a date must not pass for a number."""
    return column if column.dtype.is_numeric() else as_text(column)
