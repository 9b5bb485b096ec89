"""The one way in which steermap writes CSV: users' text never becomes a spreadsheet formula."""

import os
from typing import IO

import polars as pl

from steermap.runtime.files import whole_file

_FORMULA = r"^([\t\r]|\s*[-=+@])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def defused(text: pl.Series) -> pl.Series:
    """An apostrophe before each cell that a spreadsheet would run. Numbers stay as they are."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(text.name)


def append_csv(frame: pl.DataFrame, stream: IO[bytes], *, header: bool) -> None:
    """Write one batch of rows to a stream that is open for bytes."""
    texts = frame.select(pl.col(pl.String), pl.col(pl.Categorical), pl.col(pl.Enum))
    safe = frame.with_columns(defused(column.cast(pl.String)) for column in texts)
    safe.columns = defused(pl.Series(frame.columns, dtype=pl.String)).to_list()
    safe.write_csv(stream, include_header=header)


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as UTF-8, whole or not at all."""
    with whole_file(path) as draft, draft.open("wb") as stream:
        append_csv(frame, stream, header=True)
