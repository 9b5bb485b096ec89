"""Matrix Market files, sparse or dense."""

from pathlib import Path

import polars as pl
from scipy import io

from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.whole_text import warn_if_unfinished, whole_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, first_line, require_table_memory
from steermap.validation.matrix import Matrix

# An entry as it is parsed, and then in compressed rows.
_BYTES_PER_ENTRY = 28


def read_matrix_market(path: Path, options: ReadOptions) -> Table:
    """A matrix with 10x's barcodes and genes beside it is read with them."""
    from steermap.tables.formats.tenx import has_tenx_names, read_tenx_files  # It imports this.

    if has_tenx_names(path):
        return read_tenx_files(path, options)
    matrix = market_matrix(path, options.encoding, options.transpose)
    notes = [f"Matrix Market{', transposed' * options.transpose}."]
    return Table(pl.DataFrame(), matrix, named=False, notes=notes)


def market_matrix(path: Path, encoding: str | None, transpose: bool) -> Matrix:
    stored = _parse(path, encoding)
    return compact_matrix(stored.T if transpose else stored, path.name)


def _parse(path: Path, encoding: str | None) -> Matrix:
    text = whole_text(path, encoding)
    try:
        n_entries = io.mminfo(text)[2]
    except (ValueError, OverflowError) as error:
        raise _damaged(path, error) from error
    require_table_memory(_BYTES_PER_ENTRY * n_entries, f"reading {path.name}")
    text.seek(0)
    try:
        stored = io.mmread(text)
    except (ValueError, OverflowError) as error:
        raise _damaged(path, error) from error
    warn_if_unfinished(path, text)
    return stored


def _damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(
        f"{path.name} is damaged or cut short ({first_line(error).rstrip('.')}). "
        "Copy or save it again."
    )
