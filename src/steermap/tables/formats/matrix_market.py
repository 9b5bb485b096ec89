"""Matrix Market files, sparse or dense."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
from scipy import io

from steermap.runtime.wording import counted
from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.whole_text import warn_if_unfinished, whole_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, require_table_memory
from steermap.validation.matrix import Matrix

# An entry as it is parsed, and then in compressed rows.
_BYTES_PER_ENTRY = 28
_BANNER_BYTES = 1024
_NUMBERS_PER_VALUE = {"pattern": 0, "complex": 2}
_HEADER = re.compile(rb"(?:\s*%.*\n)*+\s*.*\n?")
_NUMBER = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf(?:inity)?))"
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")


def read_matrix_market(path: Path, options: ReadOptions) -> Table:
    matrix = market_matrix(path, options.encoding, options.transpose)
    notes = [f"Matrix Market{', transposed' * options.transpose}."]
    return Table(pl.DataFrame(), matrix, named=False, notes=notes)


def market_matrix(path: Path, encoding: str | None, transpose: bool) -> Matrix:
    text = whole_text(path, encoding)
    with damage_errors(path, "Matrix Market", ValueError, OverflowError):
        n_rows, _, n_entries, layout, field, symmetry = io.mminfo(text)
        require_table_memory(_BYTES_PER_ENTRY * n_entries, f"reading {path.name}")
    _check_numbers(text, 2 * (layout == "coordinate") + _NUMBERS_PER_VALUE.get(field, 1), path)
    with damage_errors(path, "Matrix Market", ValueError, OverflowError):
        if field == "integer":  # R writes 100000 as 1e+05, which SciPy would read as the integer 1.
            text.seek(text.getvalue()[:_BANNER_BYTES].lower().index(b"integer"))
            text.write(b"real   ")
        text.seek(0)
        if layout == "array" and symmetry != "general":
            _require_triangle(text.getvalue(), n_rows - (symmetry == "skew-symmetric"))
        stored = io.mmread(text, spmatrix=False)
    warn_if_unfinished(path, text)
    text.close()
    if field == "integer" and layout == "coordinate":
        single = stored.data.astype(np.float32)
        stored.data = single if np.array_equal(single, stored.data) else stored.data
    return compact_matrix(stored.T if transpose else stored, path.name)


def _check_numbers(text: BytesIO, per_line: int, path: Path) -> None:
    """SciPy ignores whatever follows a number, so it would read 1,5 and 1.5D+02 as 1 and 1.5."""
    whole = text.getvalue()
    start = header.end() if (header := _HEADER.match(whole)) else 0
    rest = whole.translate(None, b"0123456789")[len(whole[:start].translate(None, b"0123456789")) :]
    if not rest.replace(b" " * (per_line - 1) + b"\n", b""):  # Plain counts, which may be huge.
        return
    body = whole[start:].translate(_FORTRAN_EXPONENTS)
    entry = rb"[ \t]++".join([_NUMBER] * per_line)
    valid = re.match(rb"(?:\s*+(?:%b[ \t\r]*+)?(?:%%.*)?(?:\n|\Z))*+" % entry, body)
    if valid and valid.end() < len(body):
        line = whole[start + valid.end() :][:60].strip().splitlines()[0].decode(errors="replace")
        raise ValueError(
            f"{path.name} has {'a comma in ' * (',' in line)}the line {line!r}, where "
            f"{counted(per_line, 'number')} should be. Check that it is not cut short, and save "
            "it with decimal points, and spaces between the numbers."
        )
    text.seek(start)
    text.write(body)


def _require_triangle(text: bytes, side: int) -> None:
    """SciPy counts the entries of every other layout, but would fill this one with zeros."""
    n_values = sum(1 for _ in re.finditer(rb"(?m)^[ \t]*[^%\s]", text)) - 1
    if n_values < (expected := side * (side + 1) // 2):
        raise ValueError(f"it has {n_values:,} of {expected:,} values")
