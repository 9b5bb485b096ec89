"""Weka's ARFF files. SciPy's reader is not used: it takes no strings, accents or sparse rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import arff
import polars as pl

from steermap.runtime.wording import first_line
from steermap.tables.formats.whole_text import decoded_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, require_table_memory

_DECLARATION = re.compile(r"(?im)^[ \t]*(@relation|@attribute)[ \t]+")
_TYPE = r"""(?im)^(@attribute (?:'.*?'|".*?"|\S+))[ \t]+"""
# Each cell is a Python object for a while.
_BYTES_PER_CELL = 64


def read_arff(path: Path, options: ReadOptions) -> Table:
    text = _as_the_library_expects(decoded_text(path, options.encoding))
    n_cells = text.count("\n") * len(re.findall(r"(?im)^@attribute", text))
    require_table_memory(_BYTES_PER_CELL * n_cells, f"reading {path.name}")
    try:
        stored = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError, StopIteration) as error:
        raise ValueError(
            f"{path.name} is not valid ARFF ({_cause(error)}). Correct that line, and check that "
            "the file is not cut short."
        ) from error
    if not stored["data"]:
        raise ValueError(f"{path.name} has no rows of data")
    names = distinct_names(name for name, _ in stored["attributes"])
    types = [kind for _, kind in stored["attributes"]]
    columns = list(map(_column, names, types, zip(*stored["data"], strict=True)))
    nominal = [name for name, kind in zip(names, types, strict=True) if isinstance(kind, list)]
    # Unless an attribute is called so, Weka takes the last one as the class.
    classes = [name for name in nominal if name.lower() == "class"] or nominal[-1:]
    label = next((name for name in classes if name.lower() == "class" or name == names[-1]), None)
    return Table(pl.DataFrame(columns), default_label=label, notes=["ARFF."])


def _as_the_library_expects(text: str) -> str:
    """Weka also allows tabs after a keyword, dates, ranges, and fractions under `integer`."""
    text = _DECLARATION.sub(r"\1 ", text)
    text = re.sub(_TYPE + r"date\b.*", r"\1 string", text)
    return re.sub(_TYPE + r"(integer|real|numeric)\b.*", r"\1 numeric", text)


def _cause(error: Exception) -> str:
    try:
        return first_line(error)[:120].rstrip(".")
    except (TypeError, ValueError):  # The library uses the line's text as a format string.
        return f"at line {getattr(error, 'line', '?')}"


def _column(name: str, kind: str | list[str], cells: Sequence[Any]) -> pl.Series:
    """Nominal values are no measurements, even if they are digits. Only 0 and 1 can be features."""
    if kind == "NUMERIC":
        return pl.Series(name, cells, pl.Float64)
    column = pl.Series(name, cells, pl.String)
    if kind == "STRING" or set(kind) <= {"0", "1"}:
        return column
    # An Enum says that each value was declared, so that NA or -1 is a class like any other.
    return column.cast(pl.Enum(sorted(set(filter(None, kind)))), strict=False)
