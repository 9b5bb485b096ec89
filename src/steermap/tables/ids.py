"""Match the rows of two tables by their ids."""

import polars as pl

from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import escape_formulas


def comparable(ids: pl.Series) -> pl.Series:
    """Return ids as steermap's own files write them."""
    return escape_formulas(as_text(ids).fill_null("").str.strip_chars())


def positions_in(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Return the position of each id `among` distinct ones, or null if it is not there."""
    return ids.replace_strict(among, pl.int_range(len(among), eager=True), default=None)
