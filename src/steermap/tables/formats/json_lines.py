"""JSON Lines: one object on each line, typically with a vector among its fields."""

import json
import re
from pathlib import Path

import polars as pl

from steermap.runtime.wording import first_line
from steermap.tables.formats.parquet_types import POLARS_ERRORS
from steermap.tables.formats.text_blocks import decoding_errors
from steermap.tables.formats.whole_text import whole_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, literal_name

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+")|NaN')
_COMMENT = re.compile(rb"(?m)^[ \t]*(#|//|```).*")


def read_json_lines(path: Path, options: ReadOptions) -> Table:
    text = whole_text(path, options.encoding).getvalue()
    if not text[:100].lstrip().startswith(b"{"):
        text = _COMMENT.sub(b"", text)
    if b"NaN" in text:  # Python writes it for a missing number, although JSON forbids it.
        text = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", text)
    try:
        frame = pl.read_ndjson(text, infer_schema_length=None).rename(literal_name)
        while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
            frame = frame.unnest(nested, separator=".")
    except POLARS_ERRORS as error:
        with decoding_errors(path):
            _require_objects(text.decode(), path)
        raise ValueError(
            f"{path.name} cannot be read as JSON Lines ({first_line(error)}). Give each field "
            "the same type on every line."
        ) from error
    frame = pl.DataFrame(list(map(_with_quoted_numbers, frame)))
    return Table(frame, decimal=options.decimal, notes=["JSON Lines."])


def _with_quoted_numbers(column: pl.Series) -> pl.Series:
    """Some programs write the numbers of a vector as strings."""
    if column.dtype != pl.List(pl.String):
        return column
    try:
        return column.cast(pl.List(pl.Float64))
    except pl.exceptions.InvalidOperationError:
        return column


def _require_objects(text: str, path: Path) -> None:
    """Polars does not say which line is at fault."""
    for number, line in enumerate(text.split("\n"), 1):
        try:
            whole = not line.strip() or isinstance(json.loads(line.replace("Infinity", "?")), dict)
        except (ValueError, RecursionError):
            whole = False
        if not whole:
            raise ValueError(
                f"line {number:,} of {path.name} ({line[:40]!r}) is not a valid JSON object. "
                "Check that the file is not cut short, has one object on each line, and holds no "
                "infinite number."
            )
