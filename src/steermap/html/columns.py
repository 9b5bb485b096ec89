"""Values that the page holds for each row: classes, scores, texts and the kept columns."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from steermap.html.packing import Json, pack_counts, pack_floats, pack_texts, size_of
from steermap.plots.palette import Scale, target_ramp
from steermap.plots.wording import MISSING_NAME, as_text, class_names, reading_order
from steermap.validation.labels import MISSING_LABELS, Labels, is_missing
from steermap.validation.matrix import Array

# Numbers with no more distinct values than this, such as years, are shown as categories.
_MAX_NUMERIC_LEVELS = 12
# Tried in turn on a column that is too large: a paragraph, a sentence, a few words.
_CELL_LENGTHS = (400, 100, 25)
# Text seldom shrinks more than this, so a longer column is not even tried.
_BEST_COMPRESSION = 12
# A legend lists no more, so the order of more levels does not matter.
_MAX_ORDERED_LEVELS = 1000
# A download must not name a column twice, and these are the page's own.
_OWN_NAMES = ("id", "label")


def as_column(name: str, values: Any, n_rows: int) -> Array:
    if isinstance(values, pl.Series):
        values = values.to_numpy()  # NumPy would pad every text to the length of the longest.
    is_text = isinstance(values, list | tuple) and any(isinstance(each, str) for each in values)
    column = np.asarray(values, dtype=object if is_text else None)
    if column.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows} rows; got shape {column.shape}"
        )
    return column


def heading(name: Any, kind: str = "table") -> str:
    return f"{name} ({kind})" if name in _OWN_NAMES else str(name)


def as_texts(values: Array) -> pl.Series:
    """Return each value as a reader would write it, or null if it is missing."""
    if values.dtype.kind in "iu":
        return pl.Series(values).cast(pl.String)
    if values.dtype.kind in "OU":
        with suppress(TypeError, UnicodeError):  # Unless all are texts, go through them one by one.
            return pl.Series(values.tolist(), dtype=pl.String)
    return pl.Series([_cell_text(value) for value in values], dtype=pl.String)


def id_column(ids: pl.Series) -> Json | None:
    """Row numbers, the commonest ids, need no room."""
    texts = ids.fill_null("")
    is_counting = texts.equals(pl.int_range(len(ids), eager=True).cast(pl.String))
    return None if is_counting else pack_texts(texts.to_list())


def class_column(name: str, labels: Labels, missing: str = MISSING_NAME) -> Json:
    return level_column(name, class_names(labels), labels.codes, missing)


def level_column(name: str, levels: list[str], codes: Array, missing: str = MISSING_NAME) -> Json:
    """`codes` is -1 for a missing value."""
    order = reading_order(levels) if len(levels) <= _MAX_ORDERED_LEVELS else None
    packed = {"levels": pack_texts(levels), "codes": pack_counts(codes + 1)}
    return {"name": name, "order": order, "missing": missing} | packed


def number_column(name: str, values: Array, scale: Scale, width: int) -> Json:
    column = {"name": name, "values": pack_floats(values, width), "missing": MISSING_NAME}
    return column | vars(scale)


def target_column(name: str, values: Array) -> Json:
    column = number_column(heading(name, "target"), values, Scale.of_measurements(values), 8)
    return column | {"ramp": target_ramp()}


def beside_target(columns: dict[str, Array], name: str, values: Array) -> dict[str, Array]:
    """A column with the target's name is left out if it is the target, and otherwise renamed."""
    same = columns.get(name)
    if (
        same is not None
        and same.dtype.kind in "iuf"
        and np.array_equal(same, values, equal_nan=True)
    ):
        return {other: column for other, column in columns.items() if other != name}
    return {f"{name} (table)" if other == name else other: c for other, c in columns.items()}


def kept_columns(
    columns: dict[str, Array], sample: Array, room: int
) -> tuple[list[Json], list[str]]:
    """Return the columns that fit in `room` bytes, and notes on what was lost.

    A column that is too large is held for the `sample` of rows alone, then with its cells cut.
    """
    cells = {name: _numbers_or_texts(values) for name, values in columns.items()}
    kept, notes = {}, []
    # Small columns go first, so that one of long texts cannot crowd out the rest.
    for name in sorted(cells, key=lambda name: cells[name].estimated_size()):
        loss = f"The column “{name}” is left out, to keep the page small."
        for part, note in _ever_smaller(name, cells[name], sample):
            if part.unique().estimated_size() > _BEST_COMPRESSION * room:
                continue
            column = _packed_column(name, part) | {"sampled": len(part) < len(cells[name])}
            if size_of(column) <= room:
                kept[name], room, loss = column, room - size_of(column), note
                break
        notes += [loss] if loss else []
    return [kept[name] for name in columns if name in kept], notes


def _ever_smaller(name: str, cells: pl.Series, sample: Array) -> Iterator[tuple[pl.Series, str]]:
    yield cells, ""
    where = ""
    if len(sample) < len(cells):
        cells, where = cells.gather(sample), f"“{name}” is held for the sample only. "
        yield cells, where.strip()
    for length in _CELL_LENGTHS if cells.dtype == pl.String else ():
        yield cells.str.head(length), f"{where}Cells of “{name}” are cut to {length} characters."


def _numbers_or_texts(values: Array) -> pl.Series:
    if values.dtype.kind not in "iuf":
        texts = as_texts(values).replace(MISSING_LABELS, None)
        numbers = texts.cast(pl.Float64, strict=False)
        # Measurements with an NA among them arrive as text. Whole numbers may be codes, as 007 is.
        is_measured = numbers.null_count() == texts.null_count() and (numbers % 1 != 0).any()
        return numbers if is_measured and numbers.n_unique() > _MAX_NUMERIC_LEVELS else texts
    known = values[np.isfinite(values)]
    # Larger whole numbers, such as keys, would lose digits as floats.
    if values.dtype.kind != "f" and np.abs(known.astype(np.float64)).max() >= 2**53:
        return as_texts(values)
    floats = np.where(np.isfinite(values), values, np.nan)
    numbers = pl.Series(floats.astype(np.float32 if values.dtype == np.float32 else np.float64))
    if numbers.drop_nans().n_unique() > _MAX_NUMERIC_LEVELS:
        return numbers
    levels, codes = np.unique(floats, return_inverse=True)
    return as_texts(levels).gather(codes)


def _packed_column(name: str, cells: pl.Series) -> Json:
    if cells.dtype == pl.String:
        codes = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
        return level_column(name, cells.drop_nulls().unique().sort().to_list(), codes)
    values = np.where(np.isfinite(cells.to_numpy()), cells.to_numpy(), np.nan)
    scale = Scale(0, 1) if np.isnan(values).all() else Scale.of_measurements(values)
    return number_column(name, values, scale, values.itemsize)


def _cell_text(value: Any) -> str | None:
    if not isinstance(value, np.ndarray) and is_missing(value):
        return None
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.15g}"  # 0.1 + 0.2 is 0.3 to a reader.
    return as_text(value).encode(errors="replace").decode()
