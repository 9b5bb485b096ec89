"""Read a column as a continuous target."""

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import row_name
from steermap.tables.columns.numbers import (
    MAX_INVALID_SHARE,
    CellError,
    any_numbers,
    as_text,
    column_numbers,
    find_decimal,
    invalid_cells,
)
from steermap.validation.targets import Measurements, as_target


def column_values(column: pl.Series, decimal: str | None, role: str) -> Measurements:
    """`decimal` is the file's decimal mark, if its other columns have shown it."""
    cells, where = _cells(column), f"{argument(role)}: column {column.name!r}"
    if cells.dtype == pl.String:
        decimal = decimal or find_decimal([cells], None)
    try:
        values = Measurements(column_numbers(cells, decimal).to_numpy().astype(np.float64))
    except CellError as error:
        advice = f"If the column holds classes, use {argument('label')}."
        raise ValueError(f"{argument(role)}: {error} {advice}") from None
    if len(rows := np.flatnonzero(np.isinf(values.values))):
        raise ValueError(f"{where} is infinite in {row_name(rows[0])}. Correct or empty it.")
    if not values.known.any():
        raise ValueError(f"{where} has no value in any row. Choose another column.")
    return values


def holds_measurements(column: pl.Series) -> bool:
    """Return whether the cells are numbers that look like a measurement, not like class codes."""
    cells = _cells(column)
    numbers = any_numbers(cells)
    if len(invalid_cells(cells, numbers)) > MAX_INVALID_SHARE * numbers.count():
        return False
    finite = numbers.filter(numbers.is_finite()).to_numpy()
    return isinstance(as_target(finite, len(finite)), Measurements)


def _cells(column: pl.Series) -> pl.Series:
    """Convert anything but numbers to text, so that a date is not cast to a number."""
    return column if column.dtype.is_numeric() else as_text(column)
