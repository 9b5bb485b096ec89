"""A file of named arrays: one is the matrix, and those with a value per row describe the rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.tables.table import Table, distinct_names
from steermap.tables.transposing import TRANSPOSED, transposed_matrix
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import nearest_match

Shapes = dict[str, tuple[int, ...]]
LABEL_NAMES = ("y", "labels", "label", "target", "arr_1")


def matrix_name(shapes: Shapes, asked: str | None) -> str:
    matrices = [name for name, shape in shapes.items() if len(shape) > 1 and shape[1:] != (1,)]
    candidates = [name for name in [asked or "X", asked or "x"] if name in shapes]
    if candidates or (not asked and len(matrices) == 1):
        return (candidates or matrices)[0]
    raise ValueError(
        f"the file has no array {asked or 'X'!r}.{nearest_match(asked or 'X', shapes)} "
        f"Name the features with {argument('use_rep')}. Its arrays are: {listed(list(shapes))}."
    )


def described_table(
    array: Matrix,
    note: str,
    others: Shapes,
    arrays: Mapping[str, Any],
    transpose: bool,
    label_names: Sequence[str] = LABEL_NAMES,
) -> Table:
    """`others` holds the shapes of the `arrays` that may describe `array`.

    The samples lie along the first axis, or with `transpose` along the last. Classes that fit
    only the other axis overrule that, unless the user has asked to turn a matrix.
    """
    lengths = {
        name: shape[0] for name, shape in others.items() if shape and shape[1:] in [(), (1,)]
    }
    ends, notes = (array.shape[0], array.shape[-1]), [note]
    fitting = {lengths[name]: name for name in reversed(label_names) if name in lengths}
    other = None if ends[transpose] in fitting else fitting.get(ends[not transpose])
    # Without a repeat, they may be the names of the features.
    if other and (array.ndim > 2 or not (transpose or _are_distinct(arrays[other]))):
        transpose = not transpose
        notes.append(f"The length of {other} shows which axis holds the samples.")
    if array.ndim > 2:
        notes.append(
            f"The samples lie along the {'last' if transpose else 'first'} axis of {array.shape}."
        )
        stack = np.moveaxis(array, -1, 0) if transpose else array
        matrix = stack.reshape(len(stack), -1)
    else:
        matrix = transposed_matrix(array) if transpose else array
        notes += [TRANSPOSED] * transpose
    n_rows, n_features = matrix.shape
    described = [name for name, length in lengths.items() if length == n_rows]
    per_feature = [name for name, length in lengths.items() if length == n_features != n_rows]
    if "y" in others and "y" not in described:
        turn = f" If each column is a sample, pass {argument('transpose')}."
        raise ValueError(
            f"y has shape {others['y']}, but the matrix has {n_rows:,} rows. Save one label per "
            f"row.{turn * ('y' in per_feature and not transpose)}"
        )
    label = fitting.get(n_rows)
    frame = pl.DataFrame([as_column(name, arrays[name].reshape(-1)) for name in described])
    vectors = (as_column(name, arrays[name].reshape(-1)) for name in per_feature * transpose)
    names = next((distinct_names(column) for column in vectors if column.dtype == pl.String), None)
    return Table(frame, matrix, names, named=bool(names), default_label=label, notes=notes)


def _are_distinct(values: Array) -> bool:
    return bool(np.unique(values).size == values.size)


def as_column(name: str, values: Array) -> pl.Series:
    if values.dtype.kind in "SUMmcV":
        texts = np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
        return pl.Series(name, texts.astype(str).tolist())
    return pl.Series(name, values.astype(float if values.dtype.kind == "f" else values.dtype.name))
