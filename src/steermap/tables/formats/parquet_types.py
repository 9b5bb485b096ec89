"""Turn the Arrow types that Polars cannot compute with into plain ones."""

import json
import os
import re

import polars as pl

from steermap.tables.table import literal_name

POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
# The frequencies of pandas' periods. The single capitals below a day are from before pandas 2.2.
_MONTHS_PER_PERIOD = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_SECONDS_PER_PERIOD = {"h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_FRACTIONS = {"ms": "ms", "L": "ms", "us": "us", "U": "us", "ns": "ns", "N": "ns"}


def allow_time_offsets() -> None:
    # Polars panics at a time zone such as +05:30, and this is its only switch. It stays set,
    # as other threads may be reading too.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def with_plain_types(scan: pl.LazyFrame) -> pl.LazyFrame:
    """A tensor becomes a vector, JSON and intervals become text, and a period its first moment."""
    scan = scan.rename(literal_name)
    return scan.with_columns(
        _plain(pl.col(name), dtype).alias(name)
        for name, dtype in scan.collect_schema().items()
        if isinstance(dtype, pl.BaseExtension) or _has_offset(dtype)
    )


def _has_offset(dtype: object) -> bool:
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))


def _plain(column: pl.Expr, dtype: object) -> pl.Expr:
    if not isinstance(dtype, pl.BaseExtension):
        return column.dt.convert_time_zone("UTC") if _has_offset(dtype) else column
    stored = column.ext.storage()
    if dtype.ext_name() == "pandas.period":
        return _period_start(stored, json.loads(dtype.ext_metadata() or "")["freq"])
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "")["closed"]
        ends = stored.struct.field("left"), stored.struct.field("right")
        form = {"left": "[{}, {})", "right": "({}, {}]", "both": "[{}, {}]"}.get(closed, "({}, {})")
        # As a string, it would be taken for a vector of two numbers.
        return pl.format(form, *ends).cast(pl.Categorical)
    return stored


def _period_start(ordinal: pl.Expr, frequency: str) -> pl.Expr:
    """pandas counts periods from 1970. In Q-MAR or W-FRI, the suffix ends the year or week."""
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    if unit in _MONTHS_PER_PERIOD:
        months = ordinal * _MONTHS_PER_PERIOD[unit] + _MONTHS.index(end or "DEC") - 11
        return pl.date(1970 + months // 12, months % 12 + 1, 1)
    if unit in _SECONDS_PER_PERIOD:
        return (ordinal * (1000 * _SECONDS_PER_PERIOD[unit])).cast(pl.Datetime("ms"))
    if unit in _FRACTIONS:
        return ordinal.cast(pl.Datetime(_FRACTIONS[unit]))  # type: ignore[arg-type]
    # 1970 began on a Thursday, three days into its week.
    if unit == "W":
        ordinal = 7 * (ordinal - 1) - 3 + _WEEKDAYS.index(end or "SUN")
    elif unit == "B":
        ordinal = (ordinal + 3) // 5 * 7 + (ordinal + 3) % 5 - 3
    return ordinal.cast(pl.Date)
