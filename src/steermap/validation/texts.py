"""A text for each row."""

from typing import Any

import polars as pl

from steermap.validation.labels import as_column, is_missing


def as_texts(text: Any, n_rows: int) -> pl.Series:
    if not isinstance(text, pl.Series):
        text = pl.Series([None if is_missing(each) else str(each) for each in as_column(text)])
    if len(text) != n_rows:
        raise ValueError(f"text has {len(text)} entries, but the data has {n_rows} rows")
    return text.cast(pl.String)
