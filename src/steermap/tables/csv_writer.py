"""Write CSV files in which no text can run as a spreadsheet formula."""

import os
from typing import IO

import polars as pl

from steermap.runtime.files import whole_stream

_FORMULA = r"^([\t\r]|\s*[-=+@])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def escape_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would run, except numbers."""
    if not (starts := text.str.contains(_FORMULA)).any():
        return text
    runs = starts & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(text.name)


def unescape_formulas(text: pl.Series) -> pl.Series:
    """Undo `escape_formulas`."""
    bare = text.str.strip_prefix("'")
    return bare.zip_with(escape_formulas(bare).eq_missing(text), text)


def append_csv(frame: pl.DataFrame, stream: IO[bytes], *, header: bool) -> None:
    """Write one batch of rows to a binary stream."""
    texts = frame.select(pl.col(pl.String), pl.col(pl.Categorical), pl.col(pl.Enum))
    safe = frame.with_columns(escape_formulas(column.cast(pl.String)) for column in texts)
    safe.columns = escape_formulas(pl.Series(frame.columns, dtype=pl.String)).to_list()
    safe.write_csv(stream, include_header=header)


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as UTF-8, atomically."""
    with whole_stream(path) as stream:
        append_csv(frame, stream, header=True)
