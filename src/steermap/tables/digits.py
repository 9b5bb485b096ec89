"""scikit-learn's handwritten digits, as the table that `steermap demo` maps."""

import polars as pl
from sklearn.datasets import load_digits

from steermap.tables.table import Table


def digits_table() -> Table:
    digits = load_digits()
    frame = pl.DataFrame(digits.data, digits.feature_names).with_columns(digit=digits.target)
    return Table(frame, notes=["scikit-learn's handwritten digits, of 8 by 8 pixels."])
