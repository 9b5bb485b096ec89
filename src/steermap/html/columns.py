"""Values that the page holds for each row: classes, scores and the table's kept columns."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from steermap.html.packing import Json, pack_counts, pack_floats
from steermap.indicators.names import TERMS
from steermap.plots.palette import Scale, target_ramp
from steermap.plots.wording import (
    MISSING_NAME,
    UNLABELLED_NAME,
    as_text,
    class_names,
    reading_order,
)
from steermap.validation.labels import UNLABELLED, Labels, is_missing
from steermap.validation.matrix import Array

# Numbers with no more distinct values than this, such as years, are shown as categories.
_MAX_NUMERIC_LEVELS = 12
# Tried in turn on a column that is too large: a paragraph, a sentence, a few words.
_CELL_LENGTHS = (400, 100, 25)


def as_column(name: str, values: Any, n_rows: int) -> Array:
    column = np.asarray(values)
    if column.dtype.kind == "U" and isinstance(values, list | tuple):
        column = np.array(values, dtype=object)  # NumPy would turn a NaN into the text "nan".
    if column.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows} rows; got shape {column.shape}"
        )
    return column


def as_columns(table: Any, n_rows: int) -> dict[str, Array]:
    """The columns of a mapping or of a pandas or Polars frame."""
    if table is None:
        return {}
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise ValueError(f"columns must be a data frame or a dict; got {type(table).__name__}")
    names = table if isinstance(table, Mapping) else table.columns
    return {_heading(name): as_column(f"column {name!r}", table[name], n_rows) for name in names}


def _heading(name: Any) -> str:
    """The page has an id and a label of its own, and a download must not name a column twice."""
    return f"{name} (table)" if name in ("id", "label") else str(name)


def class_column(name: str, labels: Labels, missing: str = UNLABELLED_NAME) -> Json:
    levels = class_names(labels)
    return {
        "name": name,
        "levels": levels,
        "order": pack_counts(np.array(reading_order(levels))),
        "codes": pack_counts(np.where(labels.codes == UNLABELLED, len(levels), labels.codes)),
        "missing": missing,
    }


def score_column(key: str, values: Array, scale: Scale) -> Json:
    term = TERMS[key]
    column = _number_column(term.title.lower(), values, scale, 4)
    return {"key": key, "meaning": term.meaning} | column


def target_column(name: str, values: Array, scale: Scale) -> Json:
    heading = f"{name} (target)" if name in ("id", "label") else name
    return _number_column(heading, values, scale, 8) | {"ramp": target_ramp()}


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


def kept_columns(columns: dict[str, Array], room: int) -> tuple[list[Json], list[str]]:
    """The columns that fit in `room` bytes, with long cells shortened, and notes on any loss."""
    kept, notes = {}, []
    whole = {name: _kept_column(name, values, None) for name, values in columns.items()}
    # Small columns go first, so that one of long texts cannot crowd out the rest.
    for name in sorted(whole, key=lambda name: size_of(whole[name])):
        column, note = _cut_to_fit(whole[name], columns[name], room)
        notes += [note] if note else []
        if column:
            kept[name] = column
            room -= size_of(column)
    return [kept[name] for name in columns if name in kept], notes


def size_of(value: Any) -> int:
    """Return the size in the page, where each of <, >, & and ' is escaped to six bytes."""
    text = json.dumps(value)
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _cut_to_fit(whole: Json, values: Array, room: int) -> tuple[Json | None, str]:
    name = whole["name"]
    if size_of(whole) <= room:
        return whole, ""
    for length in _CELL_LENGTHS if "levels" in whole else ():
        if size_of(cut := _kept_column(name, values, length)) <= room:
            return cut, f"Cells of “{name}” are cut to {length} characters."
    return None, f"The column “{name}” is left out, to keep the page small."


def _kept_column(name: str, values: Array, longest: int | None) -> Json:
    if values.dtype.kind in "iuf" and len(np.unique(values)) > _MAX_NUMERIC_LEVELS:
        numbers = np.where(np.isfinite(values), values, np.nan).astype(np.float64)
        # Larger whole numbers, such as keys, would lose digits as floats.
        if values.dtype.kind == "f" or np.abs(numbers).max() < 2**53:
            scale = Scale(float(np.nanmin(numbers)), float(np.nanmax(numbers)))
            return _number_column(name, numbers, scale, 4 if values.dtype == np.float32 else 8)
    return class_column(name, _text_levels(values, longest), MISSING_NAME)


def _text_levels(values: Array, longest: int | None) -> Labels:
    """Like `as_labels`, but -1 is a value, and long texts are never padded into one array."""
    texts = [_cell_text(value)[:longest] for value in values]
    levels = sorted(set(texts) - {""})
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(text, UNLABELLED) for text in texts], dtype=np.int32)
    return Labels(codes, np.array(levels, dtype=object))


def _cell_text(value: Any) -> str:
    return as_text(value) if isinstance(value, np.ndarray) or not is_missing(value) else ""


def _number_column(name: str, values: Array, scale: Scale, width: int) -> Json:
    return {"name": name, "values": pack_floats(values, width), "missing": MISSING_NAME} | vars(
        scale
    )
