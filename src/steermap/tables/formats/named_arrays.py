"""A file of named arrays: one is the matrix, and those with a value per row describe the rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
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
    matrix: Matrix,
    note: str,
    others: Shapes,
    arrays: Mapping[str, Any],
    transpose: bool,
    label_names: Sequence[str] = LABEL_NAMES,
) -> Table:
    """`others` holds the shapes of the `arrays` that may describe the matrix."""
    matrix = transposed_matrix(matrix) if transpose else matrix
    n_rows, n_features = matrix.shape
    lengths = {
        name: shape[0] for name, shape in others.items() if shape and shape[1:] in [(), (1,)]
    }
    described = [name for name, length in lengths.items() if length == n_rows]
    per_feature = [name for name, length in lengths.items() if length == n_features != n_rows]
    label = next((name for name in label_names if name in described), None)
    turn = f"If each column is a sample, pass {argument('transpose')}."
    if "y" in others and "y" not in described:
        raise ValueError(
            f"y has shape {others['y']}, but the matrix has {n_rows:,} rows. Save one label per "
            f"row.{f' {turn}' * ('y' in per_feature and not transpose)}"
        )
    if not (label or transpose) and (misfits := [n for n in label_names if n in per_feature]):
        warn(f"{misfits[0]} has a value for each column of the matrix, not for each row. {turn}")
    frame = pl.DataFrame([as_column(name, arrays[name].reshape(-1)) for name in described])
    vectors = (as_column(name, arrays[name].reshape(-1)) for name in per_feature * transpose)
    names = next((distinct_names(column) for column in vectors if column.dtype == pl.String), None)
    notes = [note, *[TRANSPOSED] * transpose]
    return Table(frame, matrix, names, named=bool(names), default_label=label, notes=notes)


def as_column(name: str, values: Array) -> pl.Series:
    if values.dtype.kind in "SUMmcV":
        texts = np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
        return pl.Series(name, texts.astype(str).tolist())
    return pl.Series(name, values.astype(float if values.dtype.kind == "f" else values.dtype.name))
