"""Read a table that holds a row for each feature, and a column for each sample."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import listed, row_name
from steermap.tables.columns.kinds import Kind, infer_type, name_words
from steermap.tables.columns.numbers import (
    any_numbers,
    as_text,
    find_decimal,
    invalid_cells,
    parse_numbers,
)
from steermap.tables.table import Table, distinct_names, positional_name, require_table_memory
from steermap.validation.matrix import Array, Matrix

TRANSPOSED = "Transposed: the file's columns are the rows of the map."
# Drop-seq's barcodes have 12 bases, and split-pool ones up to 32. Amplicon sequences are longer.
_BARCODE = re.compile(r"(?<![A-Z])[ACGTN]{12,32}(?![A-Z])")
# Enough names to pass the columns that describe the genes.
_NAMES_CHECKED = 200
# Enough rows to tell a column of words from one of numbers.
_ROWS_CHECKED = 50
# A first column under such a name names the features, even if it holds numbers.
_FEATURE_WORDS = {"gene", "entrez", "probe", "probeset", "wavelength", "wavenumber", "mz", "ppm"}
# So does one with this many steps, which differ only by rounding or a detector's calibration.
_MIN_AXIS_STEPS, _STEP_TOLERANCE = 9, 0.25
# Spreadsheets round what they show.
_SUM_TOLERANCE = 1e-3


def refuse_barcodes(features: Sequence[str]) -> None:
    barcodes = list(filter(_BARCODE.search, checked := features[:_NAMES_CHECKED]))
    if len(barcodes) > max(len(checked) / 2, 1):
        raise ValueError(
            f"the column names look like cell barcodes, such as {barcodes[0]!r}, so each point "
            f"of the map would be a gene. To map the cells, pass {argument('transpose')}; to map "
            f"the rows as they are, name the features in {argument('columns')}."
        )


def transposed_matrix(matrix: Matrix) -> Matrix:
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix.T)
    require_table_memory(matrix.nbytes, "transposing the matrix")
    return np.ascontiguousarray(matrix.T)


def transposed(batches: Iterable[Table]) -> Table:
    """The header gives the ids, and the first column of text names the features."""
    first = next(batches := iter(batches))
    if first.n_rows == 0:
        raise ValueError("the file has no rows of data")
    if first.matrix is None:
        return _transposed_frames(first, batches)
    texts = [column for column in first.frame if column.dtype == pl.String]
    names = distinct_names(texts[0].fill_null("")) if texts else None
    frame = pl.DataFrame({"id": first.matrix_names} if first.matrix_names else {})
    notes = [*first.notes, TRANSPOSED]
    return Table(frame, transposed_matrix(first.matrix), names, named=bool(names), notes=notes)


def _transposed_frames(first: Table, later: Iterable[Table]) -> Table:
    samples, descriptions = _split_columns(first)
    parts: list[Array] = []
    names: list[str] = []
    words: dict[int, pl.Series] = {}
    notes: dict[str, None] = {}
    for batch in chain([first], later):
        notes |= dict.fromkeys(batch.notes)
        if not batch.n_rows:
            continue
        n_cells = (len(names) + batch.n_rows + batch.rows_remaining) * len(samples)
        require_table_memory(16 * n_cells, "transposing the table")
        numbers, rows_of_words = _numbers(batch, samples)
        parts.append(np.delete(numbers, list(rows_of_words), axis=1) if rows_of_words else numbers)
        words |= {len(names) + row: cells for row, cells in rows_of_words.items()}
        given = as_text(batch.frame[descriptions[0]]).fill_null("") if descriptions else None
        names += [""] * batch.n_rows if given is None else given.to_list()
    names = distinct_names(names)
    columns = {"id": pl.Series(samples)} if first.named else {}
    columns |= {names[row]: cells for row, cells in words.items()}
    features = [name for row, name in enumerate(names) if row not in words]
    notes[TRANSPOSED] = None
    if descriptions:
        notes[f"The features are named by the file's column {descriptions[0]!r}."] = None
    if descriptions[1:]:
        notes[f"Left out (describes the features): {listed(descriptions[1:])}."] = None
    matrix = np.ascontiguousarray(parts[0] if len(parts) == 1 else np.hstack(parts))
    table = Table(pl.DataFrame(columns), matrix, features, bool(descriptions), notes=list(notes))
    return _without_totals(table, matrix, features, samples[-1])


def _without_totals(table: Table, matrix: Array, features: list[str], last_sample: str) -> Table:
    if _are_totals(features[-1:], matrix.T):
        warn(f"the last row, {features[-1]!r}, holds the totals of the others, and is left out")
        table = replace(table, matrix=(matrix := matrix[:, :-1]), matrix_names=features[:-1])
    if _are_totals([last_sample], matrix):
        warn(f"the last column, {last_sample!r}, holds the totals of the others, and is left out")
        table = replace(table, matrix=matrix[:-1], frame=table.frame[:-1])
    return table


def _are_totals(name: list[str], rows: Array) -> bool:
    if not {"total", "totals", "sum"}.intersection(name_words(" ".join(name))):
        return False
    return bool(np.allclose(rows[-1], np.nansum(rows[:-1], axis=0), _SUM_TOLERANCE, atol=0))


def _split_columns(table: Table) -> tuple[list[str], list[str]]:
    """Return the columns that are samples, and those that describe the features, names first."""
    first, *later = table.frame.get_columns()
    columns = [first, *(c for j, c in enumerate(later, 1) if not _is_blank(c, j))]
    texts = [column for column in columns if column.dtype == pl.String]
    numeric = {c.name for c in columns if c.dtype.is_numeric() or c.dtype == pl.Boolean}
    if texts:  # All in one call to Polars, as there may be 100,000 of them.
        step = max(table.n_rows // _ROWS_CHECKED, 1)
        cells = pl.concat([column.gather_every(step) for column in texts], rechunk=True)
        numbers = any_numbers(cells)
        votes = numbers.is_not_null().to_numpy().astype(int)
        votes[invalid_cells(cells, numbers).to_numpy()] = -1
        totals = votes.reshape(len(texts), -1).sum(axis=1)
        numeric |= {column.name for column, total in zip(texts, totals, strict=True) if total >= 0}
    numeric -= {table.default_id, table.default_label, *table.metadata}
    if _holds_row_names(table):
        numeric.discard(columns[0].name)
    elif table.named and len(numeric) == len(columns):
        _warn_if_ordered(columns[0])
    if not numeric:
        raise ValueError(f"{argument('transpose')}: the table has no column of single numbers")
    others = [c for c in columns if c.name not in numeric and not c.dtype.is_nested()]
    others.sort(key=lambda column: column.dtype.is_numeric())
    return [c.name for c in columns if c.name in numeric], [column.name for column in others]


def _warn_if_ordered(column: pl.Series) -> None:
    steps = np.diff(any_numbers(column).to_numpy())
    if len(steps) > 1 and (np.all(steps > 0) or np.all(steps < 0)):
        warn(
            f"column {column.name!r} is read as a sample, although its numbers are in order. If "
            "they name the features, as wavelengths do, empty its header cell or call it id."
        )


def _is_blank(column: pl.Series, position: int) -> bool:
    """A gap, or a separator at the end of each line, must not create a sample."""
    return column.name == positional_name(position) and infer_type(column).kind is Kind.EMPTY


def _holds_row_names(table: Table) -> bool:
    """Features may be named by numbers, such as Entrez ids or wavelengths."""
    first, names = table.frame.to_series(0), table.frame.columns
    unnamed = first.name == positional_name(0) and names[1:2] != [positional_name(1)]
    among_barcodes = not _BARCODE.search(first.name) and all(map(_BARCODE.search, names[1:9]))
    is_id = infer_type(first, first=True).kind is Kind.IDS
    own_words = set(name_words(first.name)) - set(name_words(" ".join(names[1:2])))
    is_key = not own_words.isdisjoint(_FEATURE_WORDS)
    found = unnamed or among_barcodes or is_id or is_key or _is_axis(first)
    return table.named and len(names) > 1 and found


def _is_axis(column: pl.Series) -> bool:
    """No sample rises or falls in even steps, as the axis of a spectrum does."""
    if not column.dtype.is_numeric() or len(column) <= _MIN_AXIS_STEPS:
        return False
    steps = np.diff(column.cast(pl.Float64).to_numpy())
    return bool(steps[0] != 0 and np.allclose(steps, steps.mean(), _STEP_TOLERANCE, atol=0))


def _numbers(batch: Table, samples: list[str]) -> tuple[Array, dict[int, pl.Series]]:
    """Return a row for each sample, and the batch's rows of words, such as one of classes."""
    columns = batch.frame.to_dict()
    is_text = np.array([columns[name].dtype == pl.String for name in samples])
    texts = [columns[name] for name, text in zip(samples, is_text, strict=True) if text]
    plain = [columns[name] for name, text in zip(samples, is_text, strict=True) if not text]
    values = pl.DataFrame(plain).to_numpy().T
    if not texts:
        return values if values.dtype.kind == "f" else values.astype(float), {}
    matrix = np.empty((len(samples), batch.n_rows))
    if plain:
        matrix[~is_text] = values
    cells = pl.concat(texts, rechunk=True)
    numbers = parse_numbers(cells, batch.decimal or find_decimal([cells], None))
    matrix[is_text] = numbers.to_numpy().reshape(len(texts), -1)
    invalid = invalid_cells(cells, numbers).to_numpy().astype(np.int64)
    n_words = np.bincount(invalid % batch.n_rows, minlength=batch.n_rows)
    of_words = n_words > np.isfinite(matrix).sum(axis=0)
    if len(stray := invalid[~of_words[invalid % batch.n_rows]]):
        column, row = divmod(int(stray[0]), batch.n_rows)
        raise ValueError(
            f"column {texts[column].name!r} must hold numbers, but "
            f"{row_name(batch.first_row + row)} holds {texts[column][row][:60]!r}. "
            "Correct or empty the cell."
        )
    rows = np.flatnonzero(of_words).tolist()
    return matrix, {row: _row_as_text([columns[name] for name in samples], row) for row in rows}


def _row_as_text(columns: list[pl.Series], row: int) -> pl.Series:
    cells = (column[row] for column in columns)
    texts = [f"{cell:g}" if isinstance(cell, float) else cell for cell in cells]
    return pl.Series(texts, dtype=pl.String, strict=False)
