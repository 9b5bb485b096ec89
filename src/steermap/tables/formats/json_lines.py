"""JSON Lines: an array on each line, or an object, typically with a vector among its fields."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from steermap.runtime.wording import first_line
from steermap.tables.formats.parquet_types import POLARS_ERRORS
from steermap.tables.formats.text_blocks import decoding_errors
from steermap.tables.formats.whole_text import whole_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, literal_name, positional_name

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+")|NaN')
_NULL_LINE = re.compile(rb"(?m)^null$")
_COMMENT = re.compile(rb"(?m)^[ \t]*(#|//|```).*")


def read_json_lines(path: Path, options: ReadOptions) -> Table:
    text = whole_text(path, options.encoding).getvalue()
    if not text[:100].lstrip().startswith(b"{"):
        text = _COMMENT.sub(b"", text)
    if b"NaN" in text:  # Python writes it for a missing number, although JSON forbids it.
        text = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", text)
    text, named = _as_objects(text, path, options.header)
    try:
        frame = _flattened(pl.read_ndjson(text, infer_schema_length=None).rename(literal_name))
    except POLARS_ERRORS as error:
        with decoding_errors(path):
            _parsed_lines(text.decode(), path, dict)
        raise ValueError(
            f"{path.name} cannot be read as JSON Lines ({first_line(error)}). Give each field "
            "the same type on every line."
        ) from error
    frame = pl.DataFrame(list(map(_with_quoted_numbers, frame)))
    table = Table(frame, named=named, decimal=options.decimal, notes=["JSON Lines."])
    if "custom_id" not in frame:
        return table
    # The output of a batch API. Its status codes and counts of tokens are no measurements.
    numbers = [column.name for column in frame if column.dtype.is_integer()]
    return replace(
        table,
        default_id="custom_id",
        metadata=[name for name in numbers if name.startswith("response.")],
    )


def _as_objects(text: bytes, path: Path, header: bool | int | None) -> tuple[bytes, bool]:
    """Polars reads only objects. Also return whether the file itself names the fields."""
    text = _NULL_LINE.sub(b"{}", text)
    if not re.match(rb"(\s|\{\})*+\[", text):
        return text, True
    with decoding_errors(path):
        rows = _parsed_lines(text.decode(), path, list)
    is_words = [all(isinstance(cell, str) for cell in row) for row in rows[:2]]
    named = is_words == [True, False] if header is None else bool(header)
    width = len(next(filter(None, rows), []))
    if any(len(row) not in (0, width) for row in rows):
        raise ValueError(f"the arrays of {path.name} differ in length. Give each {width:,} items.")
    if not named and all(isinstance(cell, int | float | None) for row in rows for cell in row):
        return "\n".join(json.dumps({"vector": row or None}) for row in rows).encode(), True
    names = (
        distinct_names(map(str, rows.pop(0))) if named else list(map(positional_name, range(width)))
    )
    return "\n".join(
        json.dumps(dict(zip(names, row, strict=False))) for row in rows
    ).encode(), named


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each nested field a column, and unwrap lists that hold a single object or vector."""
    for column in frame:
        if column.dtype == pl.Struct:
            return _flattened(frame.unnest(column.name, separator="."))
        if (
            isinstance(column.dtype, pl.List)
            and column.dtype.inner.is_nested()
            and column.list.len().max() == 1
        ):
            first = frame.with_columns(column.list.first())
            return _flattened(first.rename({column.name: f"{column.name}[0]"}))
    return frame


def _with_quoted_numbers(column: pl.Series) -> pl.Series:
    """Some programs write the numbers of a vector as strings."""
    if column.dtype != pl.List(pl.String):
        return column
    try:
        return column.cast(pl.List(pl.Float64))
    except pl.exceptions.InvalidOperationError:
        return column


def _parsed_lines(text: str, path: Path, kind: type) -> list[Any]:
    """Unlike Polars, say which line is at fault."""
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:  # int() refuses Infinity, as JSON does.
            values.append(json.loads(line, parse_constant=int))
        except (ValueError, RecursionError):
            values.append(None)
        if values[-1] != {} and not isinstance(values[-1], kind):
            noun = "object" if kind is dict else "array"
            raise ValueError(
                f"line {number:,} of {path.name} ({line[:40]!r}) is not a valid JSON {noun}. "
                f"Check that the file is not cut short, has one {noun} on each line, and holds no "
                "infinite number."
            )
    return values
