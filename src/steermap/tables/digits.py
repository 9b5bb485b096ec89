"""scikit-learn's handwritten digits, as the table that `steermap demo` maps."""

from importlib.resources import files

import numpy as np
import polars as pl

from steermap.tables.table import Table
from steermap.validation.matrix import Array

_SIDE = 8


def digits_table() -> Table:
    pixels, digits = _digits()
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(_SIDE, _SIDE)]
    frame = pl.DataFrame(pixels, schema=names).with_columns(digit=digits)
    return Table(frame, notes=["scikit-learn's handwritten digits, of 8 by 8 pixels."])


def _digits() -> tuple[Array, Array]:
    """Read the data file directly if it is there, as sklearn.datasets is slow to import."""
    try:
        values = np.loadtxt(str(files("sklearn") / "datasets/data/digits.csv.gz"), delimiter=",")
    except (OSError, ValueError):
        from sklearn.datasets import load_digits

        values = np.column_stack(load_digits(return_X_y=True))
    return values[:, :-1], values[:, -1].astype(np.int64)
